"""What every verb shares: parsing, output, errors and the caches."""

import csv
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

import bayesjax as bj
from bayesjax._cli import cache, kernel_files
from bayesjax._cli.arguments import parsing
from bayesjax._reports import blocks, files, sheets
from bayesjax._reports.text import as_text


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_help_does_not_import_jax(tmp_path):
    code = (
        "import sys, atexit; sys.argv = ['bayesjax', '--help'];"
        "atexit.register(lambda: print({'jax', 'pandas', 'numpy'} & set(sys.modules)));"
        "from bayesjax._cli import main; main()"
    )
    done = python(code, XDG_CACHE_HOME=str(tmp_path))
    assert done.returncode == 0
    assert "simulate" in done.stdout
    assert done.stdout.endswith("set()\n")


def test_hypotheses():
    assert parsing.parse_hypothesis("--null", "−0.5") == -0.5
    assert vars(parsing.parse_hypothesis("--null", "-1:2e3")) == {"low": -1, "high": 2000}
    assert vars(parsing.parse_hypothesis("--null", ":2")) == {"low": -math.inf, "high": 2}
    assert parsing.parse_alternative("Greater") == "greater"
    for text in ("1,2", "1:2:3", "2:1", "one"):
        with pytest.raises(ValueError, match="--null must"):
            parsing.parse_hypothesis("--null", text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cauchy(-1, .5)", "Cauchy(-1, 0.5)"),
        ("Beta-Prime(1, 2, scale=3)", "BetaPrime(1, 2, 3)"),
        ("student_t(df=3, loc=0, scale=1)", "StudentT(3, 0, 1)"),
        ("discrete([1, 2], [3, 1])", "Discrete(2 values)"),
        ("discrete(5:14)", "Discrete(10 values)"),
    ],
)
def test_priors(text, shown):
    assert str(parsing.parse_prior(text)) == shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("laplace(0, 1)", "one of beta, beta-prime"),
        ("normal", r"normal\(loc, scale\)"),
        ("normal(0)", r"normal\(loc, scale\)"),
        ("normal(0, [1, 2])", "with numbers"),
        ("normal(0, abs(-1))", "with numbers"),
        ("normal(0, -1)", "scale must be"),
        ("discrete(1:9999999999)", "100,000 values"),
    ],
)
def test_bad_priors(text, message):
    with pytest.raises(ValueError, match=message):
        parsing.parse_prior(text)


def test_json_is_strict():
    value = {"a": [math.inf, np.nan], "b": np.array([1.5, -np.inf]), "c": np.True_}
    assert sheets.as_json(value) == '{"a":[null,null],"b":[1.5,null],"c":true}'


def test_labels_stay_text(tmp_path):
    labels = ["=1+1", "@x", "-2+3", " +1", "-20", "a,b", "[red]x", "\x1b[2Jx"]
    sheets.write_csv(tmp_path / "out.csv", {"level": labels, "x": [-1.5] * 8})
    rows = list(csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert [row[0] for row in rows[1:7]] == ["'=1+1", "'@x", "'-2+3", "' +1", "-20", "a,b"]
    assert rows[1][1] == "-1.5"
    printed = as_text([blocks.Table({"level": labels})])
    assert "[red]x" in printed
    assert "\x1b" not in printed


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ValueError, match="shorter"), files.whole_file(path) as draft:
        sheets.write_csv(draft, {"a": [1, 2], "b": [1]})
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_cache_is_used_only_if_private(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    assert cache.use_private_cache().parent == tmp_path / "bayesjax"
    assert (tmp_path / "bayesjax").stat().st_mode & 0o777 == 0o700
    (tmp_path / "bayesjax").chmod(0o777)
    assert cache.use_private_cache() is None


def test_a_stored_kernel_is_made_again_only_if_it_is_damaged(tmp_path):
    made = []

    def fetch(key):
        return kernel_files.KernelFiles(tmp_path).fetch(
            key, lambda: made.append(key) or bytes([key] * 9)
        )

    assert fetch(2) == fetch(2) == bytes([2] * 9)
    assert fetch(3) == bytes([3] * 9)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-5])
    assert fetch(2) == fetch(2) == bytes([2] * 9)
    assert made == [2, 3, 2]


def test_the_program_reads_standard_input_and_reuses_its_cache(tmp_path):
    command = [sys.executable, "-m", "bayesjax", "test", "normal-mean", "-"]
    command += ["--sigma", "2", "--null", "0", "--json"]
    settings = {"input": "x\n1\n2\n3\n6\n", "capture_output": True, "text": True, "check": True}
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    first = subprocess.run(command, env=environment, **settings)
    stored = set((tmp_path / "bayesjax" / "kernels").iterdir())
    second = subprocess.run(command, env=environment, **settings)
    assert first.stdout == second.stdout
    assert first.stderr == second.stderr == ""
    assert stored
    assert stored == set((tmp_path / "bayesjax" / "kernels").iterdir())
    # For a normal mean d = (1 + z²)/2, and here z = 3.
    assert json.loads(second.stdout)["brc"]["statistic"] == pytest.approx(5, rel=1e-9)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        bj.plot.kaplan_meier([1, 2, 3])
