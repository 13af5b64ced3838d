"""One reduction serves arrays, tracers, padding and files, and takes input as people hold it."""

import datetime
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesjax as bj
from bayesjax._engine.labels.matching import index_of
from bayesjax._models.raw.refusals import reason_in_words
from bayesjax.modelling import (
    EVENT,
    FINITE,
    NON_NEGATIVE,
    POSITIVE,
    Column,
    Model,
    RawData,
    Requirement,
    observations,
    quantity,
)

pytestmark = pytest.mark.xdist_group("raw data")

RANDOM = np.random.default_rng(5)
X, Y = RANDOM.gamma(2, size=(2, 3, 12))
FAILED = RANDOM.random((3, 12)) < 0.7
ORDER = RANDOM.permutation(12)


def shuffled(values):
    return pd.Series(values).iloc[ORDER]


def exact_t(x, y):
    x, y = ([Fraction(float(each)) for each in sample] for sample in (x, y))
    one, two = sum(x) / len(x), sum(y) / len(y)
    squares = sum((each - one) ** 2 for each in x) + sum((each - two) ** 2 for each in y)
    variance = squares / (len(x) + len(y) - 2) * Fraction(len(x) + len(y), len(x) * len(y))
    return float(one - two) / float(variance) ** 0.5


def test_a_large_offset_costs_no_digits():
    steps = np.arange(2000)
    x, y = steps * 37 % 64 / 16, steps * 11 % 61 / 16
    expected = exact_t(x, y)
    assert_allclose(bj.TwoSampleT.from_samples(1.7e9 + x, 1.7e9 + y).t, expected, 1e-13)
    assert_allclose(bj.TwoSampleT.from_samples(1.7e9 + x, y, mu=1.7e9).t, expected, 1e-13)
    single = jnp.float32(1e6 + x), jnp.float32(1e6 + y)
    for build in (bj.TwoSampleT.from_samples, jax.jit(bj.TwoSampleT.from_samples)):
        t = build(*single).t
        assert t.dtype == np.float32
        assert_allclose(t, expected, 2e-7)


def test_concrete_summaries_keep_their_digits_beside_a_tracer():
    def t(sd):
        return bj.OneSampleT.from_summaries(mean=1e9 + 1, sd=sd, n=16, mu=1e9).t

    assert_allclose(jax.jit(t)(jnp.float32([2, -2])), [2, np.nan])


def test_a_large_batch_shares_its_size_and_names_a_bad_value():
    x = np.random.default_rng(1).normal(size=(36_000, 30))
    data = bj.OneSampleT.from_samples(x)
    assert np.ndim(data.n) == 0
    assert_allclose(data.t, stats.ttest_1samp(x, 0, axis=1).statistic, atol=1e-12)
    x[77] = 3
    with pytest.raises(ValueError, match="x must not be constant at index 77"):
        bj.OneSampleT.from_samples(x)
    x[35_999, 4] = np.inf
    with pytest.raises(ValueError, match=r"x must be a finite .* at index 35999, 4"):
        bj.OneSampleT.from_samples(x)


def test_padding_is_ignored_whatever_it_holds():
    x = np.where(np.arange(12) < 7, X, np.nan)
    x[2, 0] = -1

    @jax.jit
    def build(x, sizes):
        return bj.ExponentialRatio.from_padded_samples(sizes, x, Y, event2=FAILED)

    with jax.enable_x64():
        data = jax.tree.map(np.asarray, build(x, (7.0, 9.0)))
    assert_array_equal(data.events1, 7)
    assert_allclose(data.time1, [*X[:2, :7].sum(1), np.nan])
    assert_allclose(data.events2[:2], FAILED[:2, :9].sum(1))


def test_paired_series_are_matched_by_label():
    x, y, failed = X[0], Y[0], FAILED[0]
    first = pd.Series(x)
    assert_allclose(bj.OneSampleT.from_samples(first, shuffled(y)).t, stats.ttest_rel(x, y)[0])
    assert_allclose(bj.Correlation.from_samples(first, shuffled(y)).r, stats.pearsonr(x, y)[0])
    lives = bj.ExponentialRate.from_samples(first, event=shuffled(failed), shifted=True)
    assert_allclose(lives.time, np.maximum(x - x[failed].min(), 0).sum())
    censored = stats.CensoredData.right_censored(x, ~failed)
    shape = stats.weibull_min.fit(censored, floc=0)[0]
    assert_allclose(bj.check_exponential(first, shuffled(failed)).shape, shape, 1e-3)
    rule, looks = bj.PValueRule(0), [5, 12]
    running = bj.running_evidence(bj.OneSampleT, rule, first, shuffled(y), looks=looks)
    assert_array_equal(
        running.score, bj.running_evidence(bj.OneSampleT, rule, x, y, looks=looks).score
    )
    with pytest.raises(ValueError, match="x and exposure are paired by label"):
        bj.PoissonRate.from_samples(pd.Series([1, 2]), exposure=pd.Series([1, 2], [1, 2]))
    apart = bj.TwoSampleT.from_samples(first, pd.Series(y, range(20, 32)))
    assert_allclose(apart.t, stats.ttest_ind(x, y)[0])


