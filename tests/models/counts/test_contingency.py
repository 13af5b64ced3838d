"""Contingency tables, from counts and from labels."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesjax as bj
from tests.oracles import linear

pytestmark = pytest.mark.xdist_group("contingency")
TABLE = np.array([[10, 3, 7], [4, 12, 9]])
TABLES = np.array([TABLE, [[0, 5, 0], [6, 0, 0]], TABLE * 0, [[3e8, 1e8, 7], [3.0001e8, 1e8, 0]]])
LONG = pd.DataFrame({"arm": list("aaabbb"), "grade": [1, 2, 10] * 2, "freq": TABLE.ravel()})


@pytest.mark.parametrize("fixed", ["rows", "columns", "total"])
def test_bayes_factors(fixed):
    data = bj.Contingency(counts=TABLES, fixed=fixed)
    expected = [linear.contingency_log_bf10(table, fixed) for table in TABLES]
    assert_allclose(bj.bayes_factor(data).log_bf10, expected, rtol=1e-9, atol=1e-9)
    assert fixed.rstrip("s") in data.assumptions()[0]


def test_the_p_value_is_pearsons_without_empty_columns():
    tables = TABLES[0], TABLES[1][:, :2], [[1, 1], [1, 1]], TABLES[3]
    expected = [stats.chi2_contingency(table, correction=False).pvalue for table in tables]
    assert_allclose(bj.p_value(bj.Contingency(counts=TABLES)), expected, rtol=1e-8)


def test_labels_are_counted():
    rows = LONG.loc[LONG.index.repeat(LONG.freq)].reset_index()
    for data in (
        bj.Contingency.from_samples(rows.arm, rows.grade[::-1]),
        bj.Contingency.from_samples(list(LONG.arm), LONG.grade.to_numpy(), frequency=LONG.freq),
        bj.Contingency(counts=pd.crosstab(rows.arm, rows.grade)),
        bj.read(bj.Contingency, LONG, group="arm", value="grade", frequency="freq").data,
    ):
        assert_array_equal(data.counts, TABLE)
    with pytest.raises(ValueError, match="own totals"):
        bj.Contingency(counts=pd.crosstab(rows.arm, rows.grade, margins=True))
    with pytest.raises(ValueError, match="no missing label"):
        bj.Contingency.from_samples(["a", None, "b"], [1, 2, 1])


def test_traced_labels_are_counted_and_a_bad_one_spoils_its_table():
    count = jax.vmap(lambda rows: bj.Contingency.from_samples(rows, [0, 1, 1], shape=(2, 2)).counts)
    found = count(jnp.array([[0, 1, 1], [0, 2, 1]]))
    assert_array_equal(found, [[[1, 0], [0, 2]], np.full((2, 2), np.nan)])


def test_a_file_is_read_by_level_and_its_frequencies_are_not_overlooked():
    frame = pd.concat([LONG.assign(site="n"), LONG.assign(site="s", freq=LONG.freq * 10**7)])
    options = {"group": "arm", "value": "grade"}
    reading = bj.read(bj.Contingency, frame, **options, by="site", frequency="freq", fixed="total")
    assert_array_equal(reading.data.counts, [TABLE, TABLE * 10**7])
    assert "Only the grand total was taken as fixed" in repr(reading)
    with pytest.raises(ValueError, match="'freq' may be each row's frequency"):
        bj.read(bj.Contingency, frame, **options)


def test_simulated_rows_are_multinomial():
    counts = bj.draw(bj.Contingency, truth=0.8, n=30, columns=3, draws=4000, seed=2).counts
    chances = np.exp(0.8 * np.outer([-0.5, 0.5], [-1, 0, 1]))
    chances /= chances.sum(1, keepdims=True)
    assert (counts.sum(-1) == 30).all()
    error = np.sqrt(30 * chances * (1 - chances) / 4000)
    assert (abs(counts.mean(0) - 30 * chances) < 4 * error).all()
