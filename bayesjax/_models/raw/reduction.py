"""Run a model's reduction in float64: in NumPy for small input, and else through the engine."""

import functools
import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.batches import batch_shape, take_apart
from ..._engine.checks import FINITE, Bounds, Requirement, broadcast_shape, enforce
from ..._engine.labels.matching import with_index
from ..._engine.methods import Answer, only_if
from ..._engine.precision import is_traced, to_host
from ..._engine.records import Record, static, with_axes
from ..._engine.rowwise import rowwise
from ..._numerics.types import Real
from .arguments import checked, sample_arguments
from .columns import Column, Summary
from .samples import Rectangular

if TYPE_CHECKING:
    from ..protocol import Model

M = TypeVar("M", bound="Model")
Options = Mapping[str, object]

# Below these, NumPy has finished long before a kernel for a new length is compiled.
_MANY_VALUES, _MANY_ROWS = 2**20, 2**10


class _Observed(Record):
    """One group's columns, under their names in `from_samples`."""

    declared: tuple[tuple[str, Column], ...] = static()
    values: dict[str, Real] = with_axes(1)

    def sample(self, xp: ModuleType, size: Real | None = None) -> Rectangular:
        return Rectangular(xp, {each.name: self.values[k] for k, each in self.declared}, size)

    def is_valid(self, sample: Rectangular) -> Real:
        """By totals and extremes, which XLA runs several times faster than a mask."""
        valid: Real = True
        for name, (_, bounds, whole, *_) in self.declared:
            values = self.values[name]
            total = sample.total(values if bounds.low >= 0 else abs(values))
            unlimited = bounds.contains(math.inf) or bounds.contains(-math.inf)
            valid &= ~jnp.isnan(total) if unlimited else jnp.isfinite(total)
            if math.isfinite(bounds.low):
                valid &= bounds.contains(sample.smallest(values))
            if math.isfinite(bounds.high):
                valid &= bounds.contains(sample.largest(values))
            if whole:
                valid &= sample.total(values - jnp.floor(values)) == 0
        return valid


#: A group is given by its observations, or by the statistics of them.
_Group = _Observed | Summary


def from_samples(model: type[M], samples: Sequence[object], named: Options) -> M:
    with model.raw_data.bind(samples, named) as (layout, held):
        data = _build(model, _groups(layout, held.samples), held.options)
    fits = held.labels is not None and data.shape[-1:] == (len(held.labels),)
    return with_index(data, held.labels if fits else None)


def from_summaries(
    model: type[M],
    groups: Sequence[Mapping[str, tuple[object, Bounds]]],
    options: Options,
    unit: str | None,
) -> M:
    """From each group's statistics, with their bounds, under names such as `mean1`."""
    named = {name: value for group in groups for name, (value, _) in group.items()}
    with sample_arguments([], named | dict(options), unit) as (_, given, index):
        accepted = [{k: bounds.accept(k, given[k]) for k, (_, bounds) in g.items()} for g in groups]
        broadcast_shape(**{name: x for group in accepted for name, x in group.items()})
        # A traced statistic that is out of bounds must spoil the fields that are made from it.
        summaries = [
            {k.rstrip("12"): checked(k, values[k], bounds) for k, (_, bounds) in group.items()}
            for group, values in zip(groups, accepted, strict=True)
        ]
        fields = {k: x for group in accepted for k, x in group.items() if k in model.quantities()}
        return with_index(_build(model, summaries, {k: given[k] for k in options} | fields), index)


def from_statistics(model: type[M], summaries: Sequence[Summary], options: Options) -> M:
    """From what `RawData.summary` gave for each group."""
    return _build(model, summaries, options)


def from_padded(
    model: type[M], sizes: Sequence[Real] | None, samples: Sequence[object], named: Options
) -> M:
    with model.raw_data.bind(samples, named) as (layout, held):
        groups = _groups(layout, {name: jnp.asarray(x, float) for name, x in held.samples.items()})
    options, settings = _split(model, held.options)
    fields, valid = _traced(model, groups, options, sizes)
    for name in fields.keys() - _constant_fields(model, groups, options).keys():
        own_axes = max(np.ndim(fields[name]) - np.ndim(valid), 0)
        factor = jnp.where(valid, 1.0, jnp.nan)
        fields[name] = fields[name] * factor.reshape(factor.shape + (1,) * own_axes)
    return model(**fields | settings)


