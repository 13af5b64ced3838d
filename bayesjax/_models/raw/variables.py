"""What a model declares of raw data that are whole columns of a table, and not groups' samples."""

from typing import NamedTuple


class Variable(NamedTuple):
    """One role that a table's columns have in a model.

    Attributes:
        name: The keyword of `read` that names the column.
        meaning: What it holds, for help texts and messages.
        labels: Whether it holds labels, and not numbers.
        several: Whether it is any number of columns.
    """

    name: str
    meaning: str
    labels: bool = False
    several: bool = False
