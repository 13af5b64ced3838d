"""Each floor of the package imports only from itself and the floors below."""

import ast
import importlib.util
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "bayesjax"
FLOORS = {
    **dict.fromkeys(["_jax_internals", "_forks", "_version", "_wording", "_numerics"], 0),
    "_engine": 1,
    **dict.fromkeys(["_domains", "_hypotheses", "priors"], 2),
    **dict.fromkeys(["_models", "modelling"], 3),
    "_inference": 4,
    "_design": 5,
    "_analysis": 6,
    **dict.fromkeys(["_tables", "_reports", "plot"], 7),
    **dict.fromkeys(["_cli", "__main__"], 8),
}
TOP = 8  # the package's own public names
MODULES = sorted(
    path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"
)


def imported(module):
    """The dotted names within the package that a file imports, anywhere in it."""
    package = ".".join(("bayesjax", *module.parent.parts))
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{source}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1:] for name in names if name.split(".")[0] == "bayesjax")


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_point_downwards(module):
    own = FLOORS[module.with_suffix("").parts[0]]
    above = [name for name in imported(module) if (FLOORS.get(name[0], TOP) if name else TOP) > own]
    assert not above


@pytest.mark.parametrize(
    "module", [m for m in MODULES if m.parts[0] in ("_inference", "_design")], ids=str
)
def test_verbs_know_no_one_model(module):
    sources = {name[1] for name in imported(module) if name[0] == "_models"}
    assert sources <= {"protocol", "studies"}


def test_every_unstable_part_of_jax_is_used_in_one_file():
    unstable = re.compile(r"\bjax\.(_src|core|extend|experimental|interpreters)\b")
    users = [m.name for m in MODULES if unstable.search((PACKAGE / m).read_text(encoding="utf-8"))]
    assert users == ["_jax_internals.py"]
