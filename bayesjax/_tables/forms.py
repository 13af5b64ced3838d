"""The kinds of raw data, and how each is reduced to a model's statistics."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.arguments import as_real
from .._engine.checks import FINITE, NON_NEGATIVE, Bounds
from .._models.protocol import COUNT, Model
from .choices import Choices
from .observations import Observations

#: Each statistic, with a row for each level and a column for each group.
Summaries = dict[str, np.ndarray]
#: What `build` needs beside the statistics that a report shows.
UNREPORTED = ("origin", "offset", "fixed_time")


def _lifetimes(rows: Observations) -> Summaries:
    totals = {"events": rows.total(rows.companion), "time": rows.total(rows.value)}
    return totals | {"fixed_time": rows.fixed_time()}


def _counts(rows: Observations) -> Summaries:
    return {"count": rows.total(rows.value), "exposure": rows.total(rows.companion)}


def _outcomes(rows: Observations) -> Summaries:
    return {"successes": rows.total(rows.value), "trials": rows.total(rows.companion)}


def _mean(rows: Observations) -> Summaries:
    origin, offset, _ = rows.centred(rows.value)
    return {"mean": origin + offset, "n": rows.total()}


def _maximum(rows: Observations) -> Summaries:
    return {"maximum": rows.largest(rows.value), "n": rows.total()}


def _moments(rows: Observations) -> Summaries:
    values = rows.value if rows.partner is None else rows.value - rows.partner
    (origin, offset, deviations), n = rows.centred(values), rows.total()
    sd = np.sqrt(rows.total(deviations**2) / np.maximum(n - 1, 1))
    if rows.partner is not None:
        # Differences that are equal on paper may differ in their last bits.
        sd[sd < 4 * np.finfo(float).eps * rows.largest(np.abs(rows.value))] = 0
    return {"mean": origin + offset, "sd": sd, "n": n, "origin": origin, "offset": offset}


def _correlation(rows: Observations) -> Summaries:
    x, y = (rows.centred(np.asarray(each)).deviations for each in (rows.value, rows.partner))
    r = rows.total(x * y) / np.sqrt(rows.total(x * x)) / np.sqrt(rows.total(y * y))
    # Points on a line give 1 only up to rounding.
    return {"r": np.where(np.abs(r) > 1 - 1e-14, np.sign(r), r), "n": rows.total()}


@dataclasses.dataclass(frozen=True)
class Form:
    """What a model's raw data look like."""

    summarise: Callable[[Observations], Summaries]
    #: The options that it takes beyond those of every table.
    options: tuple[str, ...] = ()
    bounds: Bounds = FINITE
    whole: bool = False
    #: How many groups or variables it can take.
    groups: tuple[int, ...] = (1,)

    def takes(self, option: str) -> bool:
        return option in self.options


_LIFETIMES = Form(_lifetimes, ("event", "event_value", "no_censoring", "shifted"), NON_NEGATIVE)
_COUNTS = Form(_counts, ("exposure", "totals"), COUNT, whole=True)
_OUTCOMES = Form(_outcomes, ("success", "trials", "totals"), COUNT, whole=True)
# A form is found by the names of a model's fields, so a user's model can have one too.
_FORMS = {
    "events time": _LIFETIMES,
    "count exposure": _COUNTS,
    "successes trials": _OUTCOMES,
    "mean n sigma": Form(_mean, ("sigma",)),
    "maximum n": Form(_maximum, bounds=NON_NEGATIVE),
    "n t": Form(_moments, ("mu", "pair"), groups=(1, 2)),
    "n r": Form(_correlation, ("pair",), groups=(2,)),
    "n1 n2 t": Form(_moments, ("mu",), groups=(2,)),
    "events1 events2 time1 time2": dataclasses.replace(_LIFETIMES, groups=(2,)),
    "count1 count2 exposure1 exposure2": dataclasses.replace(_COUNTS, groups=(2,)),
    "successes1 successes2 trials1 trials2": dataclasses.replace(_OUTCOMES, groups=(2,)),
}
PARTICULAR_OPTIONS = {option for form in _FORMS.values() for option in form.options}


def form_of(model: Any) -> Form:
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise ValueError(f"model must be a class such as ExponentialRatio, but is {model!r:.60}")
    form = _FORMS.get(" ".join(sorted(model.quantities())))
    if form is None:
        raise ValueError(f"no way is known to get the fields of {model.__name__} from a table")
    if model.parameter.domain.whole_numbers:
        return dataclasses.replace(form, bounds=model.quantities()["maximum"], whole=True)
    return form


def _refuse_degenerate(summaries: Summaries) -> None:
    """The models would blame a statistic, which the user has not seen."""
    if "sd" in summaries:
        if (summaries["n"] < 2).all(axis=-1).any():
            raise ValueError("one observation (in each group) is too few for a t-test")
        if (summaries["sd"] == 0).all(axis=-1).any():
            raise ValueError("the values (or, for pairs, their differences) are constant")
    if "r" in summaries:
        if (summaries["n"] < 3).any():
            raise ValueError("a correlation needs at least 3 pairs")
        if not (np.abs(summaries["r"]) < 1).all():
            raise ValueError("a variable is constant, or the points lie on a line, where |r| = 1")


def _near_zero(origin: np.ndarray, offset: np.ndarray, mu: float) -> np.ndarray:
    """Means that give the same t against 0 as `origin` + `offset` do against `mu`."""
    second = origin[..., 1] if origin.shape[-1] > 1 else 0
    terms = np.stack(np.broadcast_arrays(origin[..., 0], -second, -mu))
    # If the terms nearly cancel, the two largest do so exactly.
    largest, middle, least = np.take_along_axis(terms, np.argsort(-np.abs(terms), axis=0), axis=0)
    means = offset.copy()
    means[..., 0] += largest + middle + least
    return means


def build(model: Any, summaries: Summaries, choices: Choices) -> Model:
    """The model for summaries whose last axis is the groups."""
    _refuse_degenerate(summaries)
    if t_test := form_of(model).takes("mu"):
        mu = float(as_real("mu", choices.mu or 0))
        summaries = summaries | {"mean": _near_zero(summaries["origin"], summaries["offset"], mu)}
    fields = {
        f"{name}{index + 1 if values.shape[-1] > 1 else ''}": values[..., index]
        for name, values in summaries.items()
        if name not in UNREPORTED
        for index in range(values.shape[-1])
    }
    if t_test:
        return model.from_summaries(**fields, mu=0)
    if "fixed_time" in summaries and "fixed_time" in inspect.signature(model).parameters:
        fields["fixed_time"] = np.asarray(summaries["fixed_time"].any(axis=-1))
    return model(**fields, **({} if choices.sigma is None else {"sigma": choices.sigma}))
