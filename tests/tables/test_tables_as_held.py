"""The reader on tables as people hold them: each is read rightly, or stops with the cause."""

import datetime
import decimal
import io
import math
import sys
import zipfile
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import stats

import bayesjax as bj
from bayesjax._reports.files import refuse_overwriting
from tests.cli.command_line import as_json, run


@pytest.fixture
def read(tmp_path):
    def read(source, model=bj.ExponentialMean, **options):
        if not isinstance(source, str | bytes):
            return bj.read(model, source, **options)
        path = tmp_path / "in.csv"
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return bj.read(model, path, **options)

    return read


def fields(reading):
    return [getattr(reading.data, name).tolist() for name in reading.data.quantities()]


def workbook(*rows):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(buffer)
    return buffer.getvalue()


def edited(book, old, new):
    """The workbook with a change to its sheet's XML."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(buffer, "w") as target:
        assert old in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, part.replace(old, new) if "sheet1" in name else part)
    return buffer.getvalue()


def as_parquet(**columns):
    buffer = io.BytesIO()
    parquet.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


FLAGGED = "t,{}\n1,0\n2,0\n4,1\n"


@pytest.mark.parametrize(
    "name",
    [
        *("CNSR", "OS_CNSR", "pfs.cnsr", "cens", "Censor", "censoring", "censor_flag", "zensiert"),
        *("RightCensored", "is_alive", "stillRunning", "survivor", "event_free", "no event"),
        *("not_failed", "Suspended (1/0)", "runout", "lost_to_follow_up"),
    ],
)
def test_a_name_that_may_mark_censoring_needs_the_value_of_a_failure(read, name):
    with pytest.raises(ValueError, match="Say with `event_value`"):
        read(FLAGGED.format(name), event=name)
    reading = read(FLAGGED.format(name), event=name, event_value=0)
    assert fields(reading) == [2, 7]
    assert "'0' was taken for a failure, and '1' for a censored time" in reading.notes[0]


@pytest.mark.parametrize(
    "name", ["status", "uncensored", "not_censored", "licence_revoked", "broke"]
)
def test_other_names_take_one_for_a_failure_and_say_so(read, name):
    reading = read(FLAGGED.format(name), event=name)
    assert fields(reading) == [1, 7]
    assert "'1' was taken for a failure" in repr(reading)


def test_reports_say_what_a_failure_is_and_follow_the_design(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("t,CNSR\n9,1\n9,1\n2,0\n4,0\n")
    line = f"sequential exponential-mean {path} --null 1 --event CNSR --event-value 0 --rule brc"
    assert "'0' was taken for a failure" in run(line)
    found = as_json(line)
    assert "'0' was taken for a failure" in found["notes"][0]
    # The test stopped at a fixed time, so d is the Poisson model's, even before any failure.
    counts = bj.PoissonRate(count=[0, 0, 1, 2], exposure=[9, 18, 20, 24])
    expected = bj.brc(counts, null=1).statistic
    np.testing.assert_allclose(found["running_evidence"]["score"], expected, rtol=1e-7)


JASP = "y1,n1,y2,n2\n1,1,0,0\n1,1,0,1\n1,2,0,1\n1,2,1,2\n2,3,1,2\n2,3,1,3\n"
DAILY = "arm,k,n\na,3,50\nb,2,40\na,7,100\nb,6,90\na,9,160\nb,11,150\n"
LATEST_FIRST = "arm,k,n\n" + "\n".join(DAILY.split()[:0:-1])


@pytest.mark.parametrize(
    ("model", "table", "options", "last", "sums"),
    [
        (
            bj.TwoProportions,
            JASP,
            {"value": "y1,y2", "trials": "n1,n2"},
            [2, 3, 1, 3],
            [8, 12, 3, 9],
        ),
        (bj.TwoProportions, DAILY, {"trials": "n"}, [9, 160, 11, 150], [19, 310, 19, 280]),
        (bj.PoissonRatio, DAILY, {"exposure": "n"}, [9, 160, 11, 150], [19, 310, 19, 280]),
        (
            bj.Binomial,
            DAILY,
            {"trials": "n", "by": "arm"},
            [[9, 11], [160, 150]],
            [[19, 19], [310, 280]],
        ),
        (bj.PoissonRate, "cumulative cases\n2\n5\n", {}, [5, 2], [7, 2]),
    ],
)
def test_running_totals_are_not_added_up(read, model, table, options, last, sums):
    with pytest.raises(ValueError, match="may be running totals"):
        read(table, model, **options)
    assert fields(read(table, model, totals="running", **options)) == last
    assert fields(read(table, model, totals="separate", **options)) == sums


@pytest.mark.parametrize(
    ("table", "total"),
    [("3,50\n7,50\n9,50", [19, 150]), ("3,50\n2,60\n9,70", [14, 180]), ("3,50\n7,90", [10, 140])],
)
def test_separate_counts_need_no_option(read, table, total):
    assert fields(read(f"k,n\n{table}\n", bj.Binomial, trials="n")) == total


UNTIMED = "t,failed\n1,1\n,0\n2,1\n,0\n"
WIDE_EVENTS = {"model": bj.ExponentialRatio, "value": "a,b", "event": "fa,fb"}


@pytest.mark.parametrize("drop_missing", [False, True])
@pytest.mark.parametrize(
    ("table", "options", "place"),
    [
        (UNTIMED, {"event": "failed"}, "row 3, column 't'"),
        (UNTIMED + ",1\n", {"event": "failed"}, "row 3, column 't'"),
        ("t,failed\n1,1\n9,\n2,1\n", {"event": "failed"}, "row 3, column 'failed'"),
        ("a,fa,b,fb\n1,1,4,1\n2,1,,0\n", WIDE_EVENTS, "row 3, column 'b'"),
    ],
)
def test_survivors_are_never_dropped_wholesale(read, table, options, place, drop_missing):
    with pytest.raises(ValueError, match=f"{place}.* would bias the test$") as raised:
        read(table, drop_missing=drop_missing, **options)
    assert "drop_missing" not in str(raised.value)


def test_times_that_were_lost_can_be_dropped(read):
    reading = read("t,failed\n1,1\n,1\n,0\n5,0\n6,0\n", event="failed", drop_missing=True)
    assert fields(reading) == [1, 12]
    assert "1 survivor had no time" in repr(reading)


WIDE = {"model": bj.ExponentialRatio, "value": "a,b"}
BOOK = workbook(["a", "b"], [1, 4], [2, "=2+3"])
HOUR, DAY = datetime.timedelta(hours=1), datetime.timedelta(days=1)
A, B = pd.Series([1.0, 2, 4], list("xyz")), pd.Series([3.5, 0, 1.25], list("zxy"))
REFUSED = [
    ('x,note\n1,ok\n2,"cracked\n30,foo\n40,bar\n5,"a b"\n7,ok', {}, "row 3: a quotation mark"),
    ('Title\n\nx;note\r\n1;"two\r\nlines"\r\n2;"a"b\r\n', {}, "row 5: a quotation mark"),
    ('x,note\n1,ok\n2,"\n30,"\n7,ok', {}, "row 3: .* look like further rows"),
    ('x,"note\n1,ok\n2,"a"\n3,ok\n', {}, "row 1: a quotation mark"),
    ('x\n"1"2\n3\n', {}, "row 2: a quotation mark"),
    (LATEST_FIRST, {"model": bj.TwoProportions, "trials": "n"}, "may be running totals"),
    (LATEST_FIRST, {"model": bj.PoissonRatio, "exposure": "n", "totals": "running"}, "earliest"),
    ("id,t\n1,5\n2,\n", {}, "If the unit has not failed, enter the time"),
    ("id,t,e\n1,5,1\n2,,\n", {"event": "e"}, "If the unit has not failed, enter the time"),
    ("won\n0\n1\n", {"model": bj.Binomial, "totals": "running"}, "needs `trials`"),
    ("t,CNSR\n1,0\n2,0\n", {"value": "t"}, "'CNSR' may say which times are censored"),
    (BOOK, WIDE, "row 3, column 'b': 'a formula with no saved value'"),
    (BOOK, WIDE | {"drop_missing": True}, "no saved value"),
    (workbook(["t"], [1], ["#DIV/0!"]), {}, "row 3, column 't': '#DIV/0!'"),
    (workbook(["t"], [1], ["#N/A"]), {}, "row 3, column 't': '#N/A' is missing"),
    (workbook(["a", "b"], [1, 4], [2, "#N/A"]), WIDE, "row 3, column 'b': '#N/A' is missing"),
    (workbook(["t", "e"], [1, "x"], [2, "#REF!"]), {"event": "e", "event_value": "x"}, "#REF!"),
    (workbook(["t", "load"], ["=1", 3], ["=2", 4]), {}, "which column holds the values"),
    (workbook(["t"]), {}, "no rows"),
    (workbook(), {}, "is empty"),
    (edited(BOOK, b"<v>4</v>", b"<v>four</v>"), WIDE, "not a readable .xlsx"),
    (edited(BOOK, b't="n"><v>4', b't="s"><v>99'), WIDE, "not a readable .xlsx"),
    (edited(BOOK, b"</sheetData>", b""), WIDE, "not a readable .xlsx"),
    ({"t": [HOUR, DAY]}, {}, "is a duration: give `unit`"),
    ({"t": [HOUR, 3]}, {"unit": "hours"}, "row 1, .* plain number in a column of durations"),
    ({"t": [1, 3]}, {"unit": "hours"}, "holds none"),
    ({"t": [HOUR]}, {"unit": "months"}, "`unit` must be one of"),
    ({"t": [HOUR]}, {"unit": "hours", "model": bj.PoissonRate}, "not a count"),
    ({"a": A, "b": B, "c": [1, 2, 3]}, WIDE, "'c' has none to match"),
    ({"a": A, "b": B.set_axis(list("xxy"))}, WIDE, "cannot be matched"),
    ("t\n1\n", {"encoding": "klingon"}, "not text in klingon"),
    ("é\n1\n".encode("cp1252"), {"encoding": "utf-8"}, "not text in utf-8"),
]


@pytest.mark.parametrize(("source", "options", "message"), REFUSED, ids=range(len(REFUSED)))
def test_refusals_name_the_cause(read, source, options, message):
    with pytest.raises(ValueError, match=message):
        read(source, **options)


def test_a_workbook_that_is_damaged_anywhere_is_read_or_refused(read):
    book, outcomes = workbook(["t"], [1], [2]), set()
    for place in range(4, len(book), 97):
        try:
            outcomes.add(tuple(fields(read(book[:place] + b"\xff" * 3 + book[place + 3 :]))))
        except ValueError as error:
            outcomes.add("refused" if "in.csv" in str(error) else str(error))
    assert outcomes == {(2, 3), "refused"}


UNUSED = {
    "blob": [b"\xff\x00", b"\x80"],
    "sparse": pd.arrays.SparseArray([0, 1.5]),
    "lists": [[1], [2, 3]],
    "arrays": [np.ones(2), np.ones(3)],
    "complex": [1j, 2],
    "half": np.ones(2, np.float16),
    "span": [HOUR, DAY],
    "long": [10**30, 10**400],
}
COMMA, HOURS = {"decimal": ","}, {"unit": "hours"}
TOTALS = [
    ('t,note\n1,"two\nlines, and ""more"""\n2,5" pipe\n"4" ,"a,b"\n', {}, 7),
    ('"Big" test\n\nt,note\n1,"a"\n2,b\n', {}, 3),
    (workbook(["t"], [1.234], [2]), COMMA, 3.234),
    (workbook(["t"], [1.234], ["2,5"], ["1.000"]), COMMA, 1003.734),
    (workbook(["t", "note"], [1.234, "#REF!"], [2, "=1"]), {"value": "t"}, 3.234),
    (edited(BOOK, b"<v />", b"<v>5</v>"), {"value": "b"}, 9),
    (b"t,blob\n1\0,a\0b\n2,c\n", {}, 3),
    ({"t": np.ma.array([1, 2, 50], mask=[0, 0, 1])}, {"drop_missing": True}, 3),
    ({"t": [1.234, "2,5"]}, COMMA, 3.734),
    ({"t": pd.Categorical([1.234, 2, None])}, COMMA | {"drop_missing": True}, 3.234),
    ({"t": pd.arrays.SparseArray([0, 1.5])}, {}, 1.5),
    (as_parquet(t=[decimal.Decimal("1.234"), decimal.Decimal(2)]), COMMA, 3.234),
    (pd.DataFrame({"t": [1, 2]} | UNUSED), {"value": "t"}, 3),
    (as_parquet(t=[1, 2], blob=UNUSED["blob"], lists=UNUSED["lists"]), {}, 3),
    (pd.DataFrame({"t": pd.to_timedelta(["2 days", "12 h"]), "note": ["a", "b"]}), HOURS, 60),
    ({"t": [2 * DAY, 12 * HOUR], "load": [3.5, 4.5]}, HOURS, 60),
    (as_parquet(t=[1, 2], day=pa.array([10**8, 1], pa.date32())), {}, 3),
    (as_parquet(t=[1, 2], at=pa.array([1, 2], pa.time64("ns"))), {}, 3),
    (pd.Series([np.timedelta64(2, "D"), np.timedelta64(12, "h")], dtype=object), HOURS, 60),
    (pd.Series([2 * DAY, 12 * HOUR], dtype="duration[s][pyarrow]"), HOURS, 60),
    (as_parquet(t=[2 * DAY, None, 12 * HOUR]), {"unit": "days", "drop_missing": True}, 2.5),
    (workbook(["t"], [2 * DAY], [datetime.time(12)]), HOURS, 60),
    ('"t"\n1\n'.encode("utf-8-sig"), {"encoding": "utf-8-sig", "value": "t"}, 1),
    ('"t"\n1\n'.encode("utf-8-sig"), {"encoding": "utf-8", "value": "t"}, 1),
    ("t\n1\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, 1),
    ("# coding: cp1252\ndurée,x\n1,5\n", {"value": "durée"}, 1),
    ("# coding: utf-8\ndurée,x\n1,5\n".encode("cp1252"), {"value": "durée"}, 1),
]


