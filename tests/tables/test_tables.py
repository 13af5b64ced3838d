"""The reader: files as people save them give the clean file's numbers, or name the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesjax as bj
from bayesjax._tables import limits

CLEAN = "hours,type\n1.5,a\n2,a\n1200.25,b\n4,b\n6,b\n"
CLEAN_FIELDS = {"events1": 2, "time1": 3.5, "events2": 3, "time2": 1210.25}


@pytest.fixture
def read(tmp_path):
    def read(*contents, model=bj.ExponentialRatio, **options):
        paths = [tmp_path / f"{name}.csv" for name in ("old", "new")[: len(contents)]]
        for path, each in zip(paths, contents, strict=True):
            path.write_bytes(each if isinstance(each, bytes) else each.encode())
        return bj.read(model, *paths, **options)

    return read


def fields(reading):
    return {name: getattr(reading.data, name).tolist() for name in reading.data.quantities()}


def saved(frame, kind, **options):
    buffer = io.BytesIO()
    getattr(frame, f"to_{kind}")(buffer, **options)
    return buffer.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "decimal commas": GERMAN,
    "points for thousands": GERMAN.replace("1200", "1.200"),
    "spaces for thousands": GERMAN.replace("1200", "1\u202f200"),
    "commas for thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "separator line": "sep=;\n" + GERMAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("hours", "durée").encode("cp1252"),
    "title": "Bench test 4\n\n" + CLEAN,
    "padded title": "Bench test 4,\n,\n" + CLEAN,
    "title with a comma": "Bench test, spring\n\n" + CLEAN,
    "comment": "# exported, by the rig\n" + CLEAN,
    "blank rows": CLEAN.replace("2,a\n", "2,a\n\n,\n") + "\n\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "letter case": CLEAN.replace("hours,type", "HOURS,Type").replace("6,b", "6,B"),
    "trailing separators": CLEAN.replace("a\n", "a,\n"),
    "index column": FRAME.to_csv(),
    "wide": "b,a\n1200.25,1.5\n4,2\n6,\n",
    "wide and ragged": "b,a\n1200.25,1.5\n4,2\n6\n",
    "wide and padded by R": "a,b\n1.5,1200.25\n2,4\nNA,6\n",
    "workbook": saved(FRAME, "excel", index=False, startrow=2),
    "parquet": saved(FRAME, "parquet"),
    "parquet with an index": saved(FRAME.set_index("type"), "parquet"),
}


@pytest.mark.parametrize("name", SAME)
def test_saved_forms_give_the_clean_result(read, name):
    reading = read(SAME[name])
    assert fields(reading) == CLEAN_FIELDS
    assert reading.groups == ["a", "b"]


def test_data_frames_and_one_file_for_each_group(read):
    assert fields(bj.read(bj.ExponentialRatio, FRAME)) == CLEAN_FIELDS
    assert fields(bj.read(bj.ExponentialRatio, FRAME.astype({"type": "category"}))) == CLEAN_FIELDS
    reading = read("hours\n1,5\n2\n", "1200.25\n4\n6\n")
    assert fields(reading) == CLEAN_FIELDS
    assert reading.groups == ["old", "new"]
    assert "no header" in reading.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["µ", "°C", "±€", "é"])
def test_odd_text_is_not_taken_for_another_encoding(read, name, encoding):
    reading = read(f"{name}\n2.5\n1\n".encode(encoding), model=bj.NormalMean, sigma=1)
    assert (reading.groups, reading.data.mean) == ([name], 1.75)


def test_a_true_minus_sign(read):
    assert read("x\n−2.5\n1\n", model=bj.NormalMean, sigma=1).data.mean == -0.75


def test_an_empty_cell_of_a_single_column_is_named(read):
    reading = read('t\n""\n1\n2\n\n3\n\n', model=bj.ExponentialMean)
    assert fields(reading) == {"events": 3, "time": 6}
    assert "2 blank rows were skipped (first at row 2)" in reading.notes[0]
    assert "missing value" in reading.notes[0]


def test_lists_of_different_lengths_and_series():
    lists = {"a": [1.5, 2], "b": np.array([1200.25, 4, 6])}
    assert fields(bj.read(bj.ExponentialRatio, lists)) == CLEAN_FIELDS
    assert fields(bj.read(bj.ExponentialRatio, *map(pd.Series, lists.values()))) == CLEAN_FIELDS


def test_named_encoding(read):
    assert read("t\n1\n", model=bj.ExponentialMean, encoding="latin-1").data.time == 1
    reading = read(CLEAN.replace(",a", ",я").encode("cp1251"), encoding="cp1251")
    assert reading.groups == ["b", "я"]


EVENTS = "t,arm,status\n1,a,{0}\n2,a,{1}\n4,b,{0}\n8,b,{0}\n"
REFUSED = [
    (CLEAN.replace("4,b", "four,b"), {}, r"row 5, column 'hours': 'four' is not a number"),
    (CLEAN.replace("4,b", "four,b"), {"drop_missing": True}, "'four' is not a number"),
    ("Title\n\n" + CLEAN.replace("4,b", "\n,b"), {}, r"row 8, column 'hours': .* is missing"),
    (CLEAN.replace("4,b", "4"), {}, r"row 5, column 'type': .* is missing"),
    (CLEAN.replace("4,b", "-4,b"), {}, r"row 5, column 'hours': '-4' must be .* at least 0"),
    (CLEAN.replace("4,b", "inf,b"), {}, r"row 5, .* must be a finite number"),
    ("Title\n" + CLEAN.replace("4,b", "4,5,b"), {}, r"row 6: '4,5,b' has 3 cells"),
    (CLEAN.replace("4,b", '4,"b'), {"drop_missing": True}, "row 5: a quotation mark is never"),
    (CLEAN.replace("4,b", '"4,5",b'), {}, "row 5, .* different decimal mark"),
    ("t;g\n1,234;a\n2;a\n3;b\n4;b\n", {}, "row 2, .* decimal mark or a thousands mark"),
    ("t;g\n1.234;a\n2;a\n3;b\n4;b\n", {}, "row 2, .* decimal mark or a thousands mark"),
    ("a,b\n1,5\n,6\n3,7\n", {}, r"row 3, column 'a': .* is missing"),
    ("id,a,b\n1,1,5\n2,2,6\n3,4,7\nTotal,7,18\n", {}, "row 5, .* looks like a summary"),
    (CLEAN.split("\n", 1)[1], {}, "whether the first row is a header"),
    ("x,y,g\n1,2,a\n3,4,b\n", {}, "which column holds the values.* 'x', 'y', 'g'"),
    ("t,dose\n1,5\n2,5\n3,9\n4,9\n", {}, "which columns to compare"),
    (CLEAN, {"value": "days"}, "no column named 'days'. Its columns are 'hours', 'type'"),
    ("t,t,g\n1,2,a\n3,4,b\n", {"value": "t"}, "2 columns named 't'"),
    (CLEAN + "7,c\n", {}, r"has 3 \('a', 'b', 'c'\): choose with `groups`"),
    (CLEAN, {"groups": "a,z"}, "has no 'z'"),
    (CLEAN, {"groups": "a,A"}, "twice"),
    (EVENTS.format(1, 0), {}, "'status' may say which times are censored"),
    (EVENTS.format(2, 1), {"value": "t"}, "`event` .* or `no_censoring`"),
    (EVENTS.format("failed", "running").replace("status", "x"), {}, "censored"),
    (EVENTS.format("F", "S").replace("status", "x"), {}, "censored"),
    (EVENTS.format("broke", "ok").replace("status", "Result"), {}, "censored"),
    (EVENTS.format(2, 1), {"event": "status"}, "row 2, .* say with `event_value`"),
    (EVENTS.format("F", "F"), {"event": "status"}, "say with `event_value`"),
    (EVENTS.format(2, 1), {"event": "status", "event_value": 3}, "has no '3'"),
    (EVENTS.format(1, 0).replace("status", "censored"), {"event": "censored"}, "not failures"),
    ("t,g,count\n1,a,3\n2,b,4\n", {"value": "t"}, "'count' may be each row's frequency"),
    (CLEAN, {"values": "hours"}, "no option `values`, but has `value`$"),
    (CLEAN, {"pair": "type"}, "`pair` does not apply"),
    ("", {}, "is empty"),
    ("hours,type\n", {}, "no rows"),
    ("hours,type", {}, "no rows"),
    ("t,arm\n1\n2,b", {}, "has 1 \\('b'\\)"),
    (b"\xd0\xcf\x11\xe0", {}, "save it as .xlsx"),
    (b"PK\x03\x04broken", {}, "not a readable .xlsx"),
    (b"PAR1broken", {}, "not a readable Parquet"),
    (CLEAN.encode("utf-16-le"), {}, "`encoding`"),
]


@pytest.mark.parametrize(("contents", "options", "message"), REFUSED)
def test_refusals_name_the_cause(read, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read(contents, **options)


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        ((1, 0), {}),
        (("1.0", "0.0"), {}),
        (("TRUE", "false"), {}),
        (("Yes", " no"), {}),
        ((2, 1), {"event_value": 2}),
        (("Died", "alive"), {"event_value": "died"}),
    ],
)
def test_event_codings(read, codes, options):
    reading = read(EVENTS.format(*codes), event="STATUS", **options)
    assert fields(reading) == {"events1": 1, "time1": 3, "events2": 2, "time2": 12}


def test_no_censoring_and_wide_events(read):
    assert read(EVENTS.format(1, 0), no_censoring=True).data.events1 == 2
    reading = read("a,fa,b,fb\n1,1,4,1\n2,0,,\n", value="b,a", event="fb,fa")
    assert fields(reading) == {"events1": 1, "time1": 4, "events2": 1, "time2": 3}


def test_a_stated_decimal_mark_settles_the_doubt(read):
    table = "t;g\n1,234;a\n2;a\n3;b\n4;b\n"
    assert read(table, decimal=",").data.time1 == pytest.approx(3.234)
    assert read(table, decimal=".").data.time1 == 1236


def test_whatever_is_left_out_is_counted(read):
    reading = read(CLEAN + "NA,a\n\n5,\n,c\n9,c\n", groups=["b", "a"], drop_missing=True)
    assert fields(reading) == {"events1": 3, "time1": 1210.25, "events2": 2, "time2": 3.5}
    notes = " ".join(reading.notes)
    for part in ("1 blank row", "2 rows of other groups", "2 rows with a missing value"):
        assert part in notes


def test_what_is_assumed_of_unused_columns_is_said(read):
    pooled, exposure = read("k,arm,n\n1,a,50\n2,b,70\n", model=bj.PoissonRate, value="k").notes
    assert "column 'arm' are pooled" in pooled
    assert "one unit of exposure" in exposure
    assert not read("k\n1\n2\n", model=bj.PoissonRate).notes


def test_letter_case_can_matter(read):
    table = "t,type\n1,AA\n2,Aa\n3,AA\n5,Aa\n"
    assert fields(read(table, group="type", match_case=True))["time2"] == 7
    assert "letter case" in read(SAME["letter case"]).notes[0]


def test_numeric_labels_sort_as_numbers(read):
    assert read("t,group\n1,10\n2,9\n3,10.0\n4,9\n").groups == ["9", "10"]


def test_sheets(read):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        FRAME.head(3).to_excel(book, sheet_name="pilot", index=False)
        FRAME.to_excel(book, sheet_name="Main", index=False)
    with pytest.raises(ValueError, match="'pilot', 'Main': name one with `sheet`"):
        read(buffer.getvalue())
    assert fields(read(buffer.getvalue(), sheet="main")) == CLEAN_FIELDS


def test_a_file_that_arrow_reads_in_several_pieces(read):
    hours = np.arange(400_000)
    rows = "".join(f"{x},{'ab'[x >= 399_000]}\n" for x in hours.tolist())
    reading = read(f'"durée","arm"\n{rows}')
    assert (reading.data.time1, reading.data.time2) == (hours[:-1000].sum(), hours[-1000:].sum())
    with pytest.raises(ValueError, match=r"row 400003, column 'durée': 'x' is not a number"):
        read(f'"durée","arm"\n{rows}\nx,b')


def test_input_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    with pytest.raises(ValueError, match="more than 1,073,741,824 bytes"):
        bj.read(bj.ExponentialRatio, path)


def test_a_frames_bad_row_is_named_by_its_index():
    frame = FRAME.assign(hours=[1, 2, np.nan, 4, 5]).set_axis(list("vwxyz"))
    with pytest.raises(ValueError, match="row x, column 'hours'"):
        bj.read(bj.ExponentialRatio, frame)


RANDOM = np.random.default_rng(6)
X, Y = RANDOM.normal(1e6, 2, 9), RANDOM.normal(1e6 + 1, 2, 9)
LONG = pd.DataFrame({"v": [*X, *Y], "arm": np.repeat(["x", "y"], 9), "who": [*range(9)] * 2})


def test_t_statistics_and_correlations_match_scipy():
    shuffled, wide = LONG.sample(frac=1, random_state=1), {"x": X, "y": Y}
    cases = [
        (bj.read(bj.TwoSampleT, shuffled, value="v").data.t, stats.ttest_ind(X, Y)),
        (bj.read(bj.TwoSampleT, wide, mu=2).data.t, stats.ttest_ind(X - 2, Y)),
        (bj.read(bj.OneSampleT, shuffled, pair="who").data.t, stats.ttest_rel(X, Y)),
        (bj.read(bj.OneSampleT, wide, value="y,x").data.t, stats.ttest_rel(Y, X)),
        (bj.read(bj.OneSampleT, {"x": X}, mu=1e6).data.t, stats.ttest_1samp(X, 1e6)),
        (bj.read(bj.Correlation, wide).data.r, stats.pearsonr(X, Y)),
        (bj.read(bj.Correlation, shuffled, pair="who").data.r, stats.pearsonr(X, Y)),
    ]
    for found, expected in cases:
        assert found == pytest.approx(expected.statistic, rel=1e-8)


def test_a_row_of_pairs_with_gaps_is_counted_once():
    table = {"x": [*X, np.nan, 1, np.nan], "y": [*Y, 2, np.nan, np.nan]}
    reading = bj.read(bj.Correlation, table, drop_missing=True)
    assert reading.data.r == pytest.approx(stats.pearsonr(X, Y).statistic)
    assert reading.notes == ["3 rows with a missing value dropped."]


def test_pairs_must_be_whole():
    with pytest.raises(ValueError, match="'0' has no rows in group 'x'"):
        bj.read(bj.OneSampleT, LONG[1:], pair="who")
    with pytest.raises(ValueError, match="'0' has 2 rows in group 'x'"):
        bj.read(bj.OneSampleT, pd.concat([LONG, LONG[:1]]), pair="who", drop_missing=True)
    with pytest.raises(ValueError, match="name with `pair`"):
        bj.read(bj.OneSampleT, LONG, value="v", group="arm")
    reading = bj.read(bj.OneSampleT, LONG[1:], pair="who", drop_missing=True)
    assert reading.data.t == pytest.approx(stats.ttest_rel(X[1:], Y[1:]).statistic)
    assert reading.notes == ["1 value without a partner dropped."]


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("first", [[0, 0, 0], [5]])
def test_one_group_of_a_t_test_may_have_no_spread(first):
    table = {"v": [*first, 1, 2, 6], "arm": ["x"] * len(first) + ["y"] * 3}
    expected = stats.ttest_ind(first, [1, 2, 6]).statistic
    assert bj.read(bj.TwoSampleT, table).data.t == pytest.approx(expected)


def test_differences_that_are_constant_on_paper():
    with pytest.raises(ValueError, match="constant"):
        bj.read(bj.OneSampleT, {"a": [0.3, 0.4, 0.9], "b": [0.1, 0.2, 0.7]}, value="a,b")


COUNTS = "deaths,smokes,person-years\n2,no,100\n3,no,50.5\n9,yes,80\n0,yes,20\n"
OUTCOMES = "arm,result\nx,Sick\nx,well\nx,sick\ny,well\ny,well\n"


@pytest.mark.parametrize(
    ("model", "contents", "options", "expected"),
    [
        (bj.PoissonRatio, COUNTS, {"exposure": "person-years"}, [5, 150.5, 9, 100]),
        (bj.PoissonRate, COUNTS, {"value": "deaths", "exposure": 1}, [14, 4]),
        (bj.PoissonRate, COUNTS, {"groups": "yes", "exposure": "person-years"}, [9, 100]),
        (bj.TwoProportions, OUTCOMES, {"success": "sick"}, [2, 3, 0, 2]),
        (bj.TwoProportions, "g,k,n\nx,3,10\ny,4,9\n", {"trials": "n"}, [3, 10, 4, 9]),
        (bj.Binomial, "won,freq\nyes,7\nno,2\n", {"frequency": "freq"}, [7, 9]),
        (bj.Binomial, "yes\nno\nyes\n", {}, [2, 3]),
        (bj.ExponentialMean, "t\n5\n3\n3\n9\n", {"shifted": True}, [3, 8]),
        (bj.NormalMean, "x\n1\n2\n6\n", {"sigma": 2}, [3, 3, 2]),
        (bj.UniformBound, "x\n1\n6.5\n2\n", {}, [6.5, 3]),
        (bj.DiscreteUniformBound, "serial\n19\n60\n", {}, [60, 2]),
    ],
)
def test_each_kind_of_data(read, model, contents, options, expected):
    assert list(fields(read(contents, model=model, **options)).values()) == expected


@pytest.mark.parametrize(
    ("model", "contents", "options", "message"),
    [
        (bj.PoissonRatio, COUNTS, {"value": "deaths"}, "may be each row's exposure"),
        (bj.PoissonRate, "k\n1\n2.5\n", {}, "row 3, .* whole number"),
        (bj.TwoProportions, OUTCOMES, {}, "say with `success`"),
        (bj.TwoProportions, OUTCOMES, {"success": "ill", "value": "result"}, "has no 'ill'"),
        (bj.Binomial, "k,n\n3,2\n", {"trials": "n"}, "row 2, .* more than the row's trials"),
        (bj.ExponentialMean, "10+\n12\n13\n", {}, r"row 1, .* '10\+' is not a number"),
        (bj.ExponentialMean, CLEAN, {"group": "type"}, "or test each with `by`"),
        (bj.NormalMean, "x\n1\n", {}, "`sigma` is needed"),
        (bj.Correlation, {"x": [1, 2, 3], "y": [0.1, 0.2, 0.3]}, {}, "lie on a straight line"),
    ],
)
def test_each_kind_has_its_refusals(read, model, contents, options, message):
    table = contents if isinstance(contents, str) else pd.DataFrame(contents).to_csv()
    with pytest.raises(ValueError, match=message):
        read(table, model=model, **options)


def test_levels_are_one_batch_and_bad_ones_keep_their_reason():
    good = [LONG.assign(v=LONG.v ** (power / 3), site=f"s{power}") for power in (1, 2, 3)]
    bad = [LONG[:9].assign(site="one arm"), LONG.assign(v=0.1, site="flat")]
    reading = bj.read(bj.TwoSampleT, pd.concat(bad + good), value="v", by="site")
    assert reading.levels == ["s1", "s2", "s3"]
    expected = [stats.ttest_ind(each.v[:9], each.v[9:]).statistic for each in good]
    np.testing.assert_allclose(reading.data.t, expected, rtol=1e-7)
    assert reading.skipped["one arm"] == "'y' has no rows"
    assert "constant" in reading.skipped["flat"]
    np.testing.assert_array_equal(reading.samples("s3")["y"][0], Y)
