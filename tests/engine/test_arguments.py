"""Arguments as people hold them: labels, masks, durations and pairs."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("arguments")

MEANS = pd.Series([0.1, 2.0, -1.0], index=list("abc"))
SIZES = pd.Series([4.0, 9.0, 25.0], index=list("abc"))


def d_of(means, sizes, nulls=0):
    return (1 + np.asarray(sizes * (means - nulls) ** 2)) / 2


def test_fields_and_nulls_are_paired_by_label():
    data = bj.NormalMean(mean=MEANS, n=SIZES[::-1], sigma=1)
    nulls = pd.Series([1.0, 0.5, 0.0], index=list("bca"))
    assert_allclose(bj.brc(data, 0).statistic, d_of(MEANS, SIZES))
    assert_allclose(bj.brc(data, nulls).statistic, d_of(MEANS, SIZES, nulls))


@pytest.mark.parametrize("n", [10**400, [3, 10**400]], ids=["alone", "in a list"])
def test_a_whole_number_beyond_floating_point_is_named(n):
    with pytest.raises(ValueError, match="n holds a whole number too large"):
        bj.NormalMean(mean=1, n=n, sigma=1)


def test_a_priors_parameters_are_paired_by_label():
    data = bj.NormalMean(mean=MEANS, n=1, sigma=1)
    found = bj.bayes_factor(data, 0, prior=bj.priors.Normal(0, SIZES[::-1])).log_bf10
    assert_allclose(found, (MEANS**2 * SIZES**2 / (1 + SIZES**2) - np.log1p(SIZES**2)) / 2)


@pytest.mark.parametrize(("index", "cause"), [("abd", "only one of them has"), ("aab", "repeats")])
def test_labels_that_do_not_match_are_refused(index, cause):
    with pytest.raises(ValueError, match=f"mean and n .*{cause}"):
        bj.NormalMean(mean=MEANS, n=SIZES.set_axis(list(index)), sigma=1)


def test_a_list_of_masked_arrays_keeps_its_masks():
    rows = [np.ma.array([1.0, 2.0]), np.ma.array([3.0, 999.0], mask=[False, True])]
    with pytest.raises(ValueError, match="is nan at index 1, 1"):
        bj.NormalMean(mean=rows, n=1, sigma=1)


@pytest.mark.parametrize(
    "durations",
    [
        np.array([np.timedelta64(2, "D"), np.timedelta64(12, "h")], object),
        [datetime.timedelta(days=2), datetime.timedelta(hours=12)],
        pd.Series(pd.to_timedelta(["2 days", "12 hours"])),
    ],
)
def test_durations_are_not_taken_for_numbers(durations):
    with pytest.raises(ValueError, match="time holds durations"):
        bj.ExponentialMean(events=3, time=durations)


def test_a_pair_in_a_tuple_is_refused_and_a_list_is_two_points():
    data = bj.NormalMean(mean=1, n=4, sigma=1)
    for ask in (bj.bayes_factor, bj.brc, bj.p_value, lambda _, null: bj.BayesFactorRule(null)):
        with pytest.raises(ValueError, match=r"Interval\(0.8, 1.25\).*list \[0.8, 1.25\]"):
            ask(data, (0.8, 1.25))
    assert_allclose(bj.brc(data, [0.8, 1.25]).statistic, d_of(1, 4, np.array([0.8, 1.25])))
