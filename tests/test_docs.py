"""Every example in the README, the manual and examples/ runs, and the API page is complete."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import bayesjax as bj
from bayesjax._cli import app

# Everything runs in this process, and shares its kernels with the tests of the command line.
pytestmark = pytest.mark.xdist_group("command line")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```\n*", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("*.py"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "agg")
    x64 = jax.config.jax_enable_x64
    yield
    jax.config.update("jax_enable_x64", x64)


def run_commands(script):
    """What the `bayesjax` lines print. Lines for other programs are left alone."""
    printed = ""
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("bayesjax "):
            arguments = shlex.split(line, comments=True)[1:]
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert done.exit_code == 0, f"{line}\n{done.output}"
            printed += done.stdout
    return printed


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|sh)", page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_page(page):
    text = page.read_text(encoding="utf-8")
    names, printed, end = {"__name__": "__main__"}, "", None
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "python":
            # With the blank lines, a traceback points into the page.
            lines_above = "\n" * text.count("\n", 0, block.start("body"))
            exec(compile(lines_above + body, str(page), "exec"), names)
        elif printed and language == "text" and block.start() == end:
            assert body.startswith("bayesjax ") or squeezed(body) in squeezed(printed)
        printed, end = run_commands(body) if language == "sh" else "", block.end()


def paper_example(names):
    assert names["criterion"].statistic == pytest.approx(0.594, abs=0.002)
    assert names["factor"].bf10 == pytest.approx(0.280, abs=0.0005)


def paper_tables(names):
    gap, exact = names["largest_gap"], names["exact"]
    assert gap(names["simulated"], exact, names["DRAWS"]) < 4.5
    for counts in names["PAPER_COUNTS"].values():
        assert gap(np.array(counts) / names["PAPER_DRAWS"], exact, names["PAPER_DRAWS"]) < 4.5


def life_test_report(names):
    assert names["analysis"].conclusion.startswith("coated lasts 1.")
    assert "from WeibullRatio" in names["analysis"].conclusion
    assert Path("bearings.html").read_text(encoding="utf-8").count("<img") >= 4


def frame_to_sentences(names):
    stroop = names["study"].dropna().query("task == 'Stroop'")
    test = stats.ttest_ind(*(rows for _, rows in stroop.groupby("condition")["reaction time"]))
    assert f"t({test.df:g}) = {abs(test.statistic):.3g}" in names["analysis"].sentence["Stroop"]


def null_gradient(names):
    assert names["slopes"].shape == (10**6,)
    np.testing.assert_allclose(names["slopes"], names["differences"], atol=1e-6)


def ab_tests(names):
    false = names["found"].effect == 0
    assert len(false) > 2500
    assert abs(false.mean() - 0.05) < 3 * np.sqrt(0.05 * 0.95 / len(false))


_CHECKED = paper_example, paper_tables, life_test_report, frame_to_sentences, null_gradient
CHECKS = {check.__name__: check for check in (*_CHECKED, ab_tests)}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda x: x.name)
def test_example(script, capsys):
    names = runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed
    assert not re.search(r"\bnan\b", printed)
    if script.stem in CHECKS:
        CHECKS[script.stem](names)


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = runpy.run_path(str(ROOT / "docs" / "api_page.py"))["listed_names"](page)
    assert sorted(listed) == sorted([*bj.__all__, *(f"plot.{name}" for name in bj.plot.__all__)])


@pytest.mark.parametrize("module", [bj, bj.priors, bj.plot, bj.modelling], ids=lambda x: x.__name__)
def test_every_public_name_has_a_docstring(module):
    def documented(name):
        # A dataclass with no docstring is given its signature as one.
        text = getattr(module, name).__doc__
        return text and not text.startswith(f"{name}(")

    constants = {name for name in module.__all__ if name.isupper()}
    assert [name for name in module.__all__ if not (name in constants or documented(name))] == []