@pytest.mark.parametrize(("source", "options", "time"), TOTALS, ids=range(len(TOTALS)))
def test_cells_keep_their_values(read, source, options, time):
    assert read(source, **options).data.time == pytest.approx(time, rel=1e-14)


def test_a_formula_that_gave_empty_text_is_an_empty_cell(read):
    book = edited(BOOK, b'<c r="B3">', b'<c r="B3" t="str">')
    assert fields(read(book, **WIDE)) == [2, 3, 1, 4]


def test_long_whole_numbers_stay_apart_beside_a_gap(read):
    lots = [2**53, 2**53 + 1, None]
    for source in (
        as_parquet(t=[1, 2, 4], lot=lots),
        {"t": [1, 2, 4], "lot": lots},
        {"t": [1, 2, 4], "lot": lots[:2]},
        {"t": [1, 2, 4], "lot": pd.Categorical(pd.array(lots))},
    ):
        reading = read(source, value="t", by="lot", drop_missing=True)
        assert reading.levels == ["9007199254740992", "9007199254740993"]


def test_series_are_paired_by_label(read):
    expected = stats.ttest_rel([1, 2, 4], [0, 1.25, 3.5]).statistic
    assert read({"a": A, "b": B}, bj.OneSampleT, value="a,b").data.t == pytest.approx(expected)


