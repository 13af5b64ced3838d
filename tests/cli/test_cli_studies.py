"""`bayesjax simulate`, `design` and `sequential`, and their pictures."""

import csv
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

import bayesjax as bj
from bayesjax._cli import runs
from tests.cli.command_line import as_json, invoke, run
from tests.oracles.life_tests import timed_power

pytestmark = pytest.mark.xdist_group("design")

NORMAL = "normal-mean --null 0 --sigma 1"
COIN = "binomial --null 0.5"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_simulate_prints_the_papers_table_by_default():
    line = "simulate exponential-ratio --n 2,50 --null 0.1 --draws 1e5"
    text = run(f"{line} --output rates.csv")
    assert "when η = 0.1 (type I error)" in text
    assert "d > 1 d > 2 d > 2.42 d > 3 d > 4 d > 5 d > 6 d > 7 d > 9 2 simulated" in text
    rows = as_json(line)["rates"]
    assert len(rows) == 18 == len(list(csv.DictReader(Path("rates.csv").read_text().splitlines())))
    # Bernardo and Rueda (2002): d > 2.42 is about the classical test at 5%.
    assert rows[11]["exact"] == pytest.approx(0.05, abs=0.001)
    for row in rows:
        assert row["rate"] == pytest.approx(row["exact"], abs=5 * (row["exact"] / 1e5) ** 0.5)


def test_simulate_compares_rules():
    line = f"simulate {COIN} --n 40 --truth 0.7 --rule bf10:3,bf10 --draws 1e4"
    lenient, strict = as_json(line)["rates"]
    assert lenient["disagreements"] == {
        "BF10 > 3": 0,
        "BF10 > 10": lenient["count"] - strict["count"],
    }
    assert "two rules disagree" in run(line)


def test_simulate_reports_data_sets_with_no_statistic():
    line = "simulate exponential-mean --null 1 --n 3 --censor-time 0.5 --rule schwarz:5 --draws 1e4"
    found = as_json(line)
    (row,) = found["rates"]
    assert found["design"] == "fixed time"
    assert row["undefined"] == pytest.approx(1e4 * np.exp(-1.5), abs=200)
    assert row["exact"] is None
    assert f"no statistic {row['undefined']}" in run(line)


@pytest.mark.parametrize(
    "line",
    [
        f"simulate {NORMAL} --n 16 --threshold 1,2.5",
        f"sequential {COIN} --truth 0.5 --looks 6,15,30,50",
    ],
)
def test_progress_goes_to_standard_error_and_ctrl_c_prints_what_there_is(line, monkeypatch):
    def interrupt(text):
        print(text, file=sys.stderr)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(runs, "_LINE_SECONDS", 0.05)
    monkeypatch.setattr(runs, "warn", interrupt)
    done = invoke(f"{line} --draws 1e13", 130)
    assert done.stdout.startswith("Partial")
    assert "of 10,000,000,000,000" in done.stderr
    assert as_json(f"{line} --draws 1e13", 130)["partial"]


def test_a_missing_dask_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in run(f"simulate {NORMAL} --n 5 --scheduler unused", 2)


def test_design_counts_failures_and_units():
    line = "design exponential-ratio --truth 2 --power 0.8"
    text = run(line)
    assert "63 failures per group" in text
    assert "Design fixed failures" in text
    assert "Type I error 0.0026" in text
    timed = "design exponential-ratio --truth 2 --n 63 --mean-life 1000 --duration 500"
    units = as_json(timed)["units"]
    for group, life in zip(units, (1000, 2000), strict=True):
        failing = stats.expon.cdf(500, scale=life)
        assert (group["expected"] - 1) * failing < 63 <= group["expected"] * failing
        short, enough = stats.binom.sf(62, [group["assured"] - 1, group["assured"]], failing)
        assert short < 0.9 <= enough


def test_simulate_and_design_take_times_in_the_unit_of_the_mean_life():
    study = "exponential-ratio --truth 3 --rule p --threshold 0.05 --mean-life 1000 --draws 4000"
    line = f"simulate {study} --n 30 --censor-time 500,900"
    assert "mean life is 1000, so the test stops after 0.5, 0.9 of those" in run(line)
    rows = as_json(line)["rates"]
    assert [row["censor_time"] for row in rows] == [500, 900]
    for row in rows:
        assert abs(row["rate"] - timed_power(30, row["censor_time"], 3)) < 4.5 * row["stderr"]
    found = as_json(f"design {study} --units 30 --duration 500")
    assert (found["design"], found["life_test"]["power"]) == ("fixed time", rows[0]["rate"])
    assert "Test 30 units per group for" in run(f"design {study} --units 30")
    both = as_json(f"design {study} --duration 900")
    assert (both["unit"], both["life_test"]["unit"]) == ("failures", "units")
    text = run(f"sequential {study} --looks 30 --censor-time 500")
    assert "to 30 units" in text
    assert "stops after 0.5 of those" in text


