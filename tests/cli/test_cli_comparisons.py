"""`bayesjax test` on several groups, strata and tables, and where a model is contradicted."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.cli.command_line import as_json, invoke, run

pytestmark = pytest.mark.xdist_group("command line")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(header, rows):
    Path("data.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def test_unequal_variances_lead_from_anova_to_welch():
    groups = {"a": [5.1, 4.9, 5.3, 4.7, 5], "b": [1, 9, 4, 16, 12], "c": [6, 7, 5, 6.5, 8]}
    write("y,kind", [(y, name) for name, values in groups.items() for y in values])
    assert "one-way-anova takes them all" in run("test two-sample-t data.csv", 2)
    found = as_json("test one-way-anova data.csv --output out.csv")
    assert found["p_value"] == pytest.approx(stats.f_oneway(*groups.values()).pvalue)
    pair, student = found["pairs"][2], stats.ttest_ind(groups["b"], groups["c"])
    assert (pair["first"], pair["second"]) == ("b", "c")
    assert pair["mean_difference"]["lower"] == pytest.approx(student.confidence_interval().low)
    (row,) = csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines())
    assert float(row["pairs.3.p_value"]) == pytest.approx(student.pvalue)
    command = found["remedies"][2]["command"]
    assert command == "bayesjax test welch-t data.csv --groups b,c"
    report = run(command.removeprefix("bayesjax"))
    welch = stats.ttest_ind(groups["b"], groups["c"], equal_var=False)
    assert f"{welch.pvalue:.4g}, by the classical Welch t-test" in report
    assert "Nuisance prior Beta(1, 1)" in report
    assert "Criterion" not in report


def test_a_table_from_counts_and_from_labels():
    counts = np.array([[10, 3, 7], [4, 12, 9]])
    write("arm,grade,k", [("AB"[i], "xyz"[j], k) for (i, j), k in np.ndenumerate(counts)])
    typed = as_json("test contingency --counts 10,3,7/4,12,9")
    assert typed["p_value"] == pytest.approx(stats.chi2_contingency(counts).pvalue)
    assert typed["data"]["counts"] == counts.tolist()
    line = "test contingency data.csv --group arm --value grade --frequency k"
    report = run(line)
    assert "x y z A 10 3 7 B 4 12 9" in report
    assert "row totals were taken as fixed" in report
    assert "with two-proportions" in run(f"{line} --strata arm", 2)
    assert "--null cannot be given" in run(f"{line} --null 1", 2)
    assert "rows of one length" in run("test contingency --counts 1,2/3", 2)


def test_a_file_of_studies_is_pooled():
    write("lab,mean,n", [("A", 0, 4), ("B", 3, 4)])
    line = "test normal-mean data.csv --sigma 2 --null 0 --prior 'normal(0, 1)'"
    found = as_json(f"{line} --strata lab")
    # The two means amount to one of 1.5, with variance ½.
    expected = stats.norm.pdf(1.5, 0, 1.5**0.5) / stats.norm.pdf(1.5, 0, 0.5**0.5)
    assert found["bayes_factor"]["bf10"] == pytest.approx(expected)
    assert found["common_parameter_check"]["deviance"] == pytest.approx(4.5, abs=1e-3)
    assert [each["level"] for each in found["strata"]] == ["A", "B"]
    assert found["strata"][1]["p_value"] == pytest.approx(2 * stats.norm.sf(3))
    assert as_json(f"{line} --strata row")["bayes_factor"] == found["bayes_factor"]


def test_a_correlation_matrix():
    table = np.random.default_rng(0).normal(size=(12, 3))
    write("a,b,c", table)
    levels = as_json("test correlation data.csv --matrix")["levels"]
    assert [each["level"] for each in levels] == ["a and b", "a and c", "b and c"]
    assert levels[1]["p_value"] == pytest.approx(stats.pearsonr(*table.T[::2]).pvalue)


def test_a_life_from_totals():
    line = "test exponential-mean --events 0 --time 5000 --null 1000 --level 0.9 --age 100"
    life = as_json(f"{line} --fixed-failures")["groups"][0]["life"]
    bound = 2 * 5000 / stats.chi2.ppf(0.9, 2)
    assert life["mean_life"] is None
    assert life["b10_lower"] == pytest.approx(-bound * math.log(0.9))
    assert life["reliability_lower"] == pytest.approx(math.exp(-100 / bound))


def test_wear_with_late_entry_leads_to_cox():
    rng = np.random.default_rng(1)
    exits = 50 + 50 * rng.weibull(6, 24)
    write("exit,entry,kind", zip(exits, rng.uniform(1, 50, 24), "ab" * 12, strict=True))
    data = "data.csv --value exit --group kind --entry entry"
    printed = invoke(f"test exponential-ratio {data}").stdout
    assert printed.count("Weibull, approximate limits") == 2
    assert f"bayesjax test cox-ratio {data}" in printed.splitlines()
