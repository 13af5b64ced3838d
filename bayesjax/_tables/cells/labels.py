"""Columns of labels: groups, levels and pairs, and the two-valued columns of events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._wording import listed, option_name, quoted
from ..choices import as_list
from . import text
from .columns import Column


class Labels(NamedTuple):
    """Each row's place among the sorted `names`, or −1 where it is missing."""

    codes: np.ndarray
    names: list[str]


def read_labels(
    columns: Sequence[Column], match_case: bool, notes: list[str], meant: Sequence[str] = ()
) -> Labels:
    """The labels of columns laid end to end. One that is `meant`, such as NA, is not missing."""
    for column in columns:
        column.refuse_errors(*column.coded)
    spellings = pa.concat_arrays([column.coded[1] for column in columns])
    present = ~text.among(spellings, [word for word in text.MISSING if word not in meant])
    spellings = spellings.filter(present)
    merged = pc.dictionary_encode(spellings if match_case else pc.utf8_lower(spellings))
    label_of = merged.indices.to_numpy()
    names = spellings.take(np.unique(label_of, return_index=True)[1])
    if variants := spellings.filter(pc.not_equal(spellings, names.take(label_of))).to_pylist():
        notes.append(
            f"In column {quoted(columns[0].name)}, labels that differ only in letter case"
            f" ({listed(variants, 3)}) were joined; {option_name('match_case')} keeps them apart."
        )
    by_code = [label for column in columns for label in column.value_labels.values()]
    order = pc.sort_indices(pc.index_in(names, pa.array(by_code))).to_numpy() if by_code else None
    order = _sorting(merged.dictionary) if order is None else order
    places = np.full(len(present), -1, np.min_scalar_type(-1 - len(order)))
    places[present] = np.argsort(order)[label_of]
    each = np.split(places, np.cumsum([len(column.coded[1]) for column in columns])[:-1])
    codes = [own[column.coded[0]] for own, column in zip(each, columns, strict=True)]
    return Labels(joined(codes), names.take(order).to_pylist())


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _sorting(labels: pa.Array) -> np.ndarray:
    """Numbers sort as numbers, so that 9 comes before 10."""
    if pc.all(pc.match_substring_regex(labels, r"^-?\d+([.,]\d+)?$")).as_py():
        labels = pc.replace_substring(labels, ",", ".").cast(pa.float64())
    return pc.sort_indices(labels).to_numpy()


def place_of(label: str, names: Sequence[str], match_case: bool) -> int | None:
    spell = text.spellings if match_case else text.keys
    known, wanted = spell(names), spell([label])[0]
    return known.index(wanted) if wanted in known else None


def read_flags(
    column: Column, positive: object, option: str, meaning: str, notes: list[str]
) -> np.ndarray:
    """1 where the cell says `meaning`, 0 where it does not, and NaN where it is missing."""
    codes, distinct = column.coded
    column.refuse_errors(codes, distinct)
    missing = text.among(distinct, text.MISSING)
    if positive is None and column.coded_as_flags:
        one = column.value_labels.get("1")
        yes = text.among(distinct, text.keys([one] if one else []))
        missing = text.among(distinct, [""])
        notes += [f"In column {quoted(column.name)}, {quoted(one)} is coded 1."] if one else []
    elif positive is None:
        found = listed(pc.unique(distinct.filter(~missing)).to_pylist(), 8)
        yes = text.among(distinct, text.TRUE)
        # Alone, F and T could as well be "failed" and "truncated".
        letters = set(text.keys(distinct[:50].to_pylist())) & {"f", "t"}
        no = text.among(distinct, [word for word in text.FALSE if {word} != letters])
        column.refuse_labels(
            ~(yes | no | missing),
            f"is not 0/1, true/false or yes/no. The column holds {found};"
            f" say with {option} which of them means {meaning}",
        )
    else:
        whole = text.among(distinct, text.keys([str(positive)]))
        wanted = text.keys([column.label_of(each) for each in as_list(positive)])
        yes = whole if whole.any() else text.among(distinct, wanted)
        missing = missing & ~yes
        others = pc.unique(pc.utf8_lower(distinct.filter(~(yes | missing)))).to_pylist()
        if len(others) > 1:
            notes.append(
                f"In column {quoted(column.name)}, {listed(others, 8)} were all read as"
                f" not {meaning}."
            )
    return np.where(missing, np.nan, yes)[codes]


def describe_events(column: Column, failed: np.ndarray) -> str:
    """Which of the column's values were taken for failures, given its flags."""
    codes, distinct = column.coded
    flags = np.empty(len(distinct))
    flags[codes] = failed
    yes, no = (listed(pc.unique(distinct.filter(flags == x)).to_pylist(), 8) for x in (1, 0))
    return (
        f"In column {quoted(column.name)}, {yes or 'no value'} was taken for a failure, and"
        f" {no or 'none'} for a censored time."
    )


def require_labels(columns: Sequence[Column], labels: object, option: str) -> None:
    """A value that is nowhere in the data is a slip, and would count nothing as an event."""
    if labels is None:
        return
    distinct = pc.unique(pa.concat_arrays([column.coded[1] for column in columns]))
    if text.among(distinct, text.keys([str(labels)])).any():
        return
    for label in as_list(labels):
        if not text.among(distinct, text.keys([each.label_of(label) for each in columns])).any():
            raise ValueError(
                f"{option}: column {quoted(columns[0].name)} has no {quoted(label)}."
                f" It holds {listed(distinct.to_pylist(), 8)}"
            )
