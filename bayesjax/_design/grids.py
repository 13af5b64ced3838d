"""The grid of a design verb: its rules side by side, its labels, and each cell's coordinates."""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import NamedTuple, ParamSpec, Self, TypeAlias, TypeVar

import numpy as np

from .._engine.arguments import as_real
from .._engine.batches import batch_shape
from .._engine.errors import RowError
from .._engine.labels.indexing import coordinates_of, with_coordinates
from .._engine.labels.matching import (
    AxisLabels,
    any_labelled,
    broadcast_by_label,
    index_of,
    with_labels,
)
from .._engine.precision import apply, is_traced
from .._engine.records import Record
from .._hypotheses import Interval
from .._inference.results import Result
from .._numerics.types import ArrayLike, Real
from .design_priors import is_prior
from .plans import model_class
from .rules import Rule, RuleLike, as_rule

P = ParamSpec("P")
T = TypeVar("T")
#: Thresholds that broadcast with a grid or, for a list of rules, a list with those of each.
Thresholds: TypeAlias = ArrayLike | Sequence[ArrayLike | None]

# The arguments that broadcast, beside a model's settings and the fields of rules and generators.
_ARGUMENTS = ("truth", "n", "n2", "power", "allocation", "alpha")


class Rules(NamedTuple):
    """One rule or several. A result's last axis has a place for each threshold of each."""

    each: list[Rule]
    #: For each rule, thresholds that broadcast with the grid and replace its own, or None.
    paired: list[Real | None]
    listed: bool

    @classmethod
    def of(cls, rule: RuleLike | Sequence[RuleLike], threshold: Thresholds | None = None) -> Self:
        listed = isinstance(rule, list | tuple)
        rules = list(map(as_rule, rule if isinstance(rule, list | tuple) and rule else [rule]))
        given = threshold if listed and threshold is not None else [threshold] * len(rules)
        if not isinstance(given, list | tuple) or len(given) != len(rules):
            raise ValueError(
                f"threshold must be a list with an entry for each of the {len(rules)} rules."
                " None leaves a rule its own"
            )
        pairs = zip(rules, given, strict=True)
        return cls(rules, [None if x is None else r.as_threshold(x) for r, x in pairs], listed)

    @property
    def adds_axis(self) -> bool:
        return self.listed or (self.paired[0] is None and self.each[0].thresholds.ndim > 0)

    @property
    def thresholds(self) -> list[Real]:
        """Each rule's, with the last axis that it adds."""
        pairs = zip(self.each, self.paired, strict=True)
        return [r.thresholds.reshape(-1) if x is None else x.reshape(*x.shape, 1) for r, x in pairs]

    def joined(self, parts: Sequence[Real], xp: ModuleType = np) -> Real:
        """From an array for each rule, whose last axis broadcasts to that of its `thresholds`."""
        grid = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        pairs = zip(parts, self.thresholds, strict=True)
        whole = xp.concatenate([xp.broadcast_to(x, (*grid, t.shape[-1])) for x, t in pairs], -1)
        return whole if self.adds_axis else whole[..., 0][()]

    def side_by_side(self, parts: Sequence[Real]) -> Real:
        """From what each rule gives by itself, in NumPy or in JAX."""
        alone = (Rules([r], [x], False) for r, x in zip(self.each, self.paired, strict=True))
        keys = [... if each.adds_axis else (..., None) for each in alone]
        return apply(
            lambda xp, xs: self.joined([x[key] for x, key in zip(xs, keys, strict=True)], xp), parts
        )


def on_a_grid(verb: Callable[P, T]) -> Callable[P, T]:
    """Pair a design verb's arguments by label, and give its result their index and coordinates."""
    signature = inspect.signature(verb)

    @functools.wraps(verb)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        given = signature.bind(*arguments, **named).arguments
        settings = given.pop("settings", {})
        given |= settings
        model = model_class(given["model"])
        own_axes = model.study.field_axes() if model.has("study") else {}
        names = [k for k in (*_ARGUMENTS, *settings) if k not in own_axes]
        grid = _Grid(given, [k for k in names if given.get(k) is not None])
        try:
            return grid.labelled(verb(**given))  # type: ignore[call-arg]
        except RowError as error:
            error.label(grid.labels)
            raise
        except (KeyboardInterrupt, ConnectionError) as error:
            grid.labelled(getattr(error, "partial", None))
            raise

    return call


