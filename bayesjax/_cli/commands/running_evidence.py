"""`bayesjax sequential MODEL FILE`: the evidence after each row, and the bounds that stop it."""

import dataclasses
import math
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from ... import plot as pictures
from ..._analysis.findings.ambiguities import require_order
from ..._analysis.findings.assumptions import assumptions_in_words
from ..._analysis.findings.inputs import Input
from ..._analysis.findings.questions import Question
from ..._design.rules import Rule
from ..._design.sequential.boundaries import boundaries
from ..._design.sequential.running_evidence import RunningEvidence, evidence_at_looks
from ..._engine.precision import apply
from ..._models.protocol import Model
from ..._reports.blocks import Table
from ..._reports.questions import preamble
from ..._wording import kebab
from ..arguments.subcommands import stated
from ..outputs import CommandReport

if TYPE_CHECKING:
    from ..._tables.reading import Reading

_TABLE_ROWS = 12


@dataclasses.dataclass(frozen=True)
class Stopping:
    rule: Rule
    lower: float | None
    #: When a study stops for each side, in words.
    bounds: dict[str, str | None]

    @classmethod
    def of(cls, rule: Rule, lower: float | None) -> Self:
        bottom = boundaries(rule, lower)[1]
        threshold = float(f"{apply(rule.threshold_at, bottom):.4g}")
        opposite = rule.describe(threshold, opposite=True) if math.isfinite(bottom) else None
        return cls(rule, lower, {"alternative": rule.labels[0], "null": opposite})

    def __str__(self) -> str:
        return ", and ".join(f"for the {side} at {x}" for side, x in stated(self.bounds).items())


def some_rows(count: int) -> np.ndarray:
    """As many looks as make a short table."""
    return np.unique(np.linspace(0, count - 1, _TABLE_ROWS).round().astype(int))


def running_report(
    question: Question, stopping: Stopping, given: Input, looks: np.ndarray | None
) -> CommandReport:
    require_order(question, given)
    result, counts, designs = _running(stopping, given, looks)
    crossing = {"first_crossing": result.first_crossing, "favours": result.favours}
    running = result.to_dict() | {"score_name": result.score_name, "counts": counts} | crossing
    running |= {"design": designs} if any(designs) else {}
    words = question.in_words(given.data, given.meaning())
    body = {"bounds": stopping.bounds, "running_evidence": running, "notes": given.notes}
    outcome = {"n": f"counts the {counts}", "Stop": str(stopping), "Result": str(result)}
    return CommandReport(
        "The evidence as observations arrive",
        [[*preamble(question, given), *outcome.items()], _of_looks(stopping.rule, result, designs)],
        {"model": kebab(question.model.__name__)} | words | body,
        result.to_dict(),
        [lambda ax: pictures.running_evidence(result, ax=ax).set_xlabel(f"{counts} so far")],
        cast(list[Path], given.options["files"]),
    )


def _running(
    stopping: Stopping, given: Input, looks: np.ndarray | None
) -> tuple[RunningEvidence, str, list[str | None]]:
    """The evidence after each row, what its n counts, and a life test's design at each look."""
    model, reading = type(given.data), cast("Reading", given.reading)
    columns, counts = reading.columns, "rows"
    arrivals = [np.flatnonzero(reading.origins == group) for group in range(len(reading.rows))]
    if given.paired:
        counts = "pairs, in the order of their labels" if "pair" in columns else "pairs"
    elif len(arrivals) > 1 and "group" not in columns:
        # Columns or files side by side advance together.
        arrivals, counts = [np.arange(len(each)) for each in arrivals], "rows of each group"
    if "frequency" in columns:
        counts += ", each as often as its frequency"
    designs: dict[int, str | None] = {}

    def summary(n: int) -> Model:
        data = given.as_stated(reading.from_rows([each < n for each in arrivals]))
        designs[n] = assumptions_in_words(data).get("design")
        return data

    longest = max(int(each[-1]) for each in arrivals) + 1
    result = evidence_at_looks(model, stopping.rule, summary, longest, looks, stopping.lower)
    return result, counts, [designs.get(n) for n in result.looks]


def _of_looks(rule: Rule, result: RunningEvidence, designs: list[str | None]) -> Table:
    crossed = np.asarray(result.looks == result.first_crossing)
    rows = np.union1d(some_rows(len(crossed)), np.flatnonzero(crossed))
    columns = {"n": result.looks[rows].tolist(), result.score_name: result.score[rows].tolist()}
    columns[rule.statistic] = apply(rule.threshold_at, result.score[rows])
    marks = ["first crossing" * each for each in crossed[rows].tolist()]
    if len(set(designs) - {None}) > 1:
        columns["design"] = [designs[row] for row in rows]
    return Table(columns | {"": marks}, ["design", ""])