def test_design_with_alpha_is_the_f_test():
    def f_power(n):
        cut, law = stats.f.isf(0.025, 2 * n, 2 * n), stats.f(2 * n, 2 * n, scale=2)
        return law.sf(cut) + law.cdf(1 / cut)

    found = as_json("design exponential-ratio --truth 2 --alpha 0.05 --power 0.9")
    assert f_power(found["n"] - 1) < 0.9 <= found["power"] == pytest.approx(f_power(found["n"]))
    assert found["type_i_error"] == pytest.approx(0.05)


def test_design_gives_the_chances_of_evidence_for_each_side():
    line = f"design {COIN} --rule bf10 --threshold 3 --truth 0.6 --n 40"
    counts = np.arange(41)
    bf01 = 41 * stats.binom.pmf(counts, 40, 0.5)
    found = as_json(line)["evidence"]
    assert "Prior Beta(1, 1), the default" in run(line)
    for when, truth in (("truth", 0.6), ("null", 0.5)):
        chances = stats.binom.pmf(counts, 40, truth)
        sides = {"alternative": chances[bf01 < 1 / 3].sum(), "null": chances[bf01 > 3].sum()}
        assert found[when] == pytest.approx(sides | {"neither": 1 - sum(sides.values())})
    assert "for the alternative for the null neither" in run(f"{line} --plot power.svg")
    assert Path("power.svg").stat().st_size


def test_design_gives_those_chances_for_a_continuous_statistic():
    found = as_json(f"design {NORMAL} --rule bf10 --threshold 3 --truth 0.5 --n 24")["evidence"]
    # BF10 = exp(0.48 z²)/5, and z has mean 0.5 √24.
    law, (inner, outer) = stats.ncx2(1, 6), np.log([5 / 3, 15]) / 0.48
    assert found["truth"]["null"] == pytest.approx(law.cdf(inner))
    assert found["truth"]["alternative"] == pytest.approx(law.sf(outer))


def test_sequential_simulates_studies():
    line = f"sequential {COIN} --truth 0.7 --threshold 3 --looks 6:50:15 --draws 1e4"
    found = as_json(line)
    assert found["looks"] == [6, 21, 36, 50]
    # After six tosses, only six of a kind give BF10 > 3.
    assert found["stopped_for_alternative"][0] / 1e4 == pytest.approx(0.7**6 + 0.3**6, abs=0.015)
    assert "for the null at BF10 < 0.3333" in run(f"{line} --plot sizes.png")


def test_sequential_follows_a_files_rows_in_order():
    rows = [(3, "b"), (9, "b"), (50, "a"), (2, "b"), (80, "a"), (120, "a"), (1, "b"), (95, "a")]
    Path("lives.csv").write_text("hours,type\n" + "".join(f"{x},{g}\n" for x, g in rows))
    line = "sequential exponential-ratio lives.csv --rule p --threshold 0.005"
    expected = [np.nan, np.nan]
    for n in range(3, 9):
        a, b = ([x for x, group in rows[:n] if group == each] for each in "ab")
        expected.append(2 * stats.f.cdf(np.mean(b) / np.mean(a), 2 * len(b), 2 * len(a)))
    found = as_json(line)["running_evidence"]
    np.testing.assert_allclose(np.array(found["score"], float), -np.log(expected), rtol=1e-7)
    first = 1 + np.argmax(np.less(expected, 0.005))
    assert f"first crossed at n = {first}" in run(f"{line} --plot running.png")
    assert "which group comes first" in run(f"{line} --alternative less", 2)


def test_sequential_gives_each_look_the_design_of_its_rows():
    Path("lives.csv").write_text("hours,failed\n3,1\n8,1\n2,0\n")
    line = "sequential exponential-rate lives.csv --event failed --null 1 --rule p"
    found = as_json(line)["running_evidence"]
    assert found["design"] == ["fixed failures", "fixed failures", "fixed time"]
    tails = [*stats.gamma.sf([3, 11], [1, 2]), stats.poisson.cdf(2, 13)]
    np.testing.assert_allclose(found["score"], -np.log(2 * np.array(tails)), rtol=1e-7)
    assert as_json(f"{line} --fixed-time")["running_evidence"]["design"] == ["fixed time"] * 3


def test_columns_side_by_side_advance_together():
    Path("lives.csv").write_text("a,b\n50,3\n80,9\n120,2\n")
    found = as_json("sequential exponential-ratio lives.csv --value a,b --rule p")
    expected = 2 * stats.f.cdf([3 / 50, 12 / 130, 14 / 250], [2, 4, 6], [2, 4, 6])
    np.testing.assert_allclose(found["running_evidence"]["score"], -np.log(expected), rtol=1e-7)


