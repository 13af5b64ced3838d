"""Stop to ask, or say what is assumed, where a wrong answer would look right."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from ..._wording import listed, model_name, option_name, quoted
from ..cells import text
from ..cells.columns import Column, Table
from ..choices import Choices
from ..forms import Form

_CENSORING = re.compile(
    r".*(stat(us|e)|event|cens|cnsr|fail|dead|death|died|alive|surviv|suspen|observed|outcome).*"
    r"|.*relapse.*|delta|[cde]|result|f ?(/|or) ?[sc]"
)
_FATES = re.compile(r"(right.)?censored|fail(ed|ure)?|dead|death|died|alive|suspen.*|running")
_FAILED = re.compile(r"fail(ed|ure)?|dead|death|died|deceased|event|relapsed?")
#: Failed, against suspended or censored.
_INITIALS = ({"f", "s"}, {"f", "c"})
#: In a column so named, "yes" may not mean a failure. CNSR is the name in clinical-trial files.
_INVERTED = re.compile(
    r"(?<!li)(?<!un)(?<!not.)(?<!non.)[cz]ens(?!us)|cnsr|suspen|alive|surviv(ed|or|es|ing)|ongoing"
    r"|withdr|run.?out|(event|failure|disease|relapse|progression|recurrence).?free"
    r"|\b(no|not|non|un|never) ?(event|fail|dead|death|died|observed)|^(is )?surv(ival|ive)?\W*$"
    r"|\b(is)?(running|living|working|intact|active|retained|lost|ltfu|truncated|ok|passed|still"
    r"|cen|cns|csr)\d*\b"
)
_ENTRY = re.compile(
    r"\b(t|age|time)?(entry|entries|enter(ed|ing)?|start(ed|ing)?|begin|left ?trunc\w*)(age|time)?"
    r"\d*\b|^(t|time|age) ?(0|in)$|\bage at (enrol|recruit)"
)
_SUBJECTS = re.compile(r"(participant|subject|patient|person|pair)s?([ _.]?(id|no|number))?|id")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")
#: For each option, names of columns that it would be wrong to overlook, and what they hold.
_WEIGHTS = {
    "exposure": re.compile(r"exposures?|offset|(p|person|patient).?(years?|yrs|time|days|months)"),
    "frequency": re.compile(r"freq(uency)?|counts?|qty|quantity|number (in state|of units)"),
}


def without_censoring(spare: list[Column], choices: Choices) -> list[Column]:
    """The unused columns, less any that may mark censored times, which the user must disown."""
    indicators = [column for column in spare if _looks_like_censoring(column)]
    if indicators and not choices.no_censoring:
        raise ValueError(
            f"{indicators[0].source}: {listed([c.name for c in indicators])} may say which times"
            f" are censored. Give {option_name('event')} with the column that marks failures, or"
            f" {option_name('no_censoring')} if every time is a failure"
        )
    return [column for column in spare if column not in indicators]


def _looks_like_censoring(column: Column) -> bool:
    values = set(column.sample)
    if len(values) > 5 or column.named_as_groups:
        return False
    flags = values <= {*text.TRUE, *text.FALSE} or column.coded_as_flags
    codes = all(len(value) == 1 or not text.is_number(value) for value in values)
    return bool(
        (flags and len(values) > 1)
        or (_CENSORING.fullmatch(column.key) and codes)
        or values in _INITIALS
        or any(map(_FATES.fullmatch, values))
    )


def without_entry(
    spare: list[Column], named: dict[str, list[Column]], form: Form, choices: Choices
) -> list[Column]:
    """The unused columns, less any that may hold ages at entry, which the user must disown."""
    numeric = [column for column in spare if column.mostly_numbers or column.has_durations]
    ages = [column for column in numeric if _ENTRY.search(_words(column))]
    if len(numeric) == 1 and "value" not in named:
        return spare
    if ages and not choices.no_late_entry:
        late = (
            f"Give {option_name('entry')} with that column"
            if form.takes("entry")
            else "Take a model that allows for late entry, such as CoxRatio"
        )
        raise ValueError(
            f"{ages[0].source}: {listed([c.name for c in ages])} may be the age at which each unit"
            f" came under observation. {late}, or give {option_name('no_late_entry')} if every"
            " time is counted from when its unit was first observed"
        )
    return [column for column in spare if column not in ages]


def _words(column: Column) -> str:
    return re.sub(r"_|\.|-|(?<=[a-z])(?=[A-Z])", " ", column.name).lower()


def refuse_inverted_events(events: list[Column]) -> None:
    for column in events:
        zero, one = (column.value_labels.get(code, "").lower() for code in "01")
        spared = _INVERTED.search(one) or re.match(r"no[nt]?\b", one) or _FAILED.fullmatch(zero)
        if column.coded_as_flags and spared:
            raise ValueError(
                f"{option_name('event')}: in column {quoted(column.name)}, 1 is labelled"
                f" {quoted(one)} and may not be a failure. Say with {option_name('event_value')}"
                f" which of {listed(list(column.value_labels.values()))} is"
            )
        if _INVERTED.search(_words(column)):
            raise ValueError(
                f"{option_name('event')}: by its name, column {quoted(column.name)} may mark the"
                f" times that are not failures. Say with {option_name('event_value')} which of its"
                " values means a failure"
            )


def refuse_overlooked_weights(spare: list[Column], named: Mapping[str, object], form: Form) -> None:
    role = "exposure" if form.takes("exposure") else "frequency"
    numeric = [column for column in spare if column.mostly_numbers]
    is_the_value = len(numeric) == 1 and "value" not in named and not form.takes("success")
    if not is_the_value and not named.keys() & {role, "trials"}:
        refuse_unused(numeric, role)


def refuse_unused(numeric: list[Column], role: str) -> None:
    """Stop at a column that is named as if it held the rows' exposure or frequency."""
    if weights := [column for column in numeric if _WEIGHTS[role].fullmatch(column.key)]:
        raise ValueError(
            f"{weights[0].source}: {quoted(weights[0].name)} may be each row's {role}."
            f" Give {option_name(role)} with that column, or {option_name(role)} 1 if it is not"
        )


