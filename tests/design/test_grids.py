"""Lists of rules, thresholds paired with sizes, and grids as tidy frames."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("grids")

MODEL, SIZES = bj.NormalMean, np.array([4, 9, 25])
RULES = [bj.BRCRule(null=0, threshold=[2.5, 5]), bj.PValueRule(null=0, alpha=0.05)]
RUN = {"sigma": 1, "draws": 20_000, "seed": 0}


def chances(frame):
    """For a normal mean, d = (1 + z²)/2."""
    z = np.where(
        frame.rule == "d",
        np.sqrt(abs(2 * frame.threshold - 1)),
        stats.norm.isf(frame.threshold / 2),
    )
    shift = frame.truth * np.sqrt(frame.n)
    return stats.norm.sf(z - shift) + stats.norm.cdf(-z - shift)


def assert_rates(frame):
    assert (abs(frame.rate - chances(frame)) < 4.5 * np.sqrt(0.25 / RUN["draws"])).all()


def test_a_list_of_rules_gives_one_tidy_frame_exact_or_simulated():
    grid = {"truth": [[0], [0.5]], "n": SIZES}
    exact = bj.power_curve(MODEL, RULES, **grid, sigma=1).to_frame()
    columns = [("d", 2.5), ("d", 5), ("p", 0.05)]
    cells = [(t, n, *rule) for t, n, rule in itertools.product([0, 0.5], SIZES, columns)]
    simulated = bj.simulate(MODEL, RULES, **grid, **RUN).to_frame()
    for frame in (exact, simulated):
        assert list(frame[["truth", "n", "rule", "threshold"]].itertuples(index=False)) == cells
    assert_allclose(exact.power, chances(exact), rtol=1e-7)
    assert_allclose(
        bj.power(MODEL, RULES, **grid, sigma=1), exact.power.to_numpy().reshape(2, 3, 3)
    )
    assert_rates(simulated)


def test_thresholds_are_paired_with_sizes():
    design = {"truth": [[0], [0.5]], "n": SIZES, "threshold": [[1.5, 2.5, 3.5], None]}
    exact = bj.power_curve(MODEL, RULES, **design, sigma=1).to_frame()
    assert list(exact.threshold) == [1.5, 0.05, 2.5, 0.05, 3.5, 0.05] * 2
    assert_allclose(exact.power, chances(exact), rtol=1e-7)
    result = bj.simulate(MODEL, RULES, **design, **RUN)
    assert_rates(result.to_frame())
    assert result.labels == ("d at each cell's threshold", "p < 0.05")
    assert result[0, 2].labels == ("d > 3.5", "p < 0.05")
    with pytest.raises(ValueError, match="an entry for each of the 2 rules"):
        bj.power(MODEL, RULES, truth=0, n=[4, 9], sigma=1, threshold=np.array([2.5, 0.05]))
    with pytest.raises(ValueError, match="threshold must be a number above 0 and below 1"):
        bj.power(MODEL, RULES[1], truth=0, n=4, sigma=1, threshold=2)


def test_calibrated_thresholds_give_each_size_its_type_i_error():
    rule = bj.BRCRule(null=1)
    threshold = bj.calibrate(bj.ExponentialRatio, rule, n=SIZES, alpha=0.05)
    found = bj.power(bj.ExponentialRatio, rule, truth=[[1], [2]], n=SIZES, threshold=threshold)
    law, truth = stats.f(2 * SIZES, 2 * SIZES), np.array([[1], [2]])
    assert_allclose(found, law.sf(law.isf(0.025) / truth) + law.cdf(law.ppf(0.025) / truth), 1e-6)


def test_thresholds_are_paired_with_sizes_for_counts():
    rule, limits = bj.FunctionRule(lambda data: data.successes), np.array([2, 5, 14])
    truth, design = np.array([[0.3], [0.6]]), {"n": SIZES, "threshold": limits}
    found = bj.power(bj.Binomial, rule, truth=truth, **design)
    assert_allclose(found, stats.binom.sf(limits, SIZES, truth), rtol=1e-8)
    averaged = bj.power(bj.Binomial, rule, truth=bj.priors.Beta(2, 3), **design)
    assert_allclose(averaged, stats.betabinom.sf(limits, SIZES, 2, 3), rtol=1e-6)


def test_series_are_paired_by_label_and_label_the_frame():
    truth, n = (
        pd.Series({"<i>": 0.2, "=A1": 0.4, "c": 0.9}),
        pd.Series({"c": 4, "=A1": 9, "<i>": 25}),
    )
    rule = bj.BRCRule(null=pd.Series({"=A1": 0.1, "c": 0, "<i>": -0.1}), threshold=[2.5, 5])
    frame = bj.power_curve(MODEL, rule, truth=truth, n=n, sigma=1).to_frame()
    assert frame.loc["<i>", ["truth", "n", "null"]].to_numpy().tolist() == [[0.2, 25, -0.1]] * 2
    assert_allclose(frame.power, chances(frame.assign(truth=frame.truth - frame.null)), rtol=1e-7)
    with pytest.raises(ValueError, match="truth and n are paired by label"):
        bj.simulate(MODEL, RULES, truth=truth, n=n.reset_index(drop=True), **RUN)


def test_rules_of_one_kind_are_told_apart():
    rules = [bj.PValueRule(null=0), bj.PValueRule(null=0, alternative="greater")]
    frame = bj.power_curve(MODEL, rules, truth=bj.priors.Normal(0, 1), n=4, sigma=1).to_frame()
    assert list(frame.truth) == ["Normal(0, 1)"] * 2
    assert list(frame.alternative.fillna("either")) == ["either", "greater"]
    assert_allclose(frame.power, [2, 1] * stats.norm.sf(stats.norm.isf([0.025, 0.05]) / 5**0.5))


def test_rows_of_a_simulation_keep_what_belongs_to_them():
    result = bj.simulate(MODEL, RULES, truth=[[0], [0.5]], n=SIZES, histogram=True, **RUN)
    cell = result[1, 2]
    assert_array_equal(cell.disagreements, result.disagreements[1, 2])
    assert_array_equal(result[:, 1:].histogram.counts, result.histogram.counts[:, 1:])
    assert [line.split(":")[0] for line in str(cell).splitlines()] == list(result.labels)
    assert str(result[1, 2, 1]).startswith("d > 5: rate")
    curve = result[1, :, 2]
    assert curve.together is None
    assert [line.split()[2] for line in str(curve).splitlines()[1:]][1:] == ["4", "9", "25"]
    frame, high = result.to_frame(), result.rate > 0.3
    pd.testing.assert_frame_equal(
        result[high].to_frame(), frame[high.ravel()].reset_index(drop=True)
    )


def test_sequential_studies_have_a_row_for_each_truth_or_each_look():
    rule = bj.BayesFactorRule(null=0.5, threshold=6)
    result = bj.sequential(bj.Binomial, rule, truth=[0.5, 1], looks=[5, 10, 20], draws=1000, seed=0)
    frame = result.to_frame()
    assert list(frame.iloc[1, :5]) == [1, 20, "BF10", 6, 1]
    assert result[0].to_dict() == pytest.approx(frame.iloc[0, 4:].to_dict(), rel=1e-12)
    # With no failure, BF10 = 2ⁿ/(n + 1), which is 5.3 at n = 5.
    looks = result.by_look().to_frame().query("truth == 1")
    assert looks[["n", "alternative", "undecided"]].to_numpy().tolist() == [
        [5, 0, 1],
        [10, 1, 0],
        [20, 1, 0],
    ]
    running = bj.running_evidence(bj.Binomial, rule, [1] * 6)
    assert_allclose(running[4].score, np.log(2**5 / 6))
    assert str(running[4]).startswith("Neither bound is crossed. At n = 5")


def test_sample_sizes_name_what_they_were_found_for():
    frame = bj.sample_size(MODEL, RULES[0], truth=[0.5, 1], power=0.9, sigma=1).to_frame()
    assert list(frame.given_power) == [0.9] * 4
    assert (chances(frame) >= 0.9).all()
    assert (chances(frame.assign(n=frame.n - 1)) < 0.9).all()
