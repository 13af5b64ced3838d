"""Which groups are tested, in which order, and what they are called."""

from pathlib import Path

import numpy as np

from ..._wording import counted, listed, model_name, option_name, quoted
from ..cells import text
from ..cells.labels import Labels, joined, place_of, read_labels
from ..choices import Choices, as_list
from ..forms import Form
from .layout import Part


def choose_groups(
    parts: list[Part], form: Form, choices: Choices, notes: list[str]
) -> tuple[list[Part], Labels]:
    """The rows of the groups that are tested, and each row's group."""
    wanted = as_list(choices.groups)
    if "group" not in parts[0].beside:
        names = _names_of(parts)
        places = _chosen(names, wanted, form, choices, "the input")
        each = [np.full(len(parts[p].value.cells), i, np.int32) for i, p in enumerate(places)]
        return [parts[p] for p in places], Labels(joined(each), [names[p] for p in places])
    column = parts[0].beside["group"]
    wanted = [column.label_of(each) for each in wanted]
    codes, names = read_labels([column], choices.match_case, notes, text.keys(wanted))
    places = _chosen(names, wanted, form, choices, f"column {quoted(column.name)}")
    # Code −1, a missing label, indexes the last entry. Its row is kept so as to be reported.
    renumbered = np.array([-2] * len(names) + [-1], np.int32)
    renumbered[places] = range(len(places))
    group = codes if places == list(range(len(names))) else renumbered[codes]
    if others := np.count_nonzero(group == -2):
        notes.append(f"{counted(others, 'row')} of other groups left out.")
        parts, group = [parts[0].select(group > -2)], group[group > -2]
    return parts, Labels(group, [names[p] for p in places])


def _names_of(parts: list[Part]) -> list[str]:
    columns = [part.value for part in parts]
    if len(parts) == 1 or all(part.wide for part in parts):
        return [column.name for column in columns]
    for names in ([Path(c.source).stem for c in columns], [c.source for c in columns]):
        if len(set(text.keys(names))) == len(names):
            return names
    return [f"group {index + 1}" for index in range(len(parts))]


def _chosen(
    names: list[str], wanted: list[str], form: Form, choices: Choices, where: str
) -> list[int]:
    places = []
    for label in wanted:
        place = place_of(label, names, choices.match_case)
        if place is None:
            raise ValueError(
                f"{option_name('groups')}: {where} has no {quoted(label)}. It has {listed(names)}"
            )
        if place in places:
            raise ValueError(
                f"{option_name('groups')} names {quoted(label)} twice. If letter case matters, give"
                f" {option_name('match_case')}"
            )
        places.append(place)
    count, needed = len(wanted or names), _in_words(form.groups)
    other = form.for_more_groups if count > max(form.groups) else None
    wider = f". The model {model_name(other)} takes them all" if other else ""
    if count not in form.groups and wanted:
        raise ValueError(
            f"{option_name('groups')} must name {needed} for this model, but names {count}{wider}"
        )
    if count not in form.groups:
        each = f", or test each with {option_name('by')}" * (
            1 in form.groups and choices.group is not None
        )
        advice = f": choose with {option_name('groups')}{each}" * (count > max(form.groups))
        raise ValueError(
            f"the model takes {needed} group{'s' * (needed != '1')}, but {where} has"
            f" {count:,} ({listed(names)}){advice}{wider}"
        )
    return places or list(range(count))


def _in_words(counts: range) -> str:
    return " or ".join(map(str, counts)) if len(counts) < 3 else f"{counts[0]} to {counts[-1]:,}"
