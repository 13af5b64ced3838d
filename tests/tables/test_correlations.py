"""The correlation matrix of a table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesjax as bj


def test_each_pair_has_its_own_rows(tmp_path):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcd"))
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    frame.assign(site="north", flat=2.5).to_csv(path := tmp_path / "data.csv")
    matrix, apart = bj.correlation_matrix(path), ~np.eye(4, dtype=bool)
    assert matrix.names == [*"abcd", "flat"]
    assert matrix.skipped == {(name, "flat"): "'flat' is constant" for name in "abcd"}
    present = frame.notna().astype(int)
    for found, expected in ((matrix.data.r, frame.corr()), (matrix.data.n, present.T @ present)):
        assert_allclose(matrix.square(found).to_numpy()[:4, :4][apart], expected.to_numpy()[apart])
    assert_allclose(bj.correlation_matrix(frame.to_numpy()).data.r, matrix.data.r)
    assert bj.correlation_matrix(frame, ["d", "a"]).pairs == [("d", "a")]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ({"a": [1, 2, 3], "b": list("xyz")}, "two or more columns of numbers"),
        ({"a": [1, 2, 3], "b": [2, 4, 6]}, "lie on a line"),
        ({"a": [1, 2, None], "b": [2, 4, 5]}, "fewer than 3 rows"),
        ({"a": [1, 2, np.inf], "b": [2, 4, 5]}, "row 2, column 'a'"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(ValueError, match=message):
        bj.correlation_matrix(frame)
