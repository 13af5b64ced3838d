"""The tables of `bayesjax simulate`."""

import dataclasses
import math
from typing import Any

import numpy as np

from ..._design.simulation.rates import Simulation
from ..._numerics.types import Real
from ..._reports.blocks import Block, Fields, Table
from ..._reports.questions import show_truth, truth_as_json
from ...priors import Prior
from ..arguments.lifetimes import data_fields
from ..arguments.planning import DecisionRules
from ..runs import PARTIAL


@dataclasses.dataclass(frozen=True)
class Rates:
    """The arrays have axes for the truth, the sizes and the rules' thresholds."""

    truths: list[float | Prior]
    sizes: dict[str, np.ndarray]
    result: Simulation
    exact: np.ndarray
    notes: list[str]


def as_columns(found: Rates) -> dict[str, list[object]]:
    """One row for each truth, size and threshold."""
    truths = np.array(list(map(truth_as_json, found.truths)))
    columns: dict[str, Real] = {
        "truth": truths[:, None, None],
        **{name: each[:, None] for name, each in found.sizes.items()},
        "rule": np.array(found.result.labels),
        **found.result.to_arrays(),
        "exact": found.exact,
        "partial": found.result.partial,
    }
    shape = found.exact.shape
    return {name: np.broadcast_to(each, shape).ravel().tolist() for name, each in columns.items()}


def as_json(found: Rates) -> dict[str, object]:
    columns, result = as_columns(found), found.result
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if result.together is not None:
        counts = result.disagreements.reshape(len(rows), -1).tolist()
        for row, others in zip(rows, counts, strict=True):
            row["disagreements"] = dict(zip(result.labels, others, strict=True))
    return {"rates": rows, "notes": found.notes}


def as_blocks(
    decision: DecisionRules, preamble: Fields, found: Rates, about: dict[str, Any]
) -> list[Block]:
    model, result = decision.question.model, found.result
    fields = [("Partial", PARTIAL)] * result.partial + preamble
    fields += data_fields(about["settings"], about["time_unit"])
    draws: np.ndarray = np.asarray(result.draws)
    least, most = draws.min(), draws.max()
    count = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    fields.append(("Draws", f"{count} data sets for each truth and size, seed {about['seed']}"))
    notes = list(found.notes)
    if result.undefined.any():
        notes.append("A data set with no statistic is among the draws, and counts as not firing.")
    blocks: list[Block] = [fields + [("Note", note) for note in notes]]
    # Down to the second digit of the largest standard error.
    decimals = max(math.ceil(math.log10(most) / 2) + 2, 3)
    for index, truth in enumerate(found.truths):
        at_null = not isinstance(truth, Prior) and decision.question.null == truth
        errors = " (type I error)" if at_null and "bf01" not in decision.names else ""
        title = f"How often each rule fires when {show_truth(model, truth)}{errors}"
        blocks.append(_table(found, _rates(found, index, decimals), title))
        if result.together is not None:
            counts = np.moveaxis(result.disagreements[index], 1, 0).astype(str)
            lines = dict(zip(result.labels, counts, strict=True))
            blocks.append(_table(found, lines, "Data sets on which two rules disagree"))
    return blocks


def _rates(found: Rates, index: int, decimals: int) -> dict[str, np.ndarray]:
    result = found.result
    lines = {"simulated": result.rate, "std. error": result.stderr}
    if not np.isnan(found.exact).all():
        lines["exact"] = found.exact
    cells = {name: np.char.mod(f"%.{decimals}f", each[index]) for name, each in lines.items()}
    if result.undefined.any():
        cells["no statistic"] = result.undefined[index].astype(str)
    return cells


def _table(found: Rates, lines: dict[str, np.ndarray], title: str) -> Table:
    """For each size, a row for each of `lines`, and a column for each rule and threshold."""
    gap = [""] * (len(lines) - 1)
    sizes = {name: [x for n in each for x in (n, *gap)] for name, each in found.sizes.items()}
    cells = np.stack(list(lines.values()), axis=1).reshape(-1, len(found.result.labels))
    rules = dict(zip(found.result.labels, cells.T.tolist(), strict=True))
    return Table(sizes | {"": list(lines) * len(found.sizes["n"])} | rules, [""], title)