def _groups(layout: list[dict[str, Column]], values: dict[str, Real]) -> list[_Group]:
    return [_Observed(tuple(each.items()), {k: values[k] for k in each}) for each in layout]


def _split(model: type["Model"], given: Options) -> tuple[dict[str, object], dict[str, object]]:
    """The reduction's options, and the settings that go straight to the model."""
    own = model.raw_data.options
    options: dict[str, object] = {
        name: x if isinstance(x, bool | str) else FINITE.accept(name, x)
        for name, x in given.items()
        if name in own
    }
    fields = model.__dataclass_fields__
    return options, {name: x for name, x in given.items() if name not in own or name in fields}


def _build(model: type[M], groups: Sequence[_Group], given: Options) -> M:
    options, settings = _split(model, given)
    numbers = take_apart((groups, options))[1]
    observed = isinstance(groups[0], _Observed)
    rows = math.prod(batch_shape((groups, options))) if observed else 0
    large = observed and rows >= _MANY_ROWS and sum(map(np.size, numbers)) >= _MANY_VALUES
    if not (large or any(isinstance(x, jax.Array) for x in numbers)):
        return model(**_on_host(model, groups, options) | settings)
    constant = _constant_fields(model, groups, options)
    fields, status = _varying_fields.answers(model, groups, options, tuple(constant))
    if not is_traced(status) and status.any():
        # NumPy finds the cause, and names the argument and the index.
        wide = jax.tree.map(_widened, to_host((groups, options)))
        model(**_on_host(model, *wide) | settings)
    return model(**fields | constant | settings)


def _widened(leaf: object) -> object:
    return leaf.astype(np.float64) if isinstance(leaf, np.ndarray | np.generic) else leaf


def _reduced(
    xp: ModuleType, model: type["Model"], groups: Sequence[_Group], options: Options
) -> tuple[Summary, list[Requirement]]:
    raw = model.raw_data
    each = [raw.summary(g.sample(xp), options) if isinstance(g, _Observed) else g for g in groups]
    return raw.fields(xp, each, options)


def _on_host(model: type["Model"], groups: Sequence[_Group], options: Options) -> Summary:
    for group in (group for group in groups if isinstance(group, _Observed)):
        for name, column in group.declared:
            checked(name, group.values[name], column.bounds, column.whole)
    with np.errstate(all="ignore"):
        fields, needs = _reduced(np, model, groups, options)
    enforce(needs)
    return fields


def _constant_fields(model: type["Model"], groups: Sequence[_Group], options: Options) -> Summary:
    """The fields that all rows share, such as a size. Verbs are quicker if those stay numbers.

    They are the ones that are not empty when the batch is.
    """
    structure, numbers, own_axes = take_apart((groups, options))
    empty = [
        x if isinstance(x, float) else np.empty((0, *x.shape[x.ndim - axes :]))
        for x, axes in zip(numbers, own_axes, strict=True)
    ]
    with np.errstate(all="ignore"):
        fields, _ = _reduced(np, model, *structure.build(empty))
    return {name: x for name, x in fields.items() if np.size(x)}


def _traced(
    model: type["Model"], groups: Sequence[_Group], options: Options, sizes: Sequence[Real] | None
) -> tuple[Summary, Real]:
    """The fields, and where the data are valid."""
    summaries, flags = [], []
    for group, size in zip(groups, sizes or itertools.repeat(None), strict=False):
        if isinstance(group, _Observed):
            sample = group.sample(jnp, size)
            flags.append(group.is_valid(sample))
            group = model.raw_data.summary(sample, options)
        summaries.append(group)
    fields, needs = model.raw_data.fields(jnp, summaries, options)
    return fields, functools.reduce(operator.and_, [*flags, *(x.holds for x in needs)], True)


@rowwise()
def _varying_fields(
    model: type["Model"], groups: Sequence[_Group], options: Options, constant: tuple[str, ...]
) -> Answer:
    fields, valid = _traced(model, groups, options, None)
    return only_if(jnp.all(valid), {k: x for k, x in fields.items() if k not in constant})
