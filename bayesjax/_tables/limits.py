"""How much input is read. Anything larger is refused as soon as its size is known."""

MOST_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**28
MOST_ROWS = 50_000_000


def within_limit(name: str, size: float, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(
            f"{name} has more than {limit:,} {unit}, which is the limit."
            " Split it, or give its summaries instead"
        )
