"""Options that several verbs share. `parsing` turns their text into hypotheses and priors."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..._reports.figures import PLOT_FORMATS
from ..._reports.report import check_format


def _output_file(path: Path | None) -> Path | None:
    """A file that cannot be written is refused before the work is done, not after."""
    return path and check_format(path)


def _plot_file(path: Path | None) -> Path | None:
    if path is not None:
        if path.suffix.lower() not in PLOT_FORMATS:
            raise ValueError(f"--plot must end in {', '.join(PLOT_FORMATS)}, but is {path}")
        from ...plot._axes import require_matplotlib

        require_matplotlib()
    return path and check_format(path, PLOT_FORMATS)


def _panel(title: str) -> Any:
    """What declares an option, from its placeholder and its help, under this title of --help."""

    def declare(metavar: str | None, text: str, *flags: str, **settings: Any) -> Any:
        return Option(*flags, metavar=metavar, help=text, rich_help_panel=title, **settings)

    return declare


STUDY = "Study"
of_hypotheses, of_study = _panel("Hypotheses"), _panel(STUDY)
of_simulation, of_output = _panel("Simulation"), _panel("Output")

Null = Annotated[
    str | None,
    of_hypotheses(
        "VALUE|LOW:HIGH",
        "The null: a value or an interval. For a comparison, no difference by default.",
    ),
]
Alternative = Annotated[
    str | None,
    of_hypotheses(
        "SIDE|VALUE|LOW:HIGH",
        "greater, less, a value or an interval. By default, all but the null.",
    ),
]
PriorText = Annotated[
    str | None,
    of_hypotheses(
        "PRIOR",
        "Such as 'cauchy(0, 0.707)' or 'gamma(shape=2, rate=1)'. By default, the model's.",
        "--prior",
    ),
]
Threshold = Annotated[float, of_hypotheses("NUMBER", "The null is rejected when d exceeds this.")]
Json = Annotated[bool, of_output(None, "Print strict JSON.", "--json")]
Output = Annotated[
    Path | None,
    of_output(
        "FILE",
        "Also write what the extension says: .html, .xlsx, .csv or .json.",
        callback=_output_file,
    ),
]
Plot = Annotated[
    Path | None,
    of_output("FILE", "Also draw the results, as PNG, SVG or PDF.", callback=_plot_file),
]
