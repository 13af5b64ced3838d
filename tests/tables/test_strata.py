"""Strata of raw rows, and tables with a row of summaries for each study."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesjax as bj

STUDIES = {"study": ["z", "a"], "Mean": [1.0, 3.0], "sd": [2.0, 4.0], "n": [16, 4]}


def test_strata_of_raw_rows(tmp_path):
    path = tmp_path / "trial.csv"
    rows = ["n,old,yes,3", "n,old,no,7", "n,new,yes,5", "s,old,no,2", "s,new,yes,4", "w,new,no,1"]
    path.write_text("\n".join(["site,arm,cured,count", *rows]))
    options = {"value": "cured", "group": "arm", "frequency": "count"}
    reading = bj.read(bj.TwoProportions, path, strata="site", **options)
    assert (reading.strata, reading.groups) == (["n", "s"], ["new", "old"])
    assert list(reading.skipped) == ["w"]
    assert reading.data.shape == ()
    assert_array_equal(reading.data.studies.trials2, [10, 2])


def test_a_row_of_summaries_for_each_study():
    reading = bj.read(bj.OneSampleT, STUDIES, strata="study", mu=1)
    assert reading.strata == ["z", "a"]
    assert_allclose(reading.data.studies.t, [0, 1])
    effects = bj.read(bj.RandomEffects, STUDIES, estimates="Mean", stderrs="sd")
    assert_array_equal(effects.data.stderrs, [2, 4])


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"sd": [2, -1]}, {}, "row 1: sd must be"),
        ({"sd": [2, None]}, {}, "column 'sd'.* is missing"),
        ({"study": ["a", "a"]}, {}, "names several rows"),
        ({}, {"strata": "site"}, "`strata`.*no column named 'site'"),
        ({}, {"by": "n"}, "`by` cannot be given with `strata`"),
        ({}, {"pair": "n"}, "`pair` does not apply"),
    ],
)
def test_bad_tables_of_studies(changes, options, message):
    with pytest.raises(ValueError, match=message):
        bj.read(bj.OneSampleT, STUDIES | changes, **{"strata": "study"} | options)
