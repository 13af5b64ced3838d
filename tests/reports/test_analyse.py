"""`analyse`: what it concludes, and from which model."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bayesjax as bj
from bayesjax._analysis.findings import records

pytestmark = pytest.mark.xdist_group("command line")

LIVES = bj.ExponentialRatio(events1=30, time1=1800, events2=30, time2=3780)


def squeezed(report):
    return " ".join(str(report).split())


def two_groups(first, second):
    return pd.DataFrame({"y": [*first, *second], "arm": ["a"] * len(first) + ["b"] * len(second)})


def test_the_conclusion_leads_with_the_better_group_whichever_comes_first():
    low, high = 2.1 * stats.f(60, 60).ppf([0.025, 0.975])
    claim = f"B lasts 2.1 times as long as A (95% credible region {low:.3g} to {high:.3g})."
    swapped = bj.ExponentialRatio(events1=30, time1=3780, events2=30, time2=1800)
    for data, groups in ((LIVES, ["A", "B"]), (swapped, ["B", "A"])):
        analysis = bj.analyse(data, groups=groups)
        assert squeezed(analysis).startswith(f"Conclusion {claim}")
    assert "Half its weight is between 0.333 and 3" in squeezed(analysis)
    assert squeezed(analysis).count("Quote this interval") == 1
    assert f"BF10 = {analysis.bayes_factor.bf10:.3g}, with the prior BetaPrime" in analysis.sentence


def test_only_results_that_point_different_ways_disagree():
    assert "disagree" not in bj.analyse(bj.OneSampleT(t=-4.062128, n=10)).conclusion
    # Lindley's paradox: z = 3.5 under a very wide prior.
    data = bj.NormalMean(mean=3.5, n=1, sigma=1)
    assert "The results disagree" in bj.analyse(data, 0, prior=bj.priors.Normal(0, 1e4)).conclusion


def test_an_estimate_follows_the_users_prior_and_needs_no_null():
    data = bj.NormalMean(mean=2, n=1, sigma=1)
    plain, informed = bj.analyse(data), bj.analyse(data, prior=bj.priors.Normal(0, 1))
    assert plain.bayes_factor is plain.p_value is None
    assert plain.conclusion == "The mean is 2 (95% credible region 0.04 to 3.96)."
    low, high = stats.norm(1, 0.5**0.5).interval(0.95)
    assert (
        f"The mean is 1 (95% credible region {low:.3g} to {high:.3g} under" in informed.conclusion
    )
    assert "It does not use your prior" in squeezed(informed)
    assert "Bayes factor" not in str(plain)
    for analysis, centre in ((plain, 2), (informed, 1)):
        ax = analysis.figure().axes[0]
        (curve,) = (line for line in ax.lines if line.get_label().endswith("posterior"))
        assert curve.get_xdata()[curve.get_ydata().argmax()] == pytest.approx(centre, abs=0.02)


def test_overdispersed_counts_are_concluded_from_welch():
    first, second = [26, 30, 54, 25, 70, 52, 51, 26, 67], [27, 14, 29, 19, 29, 31, 41, 20, 44]
    frame = two_groups(first, second)
    analysis = bj.analyse(bj.read(bj.PoissonRatio, frame, groups=["a", "b"]), 1, "greater")
    welch = stats.ttest_ind(first, second, equal_var=False, alternative="greater")
    assert analysis.contradicted
    assert analysis.bayes_factor.bf10 > 1000  # as asked
    assert f"t({welch.df:.1f}) = {welch.statistic:.3g}, one-sided p = {welch.pvalue:.2g}" in (
        analysis.sentence
    )
    (remedy,) = analysis.to_dict()["remedies"]
    assert remedy["p_value"] == analysis.remedies[0].p_value == pytest.approx(welch.pvalue)
    again = eval(remedy["command"], {"bj": bj, "frame": frame})
    assert again.bayes_factor.bf10 == pytest.approx(remedy["bayes_factor"]["bf10"])
    other_null = bj.analyse(bj.read(bj.PoissonRatio, frame, groups=["a", "b"]), 2)
    assert "the hypotheses that you gave could not be used" in other_null.conclusion


def test_unequal_exposures_are_not_handed_to_a_model_that_ignores_them():
    frame = two_groups([2, 90, 5, 70], [80, 3, 60, 1]).assign(years=[1, 2, 1, 3, 1, 1, 2, 4])
    analysis = bj.analyse(bj.read(bj.PoissonRatio, frame, value="y", group="arm", exposure="years"))
    assert (analysis.remedies, analysis.sentence) == ([], None)
    assert "Do not rely" in analysis.conclusion


def test_each_level_goes_on_by_itself(monkeypatch):
    even, uneven = ([1, 2, 3, 4, 5], [2, 3, 4, 5, 7]), ([1, 9, 4, 16, 12], [5, 6, 5, 7, 6])
    parts = {"x": even, "y": uneven, "z": ([1], [])}
    frame = pd.concat(two_groups(*each).assign(site=name) for name, each in parts.items())
    reading = bj.read(bj.TwoSampleT, frame, value="y", group="arm", by="site")
    analysis = bj.analyse(reading)
    assert analysis.contradicted.to_dict() == {"x": False, "y": True, "z": False}
    assert analysis.conclusion.endswith("2 are inconclusive and 1 could not be analysed.")
    table = analysis.to_frame()
    assert table.index.name == "site"
    assert table.p_value["y"] == pytest.approx(stats.ttest_ind(*uneven).pvalue)
    welch = stats.ttest_ind(*uneven, equal_var=False).pvalue
    assert table["remedies.1.p_value"].dropna().to_dict() == {"y": pytest.approx(welch)}
    assert analysis["y"].conclusion == analysis[1].conclusion == table.conclusion["y"]
    assert list(analysis.bayes_factor.to_frame().index) == ["x", "y"]
    with pytest.raises(ValueError, match="site z was skipped"):
        analysis[2]
    monkeypatch.setattr(records, "MOST_LEVELS_IN_FULL", 2)
    assert "Give `full` to go on" in bj.analyse(reading).to_frame().conclusion["y"]
    assert bj.analyse(reading, full=True).sentence["y"] == analysis.sentence["y"]


def repeated(analysis, **names):
    """The first follow-up's figures, and the analysis that its written call makes."""
    record = analysis.to_dict()
    remedy = next(x for each in record.get("levels", [record]) for x in each.get("remedies", ()))
    return remedy, eval(remedy["command"], {"bj": bj, **names})


