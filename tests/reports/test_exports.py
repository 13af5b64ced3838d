"""The files that reports write."""

import base64
import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from scipy import stats

import bayesjax as bj
from tests.cli.command_line import as_json, run

pytestmark = pytest.mark.xdist_group("command line")

MARKUP, FORMULA = "<script>alert(1)</script>{{7*7}}$x^$", '=HYPERLINK("a")'
SAMPLES = {MARKUP: [1, 2, 3, 4, 5], FORMULA: [2, 3, 4, 5, 7]}
P_VALUE = stats.ttest_ind(*SAMPLES.values()).pvalue


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(x, name) for name, values in SAMPLES.items() for x in values]
    pd.DataFrame(rows, columns=["<b>y\x1b", "arm"]).to_csv("data.csv", index=False)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def analysis():
    return bj.analyse(bj.read(bj.TwoSampleT, "data.csv"))


def test_a_page_is_whole_and_keeps_labels_as_text():
    run("test two-sample-t data.csv --level 0.9 --output report.html")
    page = Page(Path("report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b", "link"}
    assert "\x1b" not in page.text
    for part in (MARKUP, FORMULA, f"bayesjax {bj.__version__}", "90% confidence interval"):
        assert part in page.text
    assert "bayesjax test two-sample-t data.csv --level 0.9 --output report.html" in page.text
    assert len(page.links) == 4
    for link in page.links:
        picture = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"))
        assert not [x for x in ElementTree.fromstring(picture).iter() if x.tag.endswith("script")]


def test_a_notebook_shows_labels_as_text():
    page = Page(analysis()._repr_html_())
    assert "script" not in page.tags
    assert MARKUP in page.text


def test_a_workbook_holds_no_formula_and_says_how_to_repeat_it():
    analysis().save("report.xlsx")
    book = openpyxl.load_workbook("report.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == FORMULA} == {"s"}
    assert "f" not in {cell.data_type for cell in cells}
    assert dict(zip(*book["Results"].values, strict=True))["p_value"] == pytest.approx(P_VALUE)
    (call,) = (cell.value for cell in cells if "bj.analyse" in str(cell.value))
    assert eval(call.splitlines()[-1]).p_value == pytest.approx(P_VALUE)


def test_a_call_keeps_an_outcome_of_false_and_tells_frames_apart():
    frames = {"frame1": {"up": [True] * 9 + [False]}, "frame2": {"up": [True, False] * 5}}
    found = bj.analyse(bj.read(bj.TwoProportions, *frames.values(), success=False))
    assert found.conclusion.startswith("The rate of 'False' is 40 points higher")
    found.save("report.xlsx")
    *_, call = (row[0] for row in openpyxl.load_workbook("report.xlsx")["Report"].values if row[0])
    rates = eval(call.splitlines()[-1], {"bj": bj, **frames}).rates
    assert (rates.rate1, rates.rate2) == (0.1, 0.5)


def test_a_follow_ups_command_has_only_options_that_its_model_offers():
    Path("uneven.csv").write_text("a,b\n1,5\n9,6\n4,5\n16,7\n12,6\n")
    (remedy,) = as_json("test two-sample-t uneven.csv --value a,b --full")["remedies"]
    assert as_json(remedy["command"].removeprefix("bayesjax"))["p_value"] == remedy["p_value"]


def test_each_extension_gets_its_format():
    found = analysis()
    for name in ("a.json", "a.CSV", "a.tsv", "a.txt", "a"):
        found.save(name)
    stored = json.loads(Path("a.json").read_text())
    assert stored == as_json("test two-sample-t data.csv")
    for name, delimiter in (("a.CSV", ","), ("a", ","), ("a.tsv", "\t")):
        lines = Path(name).read_text(encoding="utf-8").splitlines()
        (row,) = csv.DictReader(lines, delimiter=delimiter)
        assert (float(row["p_value"]), row["groups.2.name"]) == (stored["p_value"], f"'{FORMULA}")
    assert Path("a.txt").read_text(encoding="utf-8") == f"{found}\n"
    with pytest.raises(ValueError, match="must end in one of"):
        found.save("a.docx")
    with pytest.raises(ValueError, match="would overwrite the data"):
        found.save("data.csv")


def test_a_design_prints_shows_and_exports():
    found = bj.design(bj.NormalMean, bj.PValueRule(0), truth=0.5, sigma=1)
    power = stats.norm.cdf([0.5 * 32**0.5 - 1.959964, -0.5 * 32**0.5 - 1.959964]).sum()
    assert (found.n, found.to_frame().power[0]) == (32, pytest.approx(power))
    assert found.to_dict() == as_json("design normal-mean --null 0 --rule p --truth 0.5 --sigma 1")
    assert re.match(r"Size +32 ", str(found))
    assert "Type I error" in found._repr_html_()
    found.save("plan.html")
    page = Page(Path("plan.html").read_text(encoding="utf-8"))
    assert len(page.links) == 2
    assert eval(page.text.strip().splitlines()[-1]).n == 32


def test_every_command_writes_what_the_extension_says():
    run("sensitivity normal-mean --mean 1 --n 4 --sigma 2 --null 0 --output a.json")
    assert "bayes_factor_sensitivity" in json.loads(Path("a.json").read_text())
    run("simulate normal-mean --n 4 --sigma 2 --null 0 --draws 1000 --output a.html")
    assert "table" in Page(Path("a.html").read_text(encoding="utf-8")).tags