def test_a_frame_is_read_down_its_columns():
    one, two = (pd.DataFrame(each.T, columns=list("abc")) for each in (X, Y))
    expected = stats.ttest_ind(X, Y, axis=1).statistic
    data = bj.TwoSampleT.from_samples(one, two[list("cab")])
    assert_allclose(data.t, expected)
    assert list(index_of(data)) == list("abc")
    assert_allclose(
        bj.TwoSampleT.from_samples(one[["a"]], two[["b"]]).t, stats.ttest_ind(X[0], Y[1])[0]
    )
    mu = pd.Series({"c": 3, "a": 1, "b": 2})
    paired = bj.OneSampleT.from_samples(one, two.iloc[ORDER], mu=mu)
    assert_allclose(paired.t, stats.ttest_1samp(X - Y, [[1], [2], [3]], axis=1).statistic)
    assert_allclose(bj.check_equal_variances(one, two).sd_ratio, X.std(1) / Y.std(1))
    assert_array_equal(observations("x", one), X)
    with pytest.raises(ValueError, match="only one of them has"):
        bj.TwoSampleT.from_samples(one, two.rename(columns={"c": "d"}))


def test_summaries_are_matched_by_label():
    mean, sd = pd.Series({"a": 1.0, "b": 6.0}), pd.Series({"b": 3.0, "a": 2.0})
    assert_allclose(bj.OneSampleT.from_summaries(mean=mean, sd=sd, n=4).t, [1, 4])


def test_masks_in_a_list_are_kept():
    with pytest.raises(ValueError, match="nan at index 0, 1"):
        bj.ExponentialRate.from_samples([np.ma.masked_equal([1, 9, 2], 9)] * 2)


@pytest.mark.parametrize(
    "durations",
    [
        [datetime.timedelta(days=2), datetime.timedelta(hours=12)],
        np.array([np.timedelta64(2, "D"), np.timedelta64(12, "h")], object),
        np.array([48, 12], "m8[h]"),
        pd.Series(pd.to_timedelta(["2D", "12h"])),
        pd.DataFrame({"life": pd.to_timedelta(["2D", "12h"])}),
    ],
)
def test_durations_take_a_unit(durations):
    assert bj.ExponentialMean.from_samples(durations, unit="hours").time == 60
    assert (
        bj.NormalMean.from_samples(durations, sigma=pd.Timedelta("6h"), unit="days").sigma == 0.25
    )
    for verb in (bj.ExponentialMean.from_samples, bj.check_exponential):
        with pytest.raises(ValueError, match="x holds durations: give unit="):
            verb(durations)
    with pytest.raises(ValueError, match="unit is for durations"):
        bj.ExponentialMean.from_samples([1, 2], unit="days")


def at_risk(sample):
    since = sample["x"] - sample.get("entry", 0)
    counts = {"events": sample.total_or_size("event"), "time": sample.total(since)}
    return counts | {"_shortest": sample.smallest(since)}


def entered_first(*summaries):
    for number, each in enumerate(summaries, 1):
        yield Requirement(f"x{number}", None, each["_shortest"] > 0, "come after the entry")


class Suppliers(Model):
    events: np.ndarray = quantity(NON_NEGATIVE, "each group's failures", axes=1)
    time: np.ndarray = quantity(POSITIVE, "each group's time at risk", axes=1)
    raw_data = RawData(
        [Column("x", NON_NEGATIVE), EVENT, Column("entry", NON_NEGATIVE, optional=True)],
        at_risk,
        groups=None,
        requirements=entered_first,
    )


class Kept(Model):
    values: np.ndarray = quantity(FINITE, "the observations", axes=1)
    real: np.ndarray = quantity(FINITE, "which of them are no padding", axes=1)
    raw_data = RawData([Column("x")], lambda x: {"values": x.padded(x["x"]), "real": x.mask()})


def test_any_number_of_groups_with_a_column_of_the_models_own():
    for convert in (np.array, jnp.array):
        data = Suppliers.from_samples(convert([5.0, 7]), [4], [9, 9, 9], entry3=[1, 2, 3])
        assert_array_equal([data.events, data.time], [[2, 1, 3], [12, 4, 21]])
    frame = {
        "hours": [5, 7, 4, 9, 1, 2, 3],
        "from": [0, 1, 0, 2, 0, 2, 0],
        "group": list("aabcabc"),
        "lot": list("ppppqqq"),
    }
    reading = bj.read(Suppliers, frame, value="hours", entry="from", by="lot")
    assert_array_equal([reading.data.events, reading.data.time], [[[2, 1, 1]], [[11, 4, 7]]])
    assert reading.skipped == {"q": "the values of 'b' must come after the entry"}


def test_a_model_that_keeps_its_observations():
    data = bj.read(Kept, {"x": [1, 2, 3, 4], "lot": list("pqpp")}, by="lot").data
    assert_array_equal([data.values, data.real], [[[1, 3, 4], [2, 0, 0]], [[1, 1, 1], [1, 0, 0]]])
    assert Kept.from_samples(X).shape == Kept.from_samples(jnp.array(X)).shape == (3,)


def test_a_from_samples_written_by_hand_still_serves():
    class Heads(bj.Binomial):
        @classmethod
        def from_samples(cls, x):
            return cls(successes=(observations("x", x) > 0).sum(-1), trials=len(x))

    assert not Heads.reduces_as_declared()
    # Seven successes are the first to give 2ⁿ/(n + 1) > 10.
    assert bj.running_evidence(Heads, bj.BayesFactorRule(0.5, 10), X[0]).first_crossing == 7


def test_the_users_own_text_is_never_taken_for_an_option():
    with pytest.raises(ValueError, match=r"`value`: .* no column named '--by'"):
        bj.read(bj.OneSampleT, {"x": [1, 2, 3]}, value="--by")


def test_a_digit_in_a_fields_name_is_not_always_a_groups_number():
    def reason(model, **fields):
        with pytest.raises(ValueError, match="must") as refusal:
            model(**fields)
        return reason_in_words(model, ["A", "B"], refusal.value, ())

    assert reason(bj.Regression, r2=1.5, n=20, predictors=2).startswith("the r2 must")
    assert reason(bj.TwoSampleT, t=1, n1=5, n2=0).startswith("the n of B must")