def test_a_picked_level_takes_a_symmetric_prior_and_repeats_only_itself():
    parts = {"x": ([1, 2, 3, 4, 5], [2, 3, 4, 5, 7]), "y": ([1, 9, 4, 16, 12], [5, 6, 5, 7, 6])}
    frame = pd.concat(two_groups(*each).assign(site=name) for name, each in parts.items())
    reading = bj.read(bj.TwoSampleT, frame, value="y", group="arm", by="site")
    _, again = repeated(bj.analyse(reading, prior=bj.priors.Cauchy(0, 1))["y"], frame=frame)
    assert again.p_value == pytest.approx(stats.ttest_ind(*parts["y"], equal_var=False).pvalue)


@pytest.mark.parametrize("totals", ["separate", "running"])
def test_a_follow_ups_call_gets_the_counts_that_were_tested(totals):
    first, second = [26, 30, 54, 25, 70, 52, 51, 26, 67], [27, 14, 29, 19, 29, 31, 41, 20, 44]
    frame = two_groups(first, second).assign(days=7)
    if totals == "running":
        frame[["y", "days"]] = frame.groupby("arm").cumsum()
    reading = bj.read(bj.PoissonRatio, frame, exposure="days", totals=totals)
    _, again = repeated(bj.analyse(reading), frame=frame)
    assert again.p_value == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)


def test_a_table_of_tests_keeps_its_index_when_rows_are_skipped_or_followed_up():
    columns = {"mean1": 1, "sd1": [1, -1, 9], "n1": 30, "mean2": 2, "sd2": 1, "n2": 10}
    frame = pd.DataFrame(columns, index=[10, 20, 30])
    analysis = bj.analyse(bj.read(bj.TwoSampleT, frame, skip_bad_rows=True))
    assert analysis.contradicted.to_dict() == {10: False, 20: False, 30: True}
    welch = stats.ttest_ind_from_stats(1, 9, 30, 2, 1, 10, equal_var=False).pvalue
    assert analysis.remedies[0].p_value.to_dict() == {30: pytest.approx(welch)}
    assert repeated(analysis, frame=frame)[1].p_value[30] == pytest.approx(welch)


def test_a_conclusion_says_when_it_has_only_some_of_the_pairs():
    frame = pd.DataFrame({name: np.arange(5) * 9**at for at, name in enumerate("abcde")})
    conclusion = bj.analyse(bj.read(bj.OneWayAnova, frame, value=list(frame))).conclusion
    assert "This is only 4 of the 10 pairs" in conclusion


