"""Why a model refused a data set, for people who did not write the call."""

from collections.abc import Sequence

from ..._engine.errors import Index, InputError, RowError
from ..protocol import Model


def reason_in_words(
    model: type[Model], groups: Sequence[str], error: RowError, index: Index
) -> str:
    """Why a data set was refused, naming its groups and not the arguments of `from_samples`."""
    if not isinstance(error, InputError):
        return error.reason_at(index)
    declared = model.raw_data.columns if model.has("raw_data") else ()
    columns, fields = [each.name for each in declared], model.quantities()
    stem = error.name.rstrip("0123456789")
    if error.name in fields and f"{stem}1" not in fields:
        stem = error.name  # The 2 of `r2` is not a group's number.
    number = error.name.removeprefix(stem)
    if stem in columns or error.name in columns:
        subject = f"{stem}s" if stem in columns[1:] else "values"
    elif error.name in fields:
        subject = stem
    else:
        return error.reason_at(index)
    owner = f" of {groups[int(number) - 1]}" if number and int(number) <= len(groups) else ""
    return f"the {subject}{owner} must {error.requirement}"