def test_sequential_repeats_rows_and_shifts_each_look_by_its_own_first_failure():
    Path("lives.csv").write_text("hours,type,count\n50,a,1\n80,a,2\n7,b,1\n9,b,1\n2,b,1\n")
    line = "sequential exponential-ratio lives.csv --frequency count --shifted --rule p --looks 5,6"
    expected = 2 * stats.f.cdf([2 / 30, 6 / 30], [2, 4], 4)
    found = as_json(line)["running_evidence"]
    np.testing.assert_allclose(found["score"], -np.log(expected), rtol=1e-7)


@pytest.mark.parametrize(
    "line",
    [
        "design two-proportions --truth 1 --n 3 --baseline 0.3",
        "simulate two-proportions --truth 1 --n 3 --baseline 0.3 --draws 100",
        "sequential two-proportions --truth 1 --looks 3 --baseline 0.3 --draws 100",
    ],
)
def test_planned_studies_take_and_print_a_nuisance_prior(line):
    line += " --rule p --nuisance-prior 'normal(0, 2)'"
    assert "Nuisance prior Normal(0, 2)" in run(line)
    found = as_json(line)
    assert (found["nuisance_prior"], found["settings"]) == ("Normal(0, 2)", {"baseline": 0.3})


def test_pictures_draw_the_results_on_the_axes_given():
    curves, sizes, running = Figure().subplots(3)
    rule, truths = bj.BayesFactorRule(0.5, 3), np.array([0.5, 0.7, 0.9])
    assert bj.plot.power_curves(bj.Binomial, rule, truth=truths, n=[6, 40], ax=curves) is curves
    np.testing.assert_allclose(curves.lines[0].get_ydata(), truths**6 + (1 - truths) ** 6)
    result = bj.sequential(bj.Binomial, rule, truth=0.5, looks=[6, 15, 30, 50], draws=99, seed=0)
    bars = bj.plot.sample_sizes(result, ax=sizes).patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(1)
    line = bj.plot.running_evidence(bj.running_evidence(bj.Binomial, rule, [1] * 8), ax=running)
    n = np.arange(1, 9)
    np.testing.assert_allclose(line.lines[0].get_ydata(), special.beta(n + 1, 1) * 2**n)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"simulate {COIN} --n 5,x", "--n must be a number"),
        (f"simulate {COIN} --n 5 --draws 0", "draws must be a whole number"),
        (f"simulate {COIN} --n 5 --rule best", "--rule must be one of"),
        (f"simulate {COIN} --n 5 --rule brc,p --threshold 3", "--threshold is for one rule"),
        (f"simulate {COIN} --n 5 --rule brc --prior 'beta(1,2)'", "--prior is for the rules"),
        (f"simulate {COIN} --n 5 --rule brc --alternative less", "brc, which is two-sided"),
        (f"simulate {COIN} --n 5 --truth 'beta(1)'", "--truth must be beta(a, b)"),
        ("simulate binomial --n 5 --null 0.4:0.6", "--truth is needed"),
        ("simulate two-proportions --n 5", "baseline"),
        ("simulate exponential-ratio --n 5,6,7 --n2 3,4", "--n2 must list"),
        ("design exponential-ratio --truth 1", "cannot be reached"),
        ("design exponential-ratio --truth 2 --power 1", "--power must be"),
        ("design exponential-ratio --truth 2 --power 0.8 --n 9", "not both"),
        ("design exponential-ratio --truth 2 --alpha 0.05 --threshold 3", "only one of them"),
        ("design exponential-ratio --truth 2 --duration 9", "needs --mean-life"),
        ("design exponential-ratio --truth 2 --units 9", "needs --mean-life"),
        ("design exponential-ratio --truth 2 --mean-life 9", "needs --duration or --units"),
        ("design exponential-ratio --truth 2 --mean-life 9 --units 9 --n 5", "not with --units"),
        ("simulate exponential-ratio --n 5 --censor-time 500", "without mean_life"),
        (
            "sequential exponential-ratio --truth 2 --looks 5 --censor-rate 1e-3",
            "without mean_life",
        ),
        (f"design {COIN} --truth 0.7 --allocation 2", "two groups"),
        (f"sequential {COIN} --truth 0.5", "give a FILE, or --truth and --looks"),
        (f"sequential {COIN} --truth 0.5 --looks 9:1:1", "--looks must be"),
        (f"sequential {COIN} --truth 0.5 --looks 1:9 --value x", "--value is for a file"),
        (f"sequential {COIN} tosses.csv --truth 0.5", "--truth is for simulated studies"),
    ],
)
def test_bad_input(line, message):
    assert message in run(line, 2)
