"""Options that several verbs share. `parsing` turns their text into hypotheses and priors."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .output import check_plot_file, check_writable

HYPOTHESES = "Hypotheses"
OUTPUT = "Output"

Null = Annotated[
    str | None,
    Option(
        metavar="VALUE|LOW:HIGH",
        help="The null: a value or an interval. By default, no difference.",
        rich_help_panel=HYPOTHESES,
    ),
]
Alternative = Annotated[
    str | None,
    Option(
        metavar="SIDE|VALUE|LOW:HIGH",
        help="greater, less, a value or an interval. By default, all but the null.",
        rich_help_panel=HYPOTHESES,
    ),
]
PriorText = Annotated[
    str | None,
    Option(
        "--prior",
        metavar="PRIOR",
        help="Such as 'cauchy(0, 0.707)' or 'gamma(shape=2, rate=1)'. By default, the model's.",
        rich_help_panel=HYPOTHESES,
    ),
]
Method = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The Bayes factor: prior, fractional or schwarz.",
        rich_help_panel=HYPOTHESES,
    ),
]
Threshold = Annotated[
    float, Option(help="The null is rejected when d exceeds this.", rich_help_panel=HYPOTHESES)
]
Json = Annotated[bool, Option("--json", help="Print strict JSON.", rich_help_panel=OUTPUT)]
Output = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Also write the results to a CSV file.",
        callback=check_writable,
        rich_help_panel=OUTPUT,
    ),
]
Plot = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Also draw the results, as PNG, SVG or PDF.",
        callback=check_plot_file,
        rich_help_panel=OUTPUT,
    ),
]
