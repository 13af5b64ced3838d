"""Rows of batches by position, their labels, their data frames and their printing."""

import pickle
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("arguments")

LOTS = pd.Index(["<b>a</b>", "=1+1", "$c$"], name="lot")
MEANS = pd.Series([0.1, 2.0, -1.0], LOTS)
DATA = bj.NormalMean(mean=MEANS, n=4, sigma=1)
LIVES = pd.DataFrame(np.random.default_rng(0).exponential(size=(12, 3)), columns=LOTS)
KEYS = [1, -1, slice(1, None), [2, 0], np.array([True, False, True]), [], (..., None)]


def d_of(means, nulls=0):
    return (1 + 4 * (np.asarray(means) - nulls) ** 2) / 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: bj.brc(DATA, 0),
        lambda: bj.bayes_factor(DATA, 0),
        lambda: bj.estimate(DATA),
        lambda: bj.compatible(DATA),
        lambda: bj.sensitivity(DATA, 0),
        lambda: bj.check_exponential(LIVES),
        lambda: bj.check_equal_variances(LIVES, LIVES**2),
    ],
)
def test_a_frame_has_the_labels_and_rows_agree_with_it(make):
    result = make()
    frame = result.to_frame()
    pd.testing.assert_frame_equal(frame, pd.DataFrame(result.to_dict(), LOTS))
    for key in KEYS[2:6]:
        pd.testing.assert_frame_equal(result[key].to_frame(), frame.iloc[key], check_dtype=False)
    assert [row.to_dict() for row in result] == frame.to_dict("records")
    assert str(result[1]) == result[1].report()


def test_models_and_results_are_indexed_as_arrays_are():
    expected, result = d_of(MEANS), bj.brc(DATA, 0)
    for key in KEYS:
        assert_allclose(result[key].statistic, expected[key])
        assert_array_equal(DATA[key].mean, MEANS.to_numpy()[key])
    assert list(bj.brc(DATA[::-1], 0).to_frame().index) == list(LOTS[::-1])
    assert_allclose(bj.reference_posterior(DATA)[1].quantile(0.5), 2)


def test_axes_within_a_row_are_kept_whole():
    means = pd.DataFrame(np.arange(9.0).reshape(3, 3), LOTS, list("xyz"))
    data = bj.OneWayAnova(means=means, sds=[1, 1, 1], n=pd.Series({"z": 7, "y": 6, "x": 5}))
    assert_array_equal(data[..., 1].means, [3, 4, 5])
    assert_array_equal(data[1].n, [5, 6, 7])
    assert data[data.means[:, 0] > 0].shape == (2,)
    assert bj.pool(bj.NormalMean(mean=means.to_numpy(), n=4, sigma=1))[2].studies.shape == (3,)


def test_subsets_have_a_row_for_each_response_and_predictor():
    x = np.random.default_rng(1).normal(size=(12, 2))
    result = bj.compare_subsets(x, LIVES)
    frame = result.to_frame()
    assert list(zip(frame.index, frame.predictor, strict=True)) == [
        (lot, name) for lot in LOTS for name in ("x1", "x2")
    ]
    assert_array_equal(result[1].log_bf10, result.log_bf10[1])


def test_a_batch_with_two_axes_has_a_level_for_each():
    result = bj.brc(DATA[:, None], [0, 1])
    frame = result.to_frame()
    assert list(frame.index) == [(lot, at) for lot in LOTS for at in (0, 1)]
    assert_allclose(frame.statistic.unstack().loc[LOTS], d_of(MEANS.to_numpy()[:, None], [0, 1]))
    assert result[:, 1].to_frame().index.equals(LOTS)
    assert list(result[result.statistic > 5].to_frame().index) == [LOTS[1], LOTS[2]]


def test_a_frame_of_summaries_labels_both_axes():
    means = pd.DataFrame(np.arange(9.0).reshape(3, 3), LOTS, list("xyz"))
    nulls = pd.Series({"z": 3, "x": 1, "y": 2})
    result = bj.brc(bj.NormalMean(mean=means, n=4, sigma=1), nulls)
    expected = (1 + 4 * (means - nulls) ** 2) / 2
    for key in (slice(None), slice(0, 1), [2, 0]):
        found = result[key].to_frame().statistic
        pd.testing.assert_series_equal(found, expected.iloc[key].stack(), check_names=False)
    assert list(result[1].to_frame().index) == list("xyz")
    assert list(result[(MEANS > 1)[::-1]][:, 0].to_frame().index) == [LOTS[1]]
    assert list(result[(expected > 45)[::-1]].to_frame().index) == [(LOTS[2], x) for x in "xyz"]
    with pytest.raises(ValueError, match=r"labelled '=1\+1', 'z'"):
        bj.NormalMean(mean=means.mask(means == 5), n=4, sigma=1)


