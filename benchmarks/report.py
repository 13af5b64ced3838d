"""Timings as Markdown, with a verdict on each target."""

import importlib.metadata
import os
from pathlib import Path

import bayesjax
from benchmarks.harness import CONTEXT, EXPERT, LIMIT, own_timing

_METHOD = """
Times are the best of a few calls, for one data set unless a row says otherwise. A ratio is the
peer's time over that of bayesjax. bayesjax is timed through its public call, with building the
model and checking its input. Peers check nothing. Warm times leave out compiling and fitting
tables, for every entrant. An expert's code comes from the definitions, with the fewest nodes that
pass the check, and the fastest version is shown. The limit is Numba given the algorithm of
bayesjax. The two cold times are for a whole call: the first in a process that has imported JAX,
and one with a new sample size in a warm process."""


def preamble(scale):
    names = ("jax", "numpy", "scipy", "numba")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    settings = [f"{k}={v}" for k, v in os.environ.items() if k.startswith(("XLA_", "JAX_"))]
    where = f"bayesjax {bayesjax.__version__} in {Path(bayesjax.__file__).parent}"
    return "; ".join([where, versions, f"scale {scale}", *settings]) + ".\n" + _METHOD


def _number(x):
    return f"{float(f'{x:.3g}'):,.10g}"


def _duration(seconds):
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((each for each in units if seconds >= each[0]), (1e-9, "ns"))
    return f"{_number(seconds / size)} {unit}"


def _accurate(found):
    """The peers that met the tolerance, fastest first."""
    return sorted((p for p in found["peers"] if p["error"] <= 1), key=lambda p: p["seconds"])


def verdicts(found, targets):
    times = {"µs": 1e-6}
    for peer in reversed(_accurate(found)):
        times[peer["column"]] = times[peer["label"]] = peer["seconds"]
    texts = []
    for target in targets:
        other = own_timing(target.case)["seconds"] if target.case else times.get(target.of)
        if other is None:
            continue
        share = found["seconds"] / other
        if target.of == "µs":
            wanted, measured = f"at most {target.most:g} µs", _number(share)
        elif target.most < 1:
            wanted, measured = f"{1 / target.most:g}× as fast as {target.of}", _number(1 / share)
        else:
            wanted, measured = f"at most {target.most:g} × {target.of}", _number(share)
        texts.append(f"{wanted}: {measured}, {'met' if share <= target.most else '**missed**'}")
    return texts


def inaccuracies(name, found):
    errors = [("bayesjax", found["error"])] + [(p["given"], p["error"]) for p in found["peers"]]
    return [f"{name}: {who} is off by {e:.3g} tolerances" for who, e in errors if not e <= 1]


def _cells(name, found, earlier):
    def peers(column, most=None):
        return "; ".join(
            f"{_number(p['seconds'] / found['seconds'])}× ({_duration(p['seconds'])}, {p['given']})"
            for p in [p for p in _accurate(found) if p["column"] == column][:most]
        )

    def change(key):
        return f"{_number(earlier[key] / found[key])}× ({_duration(earlier[key])})"

    warm = _duration(found["seconds"]) + ("" if found["error"] <= 1 else ", **inaccurate**")
    return {
        "Work": name,
        "bayesjax": "; ".join(filter(None, [warm, found["remark"]])),
        "First call": _duration(found["first"]) if "first" in found else "",
        "New size": _duration(found["refit"]) if "refit" in found else "",
        "Expert": peers(EXPERT, 1),
        "Limit": peers(LIMIT, 1),
        "Context": peers(CONTEXT),
        "Target": "; ".join(found["targets"]),
        "Earlier run": change("seconds") if earlier else "",
        "Its first call": change("first") if "first" in earlier and "first" in found else "",
    }


def table(description, results, earlier):
    rows = [_cells(name, found, (earlier or {}).get(name, {})) for name, found in results.items()]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    lines = [headings, ["---"] * len(headings), *([row[h] for h in headings] for row in rows)]
    title, _, text = description.partition("\n")
    head = f"\n## {title.rstrip('.')}\n{text}\n"
    return head + "\n".join(f"| {' | '.join(line)} |" for line in lines)
