"""A batch of results as text: its rows if they are few, and otherwise a tally."""

from collections.abc import Iterable, Mapping

import numpy as np

_SIDES = {"alternative": "for the alternative", "null": "for the null"}


def table(labels: Iterable[object], columns: Mapping[str, np.ndarray]) -> list[str]:
    """A line of headings, and a line for each row."""
    cells = [["", *map(_cell, labels)]]
    cells += [[name, *map(_cell, values.ravel().tolist())] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    return [
        "  ".join([label.ljust(widths[0]), *map(str.rjust, row, widths[1:])])
        for label, *row in zip(*cells, strict=True)
    ]


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e10 else f"{value:.4g}"
    # A label may hold line breaks, or codes that a terminal would act on.
    return text if (text := str(value)).isprintable() else repr(text)


def tally(columns: Mapping[str, np.ndarray]) -> list[str]:
    """A line for each column. Evidence that can favour either side has a line for each."""
    parts: dict[str, np.ndarray] = {}
    for name, values in columns.items():
        if name == "evidence" and "favours" in columns:
            parts |= {f"{name} {x}": values[columns["favours"] == k] for k, x in _SIDES.items()}
        else:
            parts[name] = values
    return [f"  {name}: {_summary(values)}" for name, values in parts.items() if values.size]


def _summary(values: np.ndarray) -> str:
    if values.dtype.kind in "bUO":
        labels, counts = np.unique(values.astype(str), return_counts=True)
        return ", ".join(f"{label} {count:,}" for label, count in zip(labels, counts, strict=True))
    known = values[~np.isnan(values)]
    if not known.size:
        return "NaN"
    low, middle, high = np.quantile(known, [0, 0.5, 1], method="nearest")
    missing = f", NaN {values.size - known.size:,}" if known.size < values.size else ""
    spread = f"{low:.4g}" if low == high else f"median {middle:.4g}, from {low:.4g} to {high:.4g}"
    return spread + missing