def test_a_lost_null_of_a_rate_is_not_replaced_by_zero():
    counts = {"y": [26, 30, 54, 25, 70, 52, 51, 26, 67]}
    analysis = bj.analyse(bj.read(bj.PoissonRate, counts), bj.Interval(40, 50))
    assert "the hypotheses that you gave could not be used" in analysis.conclusion
    assert "evidence" not in analysis.conclusion


def test_a_sentence_gives_each_group_and_a_sign_that_follows_its_words():
    first, second = [1, 2, 3, 4, 5], [2, 3, 4, 5, 7]
    reading = bj.read(bj.TwoSampleT, two_groups(first, second).assign(subject=[*range(5)] * 2))
    sentence = bj.analyse(reading).sentence
    assert "1.2 higher in b than in a" in sentence
    assert f"b: M = 4.2, SD = {np.std(second, ddof=1):.3g}, n = 5" in sentence
    assert f"t(8) = {stats.ttest_ind(second, first).statistic:.3g}" in sentence
    assert "For paired data, use OneSampleT with `pair`" in reading.notes[0]


def test_an_ab_report():
    # Newcombe (1998), table II, example (a): 56/70 − 48/80 has limits of 0.0524 and 0.3339.
    data = bj.TwoProportions(successes1=48, trials1=80, successes2=56, trials2=70)
    analysis = bj.analyse(data, groups=["A", "B"])
    rates = analysis.rates
    assert (rates.rate1, rates.rate2, rates.lift21) == pytest.approx((0.6, 0.8, 1 / 3))
    limits = rates.difference21_lower, rates.difference21_upper
    assert limits == pytest.approx((0.0524, 0.3339), abs=5e-5)

    def joint(psi, beta):
        chances = special.expit([beta + psi / 2, beta - psi / 2])
        log_likelihood = np.sum([48, 56] * np.log(chances) + [32, 14] * np.log1p(-chances))
        return math.exp(log_likelihood + 88 - psi**2 / 2)

    below, above = (integrate.dblquad(joint, -1, 3, *ends)[0] for ends in ((-5, 0), (0, 3)))
    assert rates.prob2_higher == pytest.approx(below / (below + above), rel=1e-6)
    assert analysis.conclusion.startswith("The rate is 20 points higher in B, at 80%, than in A")
    assert f"P(B > A) = {rates.prob2_higher:.3f}" in analysis.sentence


def test_the_limits_of_a_lift_are_where_the_difference_has_a_limit_of_zero():
    counts = {"successes1": [48, 0, 5, 0], "successes2": [56, 4, 0, 0]}
    rates = bj.compare_rates(bj.TwoProportions(**counts, trials1=80, trials2=70))
    for row, ends in enumerate(zip(rates.lift21_lower + 1, rates.lift21_upper + 1, strict=True)):
        tests = [stats.binomtest(x[row], n) for x, n in zip(counts.values(), (80, 70), strict=True)]
        (one, two), (a, b) = (
            [x.statistic for x in tests],
            [x.proportion_ci(0.95, "wilson") for x in tests],
        )
        low, high = ends
        assert (low == 0, high == math.inf) == (two == 0, one == 0)
        if two:
            assert two - low * one == pytest.approx(math.hypot(two - b.low, low * (a.high - one)))
        if one:
            assert high * one - two == pytest.approx(math.hypot(b.high - two, high * (one - a.low)))


def test_a_batch_keeps_its_labels():
    data = bj.NormalMean(mean=pd.Series({10: 0.0, 20: 5.0}), n=1, sigma=1)
    analysis = bj.analyse(data, null=0)
    assert analysis.p_value.to_dict() == {10: 1, 20: pytest.approx(2 * stats.norm.sf(5))}
    assert analysis.to_frame()["brc.reject"].to_dict() == {10: False, 20: True}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bj.analyse([1, 2]), "data must be a model"),
        (lambda: bj.analyse(LIVES, [1, 2]), "tests one hypothesis"),
        (lambda: bj.analyse(LIVES, level=95), "`level` must be"),
        (lambda: bj.analyse(LIVES, groups=["A"]), "`groups` must name 2"),
        (lambda: bj.analyse(bj.OneSampleT(t=1, n=5), age=3), "for models of lifetimes"),
        (lambda: bj.analyse(bj.Binomial(successes=1, trials=3), None, "less"), "`null` is needed"),
        (
            lambda: bj.analyse(bj.read(bj.TwoSampleT, two_groups([1, 2], [3, 5])), 0, "less"),
            "with `groups`",
        ),
    ],
)
def test_bad_calls_are_refused_in_pythons_words(call, message):
    with pytest.raises(ValueError, match=message):
        call()