def test_a_labelled_mask_is_matched_by_label():
    result = bj.brc(DATA, 0)
    assert list(result[(MEANS > 0)[::-1]].to_frame().index) == list(LOTS[:2])
    with pytest.raises(ValueError, match="paired by label"):
        result[(MEANS > 0).reset_index(drop=True)]


def test_bad_keys_are_refused():
    with pytest.raises(IndexError, match="out of bounds"):
        bj.NormalMean(mean=jnp.arange(3.0), n=4, sigma=1)[3]
    with pytest.raises(TypeError, match="by position"):
        DATA["=1+1"]
    with pytest.raises(TypeError, match="no batch"):
        list(DATA[0])


def test_numpy_and_pandas_take_a_batch_for_one_object():
    result = bj.brc(DATA, 0)
    assert np.array([result, result]).shape == pd.Series([result, result]).shape == (2,)
    assert pd.Series(DATA).shape == (1,)
    assert result[[]]


def test_labels_survive_pickling_and_compile_nothing():
    assert pickle.loads(pickle.dumps(bj.brc(DATA, 0))).to_frame().index.equals(LOTS)
    traces = []
    second = jax.jit(lambda data: traces.append(1) or data[1].mean)
    for means in (MEANS, MEANS.set_axis(list("xyz")), MEANS.to_numpy()):
        assert second(bj.NormalMean(mean=means, n=4, sigma=1)) == 2
    assert len(traces) == 1


def test_plain_batches_do_not_import_pandas():
    code = (
        "import sys, bayesjax as bj; result = bj.Criterion(*sys.modules['numpy'].ones((3, 4)));"
        "str(result[1:]); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_errors_name_the_label():
    gap = LIVES.set_axis(list("abcdefghijkl")).mask(LIVES.to_numpy() == LIVES.iloc[4, 1])
    calls = [
        lambda: bj.NormalMean(mean=MEANS, n=-MEANS[::-1] + 1, sigma=1),
        lambda: bj.Binomial(successes=pd.Series([1, 9, 2], LOTS), trials=5),
        lambda: bj.brc(DATA, [0, np.nan, 0]),
        lambda: bj.OneSampleT.from_samples(LIVES.assign(**{"=1+1": 1.0})),
        lambda: bj.OneSampleT.from_summaries(mean=MEANS, sd=[1, -1, 1], n=5),
        lambda: bj.OneSampleT.from_samples(MEANS.mask(MEANS > 1)),
        lambda: bj.power(bj.ExponentialRatio, bj.BRCRule(), truth=1 - MEANS, n=5),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"at index 1, labelled '=1\+1'"):
            call()
    for call in (bj.OneSampleT.from_samples, bj.check_exponential):
        with pytest.raises(ValueError, match=r"at index 1, 4, labelled '=1\+1', 'e'"):
            call(gap)


def test_one_labelled_row_is_not_paired_with_other_labels():
    with pytest.raises(ValueError, match="paired by label"):
        bj.NormalMean(mean=MEANS, n=pd.Series({"other": 4}), sigma=1)


def test_the_levels_of_a_table_label_its_results():
    table = LIVES.melt(value_name="hours")
    frame = bj.brc(
        bj.read(bj.NormalMean, table, value="hours", by="lot", sigma=1).data, 0
    ).to_frame()
    assert frame.index.name == "lot"
    assert_allclose(frame.statistic[LOTS], (1 + 12 * LIVES.mean() ** 2) / 2)


def test_a_small_batch_prints_its_rows_with_labels_as_text():
    rows = [line.split() for line in str(bj.brc(DATA, 0)).splitlines()[2:]]
    assert [(row[0], float(row[1])) for row in rows] == list(
        zip(LOTS, [0.52, 8.5, 2.5], strict=True)
    )
    coded = bj.NormalMean(mean=MEANS.set_axis(["a\nb", "\x1b[2J", "c"]), n=4, sigma=1)
    assert r"'a\nb'" in (text := str(bj.brc(coded, 0)))
    assert "\x1b" not in text


def test_a_tally_keeps_the_two_sides_apart():
    text = str(bj.BayesFactor(np.log(np.repeat([20, 1 / 20, 1 / 2], [30, 7, 4])), np.float64(0)))
    assert "evidence for the alternative: strong 30\n" in text
    assert text.endswith("evidence for the null: anecdotal 4, strong 7")
