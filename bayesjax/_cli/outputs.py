"""Print a command's report, and write the files that were asked for."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._reports.blocks import Block, Columns
from .._reports.figures import Panel
from .._reports.report import Report, whole_text
from .._reports.sheets import as_json
from .printing import typed_command


@dataclasses.dataclass(frozen=True, repr=False)
class CommandReport(Report):
    """A report whose parts are all at hand."""

    title: str
    blocks: list[Block]
    record: dict[str, Any]
    columns: Columns
    panels: Sequence[Panel] = ()
    files: Sequence[Path] = ()
    _command: str | None = dataclasses.field(default_factory=typed_command.get)

    def _title(self) -> str:
        return self.title

    def _blocks(self) -> list[Block]:
        return self.blocks

    def _record(self) -> dict[str, Any]:
        return self.record

    def _columns(self) -> Columns:
        return self.columns

    def _panels(self) -> list[Panel]:
        return list(self.panels)

    def _sources(self) -> list[Path]:
        return list(self.files)


def emit(report: Report, json: bool, output: Path | None, plot: Path | None = None) -> None:
    try:
        # The report comes first, since its pictures can take longer than it did.
        print(as_json(report.to_dict()) if json else whole_text(report), flush=True)
    finally:  # A reader that stops early, as `head` does, must not lose the files.
        for path in filter(None, (plot, output)):
            report.save(path)