def exact_t(*samples, mu):
    """Student's t in rational arithmetic."""
    samples = [list(map(Fraction, each)) for each in samples]
    means = [sum(each) / len(each) for each in samples]
    squares = sum((x - mean) ** 2 for each, mean in zip(samples, means, strict=True) for x in each)
    variance = squares / sum(len(each) - 1 for each in samples)
    difference = means[0] - sum(means[1:]) - Fraction(mu)
    return difference / math.sqrt(variance * sum(1 / len(each) for each in samples))


def test_a_large_offset_costs_no_digits(read):
    x, y, small = np.random.default_rng(3).normal([[1.7e9], [1.7e9], [0.3]], 0.05, (3, 30))
    for first, second, mu in [(x, y, 0), (x, y, 1e-4), (x, small, 1.7e9 - 0.3)]:
        reading = read({"a": first, "b": second}, bj.TwoSampleT, value="a,b", mu=mu)
        assert reading.data.t == pytest.approx(exact_t(first, second, mu=mu), rel=1e-11)
        assert reading.swapped.t == pytest.approx(exact_t(second, first, mu=mu), rel=1e-11)
    reading = read({"x": x}, bj.OneSampleT, mu=1.7e9)
    assert reading.data.t == pytest.approx(exact_t(x, mu=1.7e9), rel=1e-11)
    assert list(reading.summaries) == ["mean", "sd", "n"]
    assert reading.summaries["mean"] == pytest.approx(x.mean(), rel=1e-15)


