"""Tables with the summaries of one test in each row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesjax as bj
from tests.cli.command_line import as_json, run

AB = {
    "test": ["red", "Red", "blue"],
    "successes1": [10, 25, 7],
    "trials1": [100, 100, 50],
    "successes2": [12, 9, 7],
    "trials2": [100, 90, 60],
}
FLAWED = """id,Successes1,trials1,won,trials2
a,10,100,12,100
b,oops,100,9,90
c,7,,7,60
d,70,50,7,60
e,-1,50,7,60
f,0.5,50,7,60
g,1,50,2,60
g,1,50,2,60
,1,50,2,60
h,"1,200","10,000,000",9,90
"""


def test_columns_are_found_by_name_and_rows_keep_their_labels():
    reading = bj.read(bj.TwoProportions, AB)
    assert isinstance(reading, bj.Reading)
    assert reading.levels == reading.every_level == AB["test"]
    assert_array_equal(reading.data.trials2, AB["trials2"])
    assert_array_equal(reading.summaries["successes"], [[10, 12], [25, 9], [7, 7]])
    one = bj.read(bj.Binomial, AB, successes="successes1", trials=100).data
    assert bj.brc(one, 0.1).to_frame().reject.to_dict() == {
        "red": False,
        "Red": True,
        "blue": False,
    }


@pytest.mark.parametrize(
    "index",
    [[5, 3, 5], pd.date_range("2020", periods=3), pd.MultiIndex.from_arrays([[1, 1, 2], [*"aba"]])],
)
def test_a_frame_keeps_its_index(index):
    frame = pd.DataFrame({"mean": [1.0, None, 3], "n": 4}, index)
    reading = bj.read(bj.NormalMean, frame, sigma=2, skip_bad_rows=True)
    found = bj.brc(reading.data, null=0).to_frame()
    assert found.index.equals(frame.index[[0, 2]])
    assert_allclose(found.statistic, [1, 5])  # (1 + z²)/2
    assert len(set(reading.every_level)) == 3


def test_the_levels_of_by_label_the_results():
    frame = {"x": [1.0, 3, 5, 7], "site": [*"bbaa"]}
    found = bj.brc(bj.read(bj.NormalMean, frame, by="site", sigma=1).data, null=0).to_frame()
    assert (found.index.name, found.statistic.to_dict()) == ("site", {"a": 36.5, "b": 4.5})


def test_published_summaries():
    table = {"mean1": [1, 5], "sd1": [2, 3], "mean2": [0, 1], "sd2": [2, 1], "size": [9, 12]}
    reading = bj.read(bj.TwoSampleT, table, n1="size", n2=10, groups=["new", "old"])
    expected = stats.ttest_ind_from_stats([1, 5], [2, 3], np.array([9, 12]), [0, 1], [2, 1], 10)
    assert_allclose(reading.data.t, expected.statistic)
    assert reading.groups == ["new", "old"]


def test_each_skipped_row_has_its_reason(tmp_path):
    path = tmp_path / "tests.csv"
    path.write_text(FLAWED)
    with pytest.raises(
        ValueError, match=r"row 3, column 'Successes1'.*not a number.*skip_bad_rows"
    ):
        bj.read(bj.TwoProportions, path, successes2="won")
    options = {"successes2": "won", "by": "id", "skip_bad_rows": True}
    with pytest.raises(ValueError, match="decimal mark or a thousands mark"):
        bj.read(
            bj.TwoProportions, {"id": [1], **dict.fromkeys([*AB, "won"], ("1,200",))}, **options
        )
    reading = bj.read(bj.TwoProportions, path, **options)
    assert reading.levels == ["a", "h"]
    assert_array_equal(reading.data.successes1, [10, 1200])
    expected = {
        "b": "'oops' in column 'Successes1' is not a number",
        "c": "column 'trials1' is missing",
        "d": "successes1 must not exceed trials1, but is 70",
        "e": "at least 0",
        "f": "whole number",
        "g (row 8)": "names several rows",
        "g (row 9)": "names several rows",
        "(row 10)": "column 'id' is missing",
    }
    assert list(reading.skipped) == list(expected)
    assert all(expected[name] in why for name, why in reading.skipped.items())
    assert any("Skipped 8 of 10 rows" in note for note in reading.notes)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"successes1": [10, 250, 7]}, {}, "row 1: successes1 must not exceed trials1"),
        ({"trials1": [0, 0, 0]}, {"skip_bad_rows": True}, "no row that can be used"),
        ({"trials1": [9, None, 0]}, {"drop_missing": True}, "row 2, column 'trials1'"),
        ({}, {"trials1": "visits"}, "no column named 'visits'"),
        ({}, {"trials1": "trials2"}, "named twice"),
        ({}, {"trials1": -5, "skip_bad_rows": True}, "trials1 must be"),
        ({}, {"trials1": "trials1", "value": "test"}, "`value` does not apply"),
        ({"test": ["a", "b", "Total"]}, {}, "summary of the other rows"),
        ({}, {"groups": ["a"]}, "must name 2"),
    ],
)
def test_bad_tables(changes, options, message):
    with pytest.raises(ValueError, match=message):
        bj.read(bj.TwoProportions, AB | changes, **options)


def test_a_summary_with_no_column_is_named():
    with pytest.raises(ValueError, match="needs a column for 'trials2'"):
        bj.read(bj.TwoProportions, {name: AB[name] for name in list(AB)[:-1]})


def test_observations_with_the_names_of_summaries_stay_observations():
    counts = {"count": [3, 9, 4], "exposure": [2, 1, 1]}
    assert bj.read(bj.PoissonRate, counts, exposure="exposure").data.count == 16
    with pytest.raises(ValueError, match="which times are censored"):
        bj.read(bj.ExponentialMean, {"time": [3, 9, 4], "events": [1, 0, 1]})


def test_from_the_command_line(tmp_path):
    path = tmp_path / "tests.csv"
    path.write_text("name,average,n\nx,1,4\ny,,4\nz,3,4\n")
    line = f"normal-mean {path} --mean average --sigma 2 --null 0"
    assert "--skip-bad-rows" in run(f"test {line}", 2)
    assert "one data set" in run(f"sensitivity {line} --skip-bad-rows", 2)
    found = as_json(f"test {line} --skip-bad-rows")["levels"]
    assert [each["level"] for each in found] == [*"xyz"]
    assert "is missing" in found[1]["skipped"]
    assert found[2]["brc"]["statistic"] == pytest.approx(5)
