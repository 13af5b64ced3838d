"""`bayesjax test`, `sensitivity` and `prior-odds`, from the arguments to what is printed."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesjax as bj
from bayesjax._wording import kebab
from tests.cli.command_line import as_json, run

pytestmark = pytest.mark.xdist_group("command line")

RATIO = "test exponential-ratio"
# Two insulations at 170 and 220 degrees: Meeker and Escobar (1998).
MOTORS = "--events1 7 --time1 41702 --events2 5 --time2 4968"
MODELS = [
    each
    for each in (getattr(bj, name) for name in bj.__all__ if name[0].isupper())
    if isinstance(each, type) and issubclass(each, bj.Model) and each is not bj.Model
]


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    worn = [f"{time},[new],1" for time in (96, 99, 100, 103, 104, 108)]
    random = [f"{time},$old_$,{int(time < 300)}" for time in (3, 20, 45, 70, 160, 300)]
    Path("lives.csv").write_text("\n".join(["hours,type,failed", *worn, *random]))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_an_option_for_each_field(model):
    null = 0.5 if model is bj.Correlation else 1
    question = f"--null {null} --prior 'discrete(1:2)'" * model.has("parameter")
    message = run(f"test {kebab(model.__name__)} {question}", 2)
    fields = " ".join(f"--{name}" for name in model.quantities())
    assert ("the lists --x" if model.life_law == "weibull" else fields) in message
    assert kebab(model.__name__) in run("test nothing", 2)


def test_json_has_the_results_own_names():
    found = as_json(f"{RATIO} {MOTORS} --prior-odds01 4 --level 0.9 --threshold 3")
    assert found["brc"] == {
        "statistic": pytest.approx(3.96, abs=0.005),
        "threshold": 3,
        "reject": True,
        "evidence": "mild",
    }

    def likelihood(eta):
        return eta**-5 * (1 + 4968 / 41702 / eta) ** -12

    marginal = integrate.quad(lambda eta: likelihood(eta) / (1 + eta) ** 2, 0, np.inf)[0]
    bf10 = marginal / likelihood(1)
    assert found["bayes_factor"]["bf10"] == pytest.approx(bf10)
    assert found["bayes_factor"]["posterior_odds01"] == pytest.approx(4 / bf10)
    law, ratio = stats.f(10, 14), (4968 / 5) / (41702 / 7)
    assert found["p_value"] == pytest.approx(2 * law.cdf(ratio))
    lower, upper = found["estimate"]["lower"], found["estimate"]["upper"]
    assert law.cdf(ratio / lower) - law.cdf(ratio / upper) == pytest.approx(0.9)
    assert found["compatible"]["upper"] < 1


def test_results_that_point_the_same_way_do_not_disagree():
    report = run(f"{RATIO} {MOTORS} --groups cool,hot")
    assert "η = mean of hot / mean of cool" in report
    assert report.startswith("Conclusion cool lasts 5.83 times as long as hot (95% credible region")
    assert "criterion points the same way (d = 3.96)" in report
    assert "disagree" not in report
    assert "no difference" not in report
    assert "point different ways" not in report
    assert "point different ways" in run(f"{RATIO} {MOTORS} --prior-odds01 20")


def test_an_overflowing_bayes_factor():
    line = f"{RATIO} --events1 5000 --time1 1 --events2 4000 --time2 90"
    factor = as_json(line)["bayes_factor"]
    assert factor["bf10"] is None
    assert factor["log_bf10"] > 710
    assert f"e+{math.floor(factor['log_bf10'] / math.log(10))}," in run(line)


def test_no_failures_in_a_group():
    line = f"{RATIO} --events1 0 --time1 80640 --events2 7 --time2 41702 --groups cool,hot"
    assert "(there is then no d)" in run(line, 2)
    line += " --fixed-failures"
    found = as_json(line)
    assert found["brc"] is found["estimate"] is None
    assert found["bayes_factor"]["favours"] == "alternative"
    assert "There is no d: the events of cool must count a failure or more" in run(line)


def test_summaries_need_their_design_when_the_verdict_depends_on_it():
    data = "exponential-ratio --events1 13 --time1 12.6 --events2 1 --time2 19.5"
    for verb in ("test", "sensitivity"):
        assert "dropped out (d = 8.346, rejected)" in run(f"{verb} {data}", 2)
    found = as_json(f"test {data} --fixed-time")
    assert (found["design"], found["brc"]["reject"]) == ("fixed time", True)
    assert found["p_value"] == pytest.approx(2 * stats.binom.sf(12, 14, 12.6 / 32.1))
    report = run(f"test {data} --fixed-failures")
    assert "Design fixed failures" in report
    assert "not rejected at d > 5" in report
    assert "This is assumed" not in report
    assert "This is assumed" in run(f"{RATIO} {MOTORS}")


def test_a_mean_life_with_no_failures_gets_the_classical_bound():
    report = run("test exponential-mean --events 0 --time 5000 --null 1000 --level 0.9")
    bound = 2 * 5000 / stats.chi2.ppf(0.9, 2)
    assert f"classical one-sided 90% confidence bound is at least {bound:.4g}" in report


def test_raw_lifetimes_are_described_checked_and_drawn():
    report = run(f"{RATIO} lives.csv --event failed --plot lives.svg --output out.csv")
    assert "group rows events time $old_$ 6 5 598 [new] 6 6 610" in report
    assert "not exponential in '[new]' (Weibull shape 27.9)" in report.split("To quote")[0]
    assert "Design fixed time" in report
    assert "of $old_$" in Path("lives.svg").read_text().replace("\\", "")
    (row,) = csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines())
    assert row["groups.2.exponential_check.contradicted"] == "True"
    assert row["design"] == "fixed time"
    assert float(row["p_value"]) == pytest.approx(min(2 * stats.binom.cdf(5, 11, 598 / 1208), 1))
    stated = as_json(f"{RATIO} lives.csv --event failed --fixed-failures")
    assert stated["p_value"] == pytest.approx(2 * stats.f.cdf(610 / 6 / (598 / 5), 12, 10))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--alternative greater", "a one-sided alternative"),
        ("--null 2", "a null other than no difference"),
        ("--null 0.8:1.2", "a null other than no difference"),
        ("--prior 'beta-prime(1, 3)'", "a lopsided prior"),
    ],
)
def test_an_answer_that_depends_on_the_order_needs_it_stated(options, cause):
    assert f"with {cause}, the answer depends" in run(
        f"{RATIO} lives.csv --event failed {options}", 2
    )


def test_a_stated_order_or_a_balanced_question_goes_ahead():
    line = f"{RATIO} lives.csv --event failed"
    assert as_json(f"{line} --prior 'beta-prime(2, 2)'")["prior"] == "BetaPrime(2, 2, 1)"
    found = as_json(f"{line} --null 2 --groups '[new],$old_$'")
    fields = {"events1": 6, "time1": 610, "events2": 5, "time2": 598, "fixed_time": True}
    assert found["data"] == fields


def test_an_interval_null_and_a_method_without_a_prior():
    line = "test normal-mean --mean 0.5 --n 4 --sigma 2"
    found = as_json(f"{line} --null -1:1 --alternative greater --prior 'normal(0, 1)'")
    before, after = stats.norm(0, 1), stats.norm(0.25, 0.5**0.5)
    odds = [(law.cdf(1) - law.cdf(-1)) / law.sf(1) for law in (before, after)]
    assert found["bayes_factor"]["prior_odds01"] == pytest.approx(odds[0])
    assert found["bayes_factor"]["posterior_odds01"] == pytest.approx(odds[1])
    assert (found["alternative"], found["brc"]) == ("μ > 1", None)
    schwarz = as_json(f"{line} --null 0 --method schwarz")["bayes_factor"]
    assert schwarz["bf10"] == pytest.approx(math.exp(0.5**2 / 2) / 2)


def test_a_prior_that_two_points_do_not_need_is_said_to_be_unused():
    found = as_json(
        "test normal-mean --mean 1 --n 4 --sigma 2 --null 0 --alternative 1 --prior 'normal(0, 1)'"
    )
    assert "Normal(0, 1) is only for an estimate" in found["prior"]
    assert found["bayes_factor"]["log_bf10"] == pytest.approx(0.5)


def test_a_nuisance_prior_is_set_and_printed():
    def marginal(psi, prior):
        def joint(beta):
            chances = special.expit([beta + psi / 2, beta - psi / 2])
            return stats.binom.pmf([1, 6], [30, 20], chances).prod() * prior(beta)

        return integrate.quad(joint, -20, 20, points=[-2], epsabs=0)[0]

    line = "test two-proportions --successes1 1 --trials1 30 --successes2 6 --trials2 20"
    line += " --alternative 1"
    for words, prior in (("flat", np.ones_like), ("Normal(0, 1)", stats.norm.pdf)):
        found = as_json(line if words == "flat" else f"{line} --nuisance-prior '{words}'")
        assert found["nuisance_prior"] == words
        expected = marginal(1, prior) / marginal(0, prior)
        assert found["bayes_factor"]["bf10"] == pytest.approx(expected)
    assert "Nuisance prior flat" in run(f"{line} --nuisance-prior flat")
    assert "--nuisance-prior must be normal(loc" in run(f"{line} --nuisance-prior 'normal(x)'", 2)


def test_a_t_test_from_published_summaries():
    line = "test two-sample-t --mean1 9 --sd1 4 --n1 12 --mean2 5 --sd2 1 --n2 20 --mu 1.5"
    expected = stats.ttest_ind_from_stats(9 - 1.5, 4, 12, 5, 1, 20)
    found = as_json(line)
    assert found["data"]["t"] == pytest.approx(expected.statistic)
    assert found["p_value"] == pytest.approx(expected.pvalue)
    report = run(line)
    assert "mean of group 1 − mean of group 2 − 1.5, in standard deviations" in report
    assert "δ = 0 (in standard deviations" in report
    assert "contradict two-sample-t: the two groups' variances differ" in report


def test_levels_that_cannot_be_tested_do_not_stop_the_rest():
    rows = ["=a,2,1", "=a,5,1", "=a,4,1", "b,9,0", "c,0,1", "d,3,1", "d,1,1"]
    Path("sites.csv").write_text("\n".join(["site,t,failed", *rows]))
    line = "test exponential-mean sites.csv --by site --event failed --null 2"
    a, b, c, d = as_json(line)["levels"]
    assert a["p_value"] == pytest.approx(2 * stats.gamma.sf(11 / 2, 3))
    assert d["p_value"] == pytest.approx(2 * stats.gamma.sf(4 / 2, 2))
    assert b["p_value"] == pytest.approx(2 * stats.poisson.pmf(0, 9 / 2))
    assert (c["level"], c["bayes_factor"]) == ("c", None)
    report = run(f"{line} --output out.csv")
    assert "not tested: the values must hold some time on test" in report
    assert "Design differs by level" in report
    table = list(csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["level"] for row in table] == ["'=a", "b", "c", "d"]
    assert [row["design"] for row in table] == [
        "fixed failures",
        "fixed time",
        "",
        "fixed failures",
    ]
    b = as_json(f"{line} --fixed-failures")["levels"][1]
    assert (b["brc"], b["estimate"]["classical"]) == (None, True)
    assert "must count a failure" in b["unavailable"]["brc"]
    assert run(f"{line} --fixed-failures").count("the bound is classical") == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RATIO} absent.csv", "absent.csv: No such file"),
        (f"{RATIO} lives.csv", "Give --event with the column that marks failures, or --no-cens"),
        (f"{RATIO} lives.csv --events1 3", "not both"),
        (f"{RATIO} lives.csv --no-censoring --output lives.csv", "would overwrite the data"),
        (f"{RATIO} {MOTORS} --output a.docx", "a.docx must end in one of .csv"),
        (f"{RATIO} {MOTORS} --by site", "--by is for a file"),
        (f"{RATIO} {MOTORS} --time1 -3", "time1 must be a finite number above 0, but is -3"),
        (f"{RATIO} {MOTORS} --null 0", "null must be a finite number above 0"),
        (f"{RATIO} {MOTORS} --fixed-time --fixed-failures", "not both"),
        (f"{RATIO} {MOTORS} --level 95", "--level must be"),
        (f"{RATIO} {MOTORS} --threshold nan", "--threshold must be"),
        (f"{RATIO} {MOTORS} --method bic", "method must be one of"),
        (f"{RATIO} {MOTORS} --method schwarz --alternative less", "alternative cannot be given"),
        (f"{RATIO} {MOTORS} --plot a.txt", "--plot must end in"),
        (f"{RATIO} {MOTORS} --output absent/a.csv", "No such file"),
        ("test binomial --successes 1 --trials 3 --alternative less", "--null is needed"),
        ("test discrete-uniform-bound --maximum 6 --n 3 --null 9", "--prior is needed"),
        ("test two-sample-t lives.csv --pair type", "take the one-sample t-test"),
        ("sensitivity normal-mean --mean 1 --n 2 --sigma 1 --null 0 --vary df", "'df' is not"),
        (
            "sensitivity binomial --successes 1 --trials 2 --null 0.5 --alternative 1 --values 2",
            "none to vary",
        ),
    ],
)
def test_bad_input_exits_2_with_a_message(line, message):
    assert message in run(line, 2)


def test_prior_odds():
    line = "prior-odds --prior 'exponential(1)' --null 0:1"
    assert as_json(line)["prior_odds"]["odds01"] == pytest.approx(math.e - 1)
    assert "favours the null" in run(line)


def test_sensitivity_of_a_normal_mean():
    line = "sensitivity normal-mean --mean 1 --n 4 --sigma 2 --null 0"
    found = as_json(f"{line} --nulls -3,0,2 --values 0.5,1,3")
    nulls, scales = np.array([-3, 0, 2]), np.array([0.5, 1, 3])
    over_nulls, over_priors = found["sensitivity"], found["bayes_factor_sensitivity"]
    np.testing.assert_allclose(over_nulls["statistic"], (1 + (1 - nulls) ** 2) / 2)
    np.testing.assert_allclose(over_nulls["gradient"], nulls - 1)
    assert over_nulls["reject"] == [True, False, False]
    variance = 1 + scales**2
    expected = stats.norm.logpdf(1, 0, variance**0.5) - stats.norm.logpdf(1)
    np.testing.assert_allclose(over_priors["log_bf10"], expected, atol=1e-8)
    slopes = scales * (1 - variance) / variance**2
    np.testing.assert_allclose(over_priors["gradient"], slopes, atol=1e-7)
    assert "favours does not change" in run(f"{line} --output out.csv")
    assert Path("out.csv").read_text().startswith("varied,value,result,statistic,gradient\nnull,")


def test_sensitivity_to_a_concentration_with_the_null_at_an_end():
    found = as_json("sensitivity binomial --successes 0 --trials 9 --null 0 --values 1,2,6")
    assert min(found["sensitivity"]["null"]) > 0
    # BF10 is the chance of nine failures under Beta(a, a).
    a, table = np.array([0.5, 1, 3]), found["bayes_factor_sensitivity"]
    np.testing.assert_allclose(table["bf10"], stats.betabinom.pmf(0, 9, a, a))
    slopes = sum(0.5 / (a + k) - 1 / (2 * a + k) for k in range(9))
    np.testing.assert_allclose(table["gradient"], slopes, rtol=1e-6)