def assumptions(unused: list[Column], named: Mapping[str, object], form: Form) -> list[str]:
    """Notes on unused columns that the user may have expected to count."""
    notes = [
        f"The groups in column {quoted(column.name)} are pooled. {option_name('by')} tests each by"
        " itself."
        for column in unused
        if "group" not in named and column.named_as_groups and len(set(column.sample)) > 1
    ]
    numbers = any(column.mostly_numbers for column in unused)
    if form.takes("exposure") and "exposure" not in named and numbers:
        notes.append(
            f"Each row is one unit of exposure, since {option_name('exposure')} names no column."
        )
    return notes


def possible_pairs(unused: list[Column], group: Column) -> Iterator[str]:
    """A note on a column of subjects, most of whom have one row in each of two groups."""
    for column in (each for each in unused if _SUBJECTS.fullmatch(each.key)):
        subjects, groups = column.coded[0], group.coded[0]
        twice = np.bincount(subjects) == 2
        in_first = np.bincount(subjects, groups == groups[0]) == 1
        if np.mean(twice & in_first) > 0.5:
            yield (
                f"Most values of {quoted(column.name)} have one row in each group, but the groups"
                f" are taken as independent. For paired data, use {model_name('OneSampleT')} with"
                f" {option_name('pair')}."
            )


def refuse_totals(table: Table) -> None:
    for column, rows in totals(table):
        column.raise_at(rows, "looks like a summary, not an observation: delete the row")


def totals(table: Table) -> Iterator[tuple[Column, np.ndarray]]:
    """The labels of rows of totals at the foot, which would pass for more data, and their masks."""
    for column in table.columns:
        foot = column.cells[-3:].to_pylist() if pa.types.is_string(column.cells.type) else []
        for label in filter(_TOTAL.fullmatch, text.keys(foot)):
            if np.count_nonzero(rows := column.matches([label])) == 1:
                yield column, rows
