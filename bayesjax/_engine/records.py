"""Frozen dataclasses that are pytrees."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, dataclass_transform

import jax

T = TypeVar("T")


def static(*, default: object = dataclasses.MISSING, kw_only: Any = dataclasses.MISSING) -> Any:
    """Declare a field that is part of the pytree's structure: a new value compiles again."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


def with_axes(count: int) -> Any:
    """Declare a field whose last `count` axes lie within each row, such as its observations."""
    return dataclasses.field(metadata={"axes": count})


def _getter(names: tuple[str, ...]) -> Callable[[object], tuple]:
    if len(names) > 1:
        return operator.attrgetter(*names)
    return (lambda record: (getattr(record, names[0]),)) if names else lambda _: ()


class _Fields(NamedTuple):
    static: tuple[str, ...]
    children: tuple[str, ...]
    get_static: Callable[[object], tuple]
    get_children: Callable[[object], tuple]


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static, with_axes))
class Record:
    """Subclasses become frozen dataclasses and pytrees. Unflattening skips `__init__`."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field]]
    _keyword_only: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, eq=False, kw_only=cls._keyword_only)(cls)

        # Looked up on first use, since cloudpickle makes a class empty and fills it afterwards.
        @functools.cache
        def fields() -> _Fields:
            declared = dataclasses.fields(cls)
            fixed = tuple(f.name for f in declared if f.metadata.get("static"))
            children = tuple(f.name for f in declared if f.name not in fixed)
            return _Fields(fixed, children, _getter(fixed), _getter(children))

        def flatten(record: Record) -> tuple[tuple, tuple]:
            own = fields()
            return own.get_children(record), own.get_static(record)

        def flatten_with_keys(record: Record) -> tuple[Iterable[tuple], tuple]:
            children, structure = flatten(record)
            keys = map(jax.tree_util.GetAttrKey, fields().children)
            return list(zip(keys, children, strict=True)), structure

        def unflatten(structure: tuple, children: Iterable[object]) -> Record:
            record, own = object.__new__(cls), fields()
            names, values = own.static + own.children, (*structure, *children)
            record.__dict__.update(zip(names, values, strict=True))
            return record

        jax.tree_util.register_pytree_with_keys(cls, flatten_with_keys, unflatten, flatten)

    @classmethod
    def own_axes(cls) -> list[int]:
        """For each field that is not static, how many of its last axes lie within a row."""
        declared = (field.metadata for field in dataclasses.fields(cls))
        return [each.get("axes", 0) for each in declared if not each.get("static")]

    @classmethod
    def unchecked(cls, **fields: object) -> Self:
        """Build a record from all its fields, with no conversion and no check."""
        record = object.__new__(cls)
        record.__dict__.update(fields)
        return record

    def replace(self, **changes: object) -> Self:
        """Copy the record with some fields changed, with no conversion and no check."""
        return self.unchecked(**{**self.__dict__, **changes})


class Shared(Record, Generic[T]):
    """Arrays that every row of a batch sees whole, such as a table. They do not broadcast."""

    value: T


@jax.tree_util.register_static
class StaticText(str):
    """Text that is part of a pytree's structure, so that a record with it can go through `jit`."""


class Deferred:
    """A record with work that must wait, if its numbers are traced, until they are one row's."""

    def completed(self) -> Self:
        raise NotImplementedError