def test_each_level_has_the_design_that_its_censoring_shows(read):
    at_a_failure, at_a_time = [(1, 1), (5, 1), (5, 0)], [(1, 1), (5, 1), (6, 0)]
    levels = {
        "1 both at a failure": (at_a_failure, [(2, 1), (3, 1), (3, 0)], False),
        "2 complete": ([(1, 1), (2, 1)], at_a_failure, False),
        "3 one at a time": (at_a_failure, at_a_time, True),
        "4 one withdrawn early": ([(1, 0), (2, 1), (5, 1)], at_a_failure, True),
    }
    rows = [
        (level, arm, time, failed, 2)
        for level, groups in levels.items()
        for arm, group in zip("ab", groups, strict=False)
        for time, failed in group
    ]
    frame = pd.DataFrame(rows, columns=["site", "arm", "t", "failed", "units"])
    frame.loc[len(frame)] = ("2 complete", "a", 9, 0, 0)  # a row that stands for no unit
    options = {"value": "t", "by": "site", "event": "failed", "frequency": "units"}
    for shifted in (False, True):
        reading = read(frame, bj.ExponentialRatio, shifted=shifted, **options)
        for data in (reading.data, reading.swapped):
            np.testing.assert_array_equal(data.fixed_time, [each[2] for each in levels.values()])
        assert list(reading.summaries) == ["events", "time"]
    assert not read("t\n1\n2\n", shifted=True).data.fixed_time
    assert read("t,failed\n1,0\n", bj.ExponentialRate, value="t", event="failed").data.fixed_time


def test_outputs_overwrite_neither_standard_input_nor_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = tmp_path / "in.csv"
    data.write_text("t\n1\n")
    (tmp_path / "link.png").symlink_to("out.csv")
    line = "test exponential-mean in.csv --null 1"
    for output in (tmp_path / "out.csv", "out.csv"):
        message = run(f"{line} --output {output} --plot link.png", 2)
        assert "--plot would overwrite what --output writes" in message
    with data.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        refuse_overwriting(["-"], output=tmp_path / "out.csv")
        with pytest.raises(ValueError, match="`output` would overwrite the data"):
            refuse_overwriting(["-"], output=data)
