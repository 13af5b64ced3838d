"""Tables of Polars and Arrow, and the files of SPSS, Stata and SAS."""

import datetime
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import bayesjax as bj

TRIAL = {"days": [3.0, 5, 8, 20, 9, 999], "arm": [1, 1, 2, 2, 2, 1], "died": [1, 0, 1, 1, 0, 9]}
ARMS = {1: "placebo", 2: "drug"}
COLUMNS = {"value": "days", "group": "arm", "event": "died"}


def totals(source, **options):
    reading = bj.read(bj.ExponentialRatio, source, **COLUMNS | options)
    data = reading.data
    return reading.groups, [data.events1, data.time1, data.events2, data.time2]


def spss(tmp_path, died, **options):
    path, labels = tmp_path / "trial.sav", {"arm": ARMS, "died": died, "days": {999: "lost"}}
    options |= {"variable_value_labels": labels, "missing_ranges": {"days": [999], "died": [9]}}
    pyreadstat.write_sav(pd.DataFrame(TRIAL), path, **options)
    return path


@pytest.mark.parametrize(
    "kind",
    [pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch, lambda x: pa.table(x).to_reader()],
)
def test_polars_and_arrow(kind):
    columns = {
        "days": [datetime.timedelta(days=x) for x in (3, 5, 8, 20)] + [None],
        "arm": [2**60, 2**60, 2**60 + 1, 2**60 + 1, None],
        "died": [True, False, True, True, None],
    }
    found = totals(kind(columns), unit="days", drop_missing=True)
    assert found == ([str(2**60), str(2**60 + 1)], [1, 8, 2, 28])


def test_polars_categories_and_series():
    frame = pl.DataFrame(TRIAL)[:5].with_columns(arm=pl.Series([*"aabbb"], dtype=pl.Categorical))
    assert totals(frame) == (["a", "b"], [1, 8, 2, 37])
    assert totals(frame.to_dict()) == totals(frame)
    assert bj.read(bj.ExponentialRatio, frame["days"][:2], pa.array([4, 5])).data.time2 == 9


@pytest.mark.parametrize("compress", [False, True])
def test_spss_labels_name_groups_in_the_order_of_their_codes(tmp_path, compress):
    path = spss(tmp_path, {0: "zensiert", 1: "verstorben"}, compress=compress)
    with pytest.raises(ValueError, match=r"row 6, column 'days'.* is missing"):
        totals(path)
    assert totals(path, drop_missing=True) == (["placebo", "drug"], [1, 8, 2, 37])
    for groups, value in (([2, 1], 0), (["drug", "placebo"], "zensiert")):
        found = totals(path, drop_missing=True, groups=groups, event_value=value)
        assert found == (["drug", "placebo"], [1, 37, 1, 8])


@pytest.mark.parametrize(
    "labels", [("dead", "alive"), ("relapse", "no relapse"), ("died", "other")]
)
def test_labels_that_contradict_the_coding_are_asked_about(tmp_path, labels):
    with pytest.raises(ValueError, match="may not be a failure"):
        totals(spss(tmp_path, dict(enumerate(labels))), drop_missing=True)


def test_labels_of_yes_and_no_outrank_their_codes(tmp_path):
    assert totals(spss(tmp_path, {0: "Yes", 1: "No"}), drop_missing=True)[1] == [1, 8, 1, 37]


def test_labelled_numbers_and_long_durations(tmp_path):
    path, frame = tmp_path / "scores.sav", pd.DataFrame({"score": [1, 2, 5], "wait": 108_000.0})
    options = {"variable_value_labels": {"score": {1: "never", 5: "always"}}}
    pyreadstat.write_sav(frame, path, variable_format={"wait": "TIME8"}, **options)
    assert bj.read(bj.PoissonRate, path, value="score").data.count == 8
    assert bj.read(bj.ExponentialMean, path, value="wait", unit="hours").data.time == 90


@pytest.mark.parametrize("version", [8, 12, 15])
def test_stata(tmp_path, version):
    path, frame = (
        tmp_path / "trial.dta",
        pd.DataFrame(TRIAL | {"days": [3, 5, 8, 20, 9, "a"], "died": [1, 0, 1, 1, 0, 1]}),
    )
    options = {"variable_value_labels": {"arm": ARMS}, "missing_user_values": {"days": ["a"]}}
    pyreadstat.write_dta(frame, path, version=version, **options)
    assert totals(path, drop_missing=True) == (["placebo", "drug"], [1, 8, 2, 37])


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport(tmp_path, version):
    path = tmp_path / "trial.xpt"
    pyreadstat.write_xport(pd.DataFrame(TRIAL)[:5], path, file_format_version=version)
    assert totals(path) == (["1", "2"], [1, 8, 2, 37])


def test_a_damaged_file_and_a_missing_library(tmp_path, monkeypatch):
    path = spss(tmp_path, {})
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="not a readable SPSS file"):
        totals(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match=r"bayesjax\[stats\]"):
        totals(path)
