"""The data files of SPSS, Stata and SAS. Values that a file declares missing are missing."""

import dataclasses
import io
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from ..cells import text
from ..cells.columns import Column, Table
from ..cells.typed import TypedCells
from ..limits import MOST_BYTES, MOST_ROWS, within_limit
from .frames import from_frame

#: How each kind of file begins, with its program and pyreadstat's function for it.
_KINDS = {
    rb"\$FL[23]": ("SPSS", "read_sav"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"\0{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "read_xport"),
}
#: The display formats of SPSS and SAS for a number of seconds.
_DURATION = re.compile(r"([DM]?TIME|HHMM|MMSS)[\d.]*")


def kind_of(raw: bytes) -> tuple[str, str] | None:
    return next((kind for start, kind in _KINDS.items() if re.match(start, raw)), None)


def from_statistical(raw: bytes, name: str, kind: tuple[str, str], encoding: str | None) -> Table:
    program, function = kind
    try:
        import pyreadstat
    except ImportError:
        raise ValueError(
            f"{name} is a file of {program}, which needs pyreadstat: pip install 'bayesjax[stats]'"
        ) from None

    def read(**options: object) -> tuple[pd.DataFrame, "pyreadstat.metadata_container"]:
        try:
            return getattr(pyreadstat, function)(io.BytesIO(raw), encoding=encoding, **options)
        except Exception as error:  # Damage may surface in ReadStat, in decoding or in dates.
            raise ValueError(f"{name} is not a readable {program} file ({error!s:.100})") from None

    about = read(metadataonly=True)[1]
    within_limit(name, about.number_rows or 0, MOST_ROWS, "rows")
    within_limit(name, (about.number_rows or 0) * about.number_columns, MOST_BYTES // 2, "cells")
    frame = read()[0]
    # pyreadstat would give these as times of day, and lose whole days.
    if timed := [
        k for k, x in about.original_variable_types.items() if _DURATION.fullmatch(x or "")
    ]:
        for title, seconds in read(usecols=timed, disable_datetime_conversion=True)[0].items():
            frame[title] = pd.to_timedelta(seconds, unit="s")
    frame.index = pd.RangeIndex(1, len(frame) + 1)  # as these programs number their rows
    labels = about.variable_value_labels
    columns = [
        _labelled(each, frame[each.name], labels[each.name]) if each.name in labels else each
        for each in from_frame(frame, name).columns
    ]
    return Table(name, columns)


def _labelled(column: Column, values: pd.Series, labels: Mapping[object, str]) -> Column:
    """As text the cells are their labels, and as numbers their codes."""
    places, distinct = pd.factorize(values, sort=True)
    if not any(code in labels for code in distinct):
        return column
    plain = TypedCells.of([*distinct, None])
    codes = text.spellings(plain.text.to_pylist())
    words = text.spellings(
        [labels.get(x) or code for x, code in zip(distinct, codes, strict=False)]
    )
    # The place of a missing value is −1, which picks the last of these.
    cells = plain._replace(text=pa.chunked_array([[*words, ""]])).take(np.mod(places, len(codes)))
    by_code = dict(zip(codes, words, strict=False))
    return dataclasses.replace(column, cells=cells.text, typed=cells, value_labels=by_code)