class _Grid:
    """A verb's arguments by name. Building it aligns those that have pandas labels, in place."""

    def __init__(self, given: dict, names: list[str]) -> None:
        self.given, self.names = given, names
        # Each is the dictionary or list that holds an argument, and its key there.
        places: dict[str, tuple] = {k: (given, k) for k in (*names, "generator") if k in given}
        listed = isinstance(given.get("rule"), list | tuple)
        for name in (k for k in ("rule", "threshold") if k in given):
            if listed and isinstance(given[name], list | tuple):
                entries = given[name] = list(given[name])
                places |= {f"{name}[{at}]": (entries, at) for at in range(len(entries))}
            else:
                places[name] = given, name
        values = {name: holder[key] for name, (holder, key) in places.items()}
        self.labels: AxisLabels = {}
        if not any_labelled(values.values()):
            return
        bare = {k: x.with_threshold(None) if isinstance(x, Rule) else x for k, x in values.items()}
        matched, self.labels = broadcast_by_label(bare)
        for name, (holder, key) in places.items():
            value = matched[name]
            if isinstance(value, Rule):
                value = value.with_threshold(values[name].thresholds)
            plain = isinstance(value, Record) or index_of(value) is None
            holder[key] = value if plain else as_real(name, value)

    def labelled(self, result: T) -> T:
        """The result, with the arguments' labels and each cell's coordinates."""
        if not isinstance(result, Record) or is_traced(result):
            return result
        if not isinstance(result, Result):  # drawn data sets, which lie on the last axis
            return with_labels(result, self.labels, 1)
        rules = Rules.of(self.given["rule"], self.given.get("threshold"))
        if finds_threshold := "threshold" in result.columns:
            rules = Rules([rules.each[0].with_threshold(np.float64(np.nan))], [None], False)
        grid = {k: x for name in self.names for k, x in _columns(name, self.given[name])}
        if isinstance(generator := self.given.get("generator"), Record):
            grid |= {k: x for k, x in _fields(generator) if x.ndim}
        grid = {name: x[..., None] if rules.adds_axis else x for name, x in grid.items()}
        first = {name: x for name, x in grid.items() if name == "truth"}
        grid = first | coordinates_of(result) | grid
        grid["rule"] = rules.joined([np.array([each.statistic]) for each in rules.each])
        if not finds_threshold:
            grid["threshold"] = rules.joined([np.asarray(x) for x in rules.thresholds])
        with_coordinates(result, grid | _options(rules))
        return with_labels(result, self.labels, rules.adds_axis)


def _columns(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
    """Numbers as they are, a batch of priors by its parameters, and anything else as text."""
    if isinstance(value, Interval) or (isinstance(value, Record) and batch_shape(value)):
        yield from ((f"{name}_{field}", x) for field, x in _fields(value))
    elif isinstance(value, Record | str) or is_prior(value):
        yield name, np.array(str(value), object)
    elif isinstance(value, dict):
        yield from itertools.chain.from_iterable(itertools.starmap(_columns, value.items()))
    elif value is not None and np.asarray(value).dtype.kind in "biuf":
        yield name, np.array(value)


def _fields(record: Record) -> Iterator[tuple[str, np.ndarray]]:
    for field in dataclasses.fields(record):
        if not field.metadata.get("axes"):
            yield from _columns(field.name, getattr(record, field.name))


def _options(rules: Rules) -> dict[str, np.ndarray]:
    """The nulls, priors and sides that vary over the grid, or tell two rules of a kind apart."""
    options = [dict(_fields(each.with_threshold(None))) for each in rules.each]
    wanted = {name: None for own in options for name, x in own.items() if x.ndim}
    for (a, one), (b, other) in itertools.combinations(zip(rules.each, options, strict=True), 2):
        if a.statistic == b.statistic:
            same = {k for k in one if k in other and np.array_equal(one[k], other[k])}
            wanted |= {k: None for k in one | other if k not in same}
    absent = np.array(np.nan)
    return {k: rules.joined([own.get(k, absent)[..., None] for own in options]) for k in wanted}
