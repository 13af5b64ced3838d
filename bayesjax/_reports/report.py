"""What every report can do: print, show in a notebook, and export."""

import errno
import importlib.util
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._version import __version__
from .._wording import in_python, spelt_for
from .blocks import Block, Code, Columns, Fields, Heading, Table
from .figures import PLOT_FORMATS, Panel, draw, figure
from .files import refuse_overwriting, whole_file
from .sheets import as_json, flattened, write_csv, write_workbook
from .text import as_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMATS = (".csv", ".tsv", ".json", ".xlsx", ".html", ".htm", ".txt")
# The longest table on a screen in Python, and in a document. The data files have every row.
_ROWS_ON_SCREEN, _ROWS_IN_DOCUMENT = 40, 5000


def check_format(path: Path, formats: tuple[str, ...] = FORMATS) -> Path:
    """A name with no extension, such as /dev/stdout, gets CSV."""
    if path.suffix and path.suffix.lower() not in formats:
        raise ValueError(f"{path} must end in one of {', '.join(formats)}")
    if path.is_dir() or not path.parent.is_dir():
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(path))
    return path


class Report:
    """A subclass gives its parts, in the methods whose names start with an underscore."""

    #: The command that was typed, if the report comes from one.
    _command: str | None = None

    def _title(self) -> str:
        raise NotImplementedError

    def _blocks(self) -> list[Block]:
        """The first is the main finding."""
        raise NotImplementedError

    def _record(self) -> dict[str, Any]:
        raise NotImplementedError

    def _columns(self) -> Columns:
        return flattened([self._record()])

    def _index(self) -> "pd.Index | None":
        return None

    def _panels(self) -> list[Panel]:
        return []

    def _sources(self) -> list[Path]:
        return []

    def _call(self) -> str:
        """The Python that repeats it."""
        raise NotImplementedError

    def _spelling(self) -> AbstractContextManager[None]:
        return spelt_for(python=self._command is None)

    def to_dict(self) -> dict[str, Any]:
        """All the figures, under the names that the command's `--json` prints.

        Returns:
            Numbers and text in dictionaries and lists.

        >>> import bayesjax as bj
        >>> bj.analyse(bj.Binomial(successes=19, trials=20), null=0.5).to_dict()["brc"]["reject"]
        True
        """
        with self._spelling():
            return self._record()

    def to_frame(self) -> "pd.DataFrame":
        """A row for each data set, with the columns of the CSV file, such as `bayes_factor.bf10`.

        Returns:
            The data frame. Its index holds the levels, or the labels of a batch.

        >>> import bayesjax as bj
        >>> frame = bj.analyse(bj.Binomial(successes=[11, 19], trials=20), null=0.5).to_frame()
        >>> frame["brc.reject"].tolist()
        [False, True]
        """
        import pandas as pd

        with self._spelling():
            return pd.DataFrame(self._columns(), self._index())

    def figure(self) -> "Figure":
        """The report's pictures. They need matplotlib.

        Returns:
            A figure, which a notebook shows.

        >>> import bayesjax as bj
        >>> len(bj.analyse(bj.NormalMean(mean=2, n=1, sigma=1)).figure().axes)
        2
        """
        with self._spelling():
            return figure(self._panels())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what the extension says, whole or not at all.

        Args:
            path: .html is one page with the plots, the inputs, the version and the call. .csv, .tsv
                and .json have the figures, .xlsx those and the report, and .txt the report.
                .png, .svg and .pdf have the pictures.

        Returns:
            Nothing.

        >>> import bayesjax as bj, pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     bj.analyse(bj.Binomial(successes=19, trials=20), 0.5).save(f"{folder}/coin.json")
        """
        target = check_format(Path(path), FORMATS + PLOT_FORMATS)
        kind = target.suffix.lower()
        with self._spelling():
            refuse_overwriting(self._sources(), save=target)
            if kind in PLOT_FORMATS:
                draw(target, self._panels())
            else:
                with whole_file(target) as draft:
                    self._write(draft, kind)

    def _write(self, path: Path, kind: str) -> None:
        if kind in ("", ".csv", ".tsv"):
            write_csv(path, self._columns(), "\t" if kind == ".tsv" else ",")
        elif kind == ".xlsx":
            blocks = [*self._shortened(_ROWS_IN_DOCUMENT), *self._origin()]
            write_workbook(path, self._columns(), blocks)
        elif kind == ".json":
            path.write_text(as_json(self._record()) + "\n", encoding="utf-8")
        else:
            text = whole_text(self) if kind == ".txt" else self._page()
            path.write_text(text + "\n", encoding="utf-8")

    def _page(self) -> str:
        from .page import as_page

        blocks, panels = self._shortened(_ROWS_IN_DOCUMENT), []
        if importlib.util.find_spec("matplotlib"):
            panels = self._panels()
        else:
            blocks.insert(1, "This page has no plots, since matplotlib was not installed.")
        return as_page(self._title(), blocks, panels, self._origin())

    def _origin(self) -> list[Block]:
        made: Fields = [("Data", str(path)) for path in self._sources()]
        made.append(("Made with", f"bayesjax {__version__}"))
        call = f"import bayesjax as bj\n\n{self._call()}" if in_python.get() else self._command
        return [Heading("To repeat this"), made, Code(str(call))]

    def _shortened(self, most: int) -> list[Block]:
        return [x.cut_to(most) if isinstance(x, Table) else x for x in self._blocks()]

    def __repr__(self) -> str:
        with self._spelling():
            return as_text(self._shortened(_ROWS_ON_SCREEN))

    def _repr_html_(self) -> str:
        from .page import as_fragment

        with self._spelling():
            return as_fragment(self._shortened(_ROWS_ON_SCREEN))


def whole_text(report: Report) -> str:
    """As it prints, but with every row of its tables."""
    with report._spelling():
        return as_text(report._blocks())
