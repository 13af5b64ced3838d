"""Frozen dataclasses that are pytrees."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias, dataclass_transform

import jax

# A number, a NumPy or JAX array, or a tracer. No one static type covers their arithmetic.
Real: TypeAlias = Any


def static(*, default: Any = dataclasses.MISSING, kw_only: Any = dataclasses.MISSING) -> Any:
    """Declare a field that is part of the pytree's structure: a new value compiles again."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    if len(names) > 1:
        return operator.attrgetter(*names)
    return (lambda record: (getattr(record, names[0]),)) if names else lambda _: ()


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class Record:
    """Subclasses become frozen dataclasses and pytrees. Unflattening skips `__init__`."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _keyword_only: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, kw_only=cls._keyword_only)(cls)
        fields = dataclasses.fields(cls)
        fixed = tuple(f.name for f in fields if f.metadata.get("static"))
        dynamic = tuple(f.name for f in fields if f.name not in fixed)
        keys = [jax.tree_util.GetAttrKey(name) for name in dynamic]

        children_of, structure_of = _getter(dynamic), _getter(fixed)

        def flatten(record: Record) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
            return children_of(record), structure_of(record)

        def flatten_with_keys(record: Record) -> tuple[list[Any], tuple[Any, ...]]:
            children, structure = flatten(record)
            return list(zip(keys, children, strict=True)), structure

        def unflatten(structure: tuple[Any, ...], children: Any) -> Record:
            record = object.__new__(cls)
            record.__dict__.update(zip(fixed + dynamic, (*structure, *children), strict=True))
            return record

        jax.tree_util.register_pytree_with_keys(cls, flatten_with_keys, unflatten, flatten)

    @classmethod
    def unchecked(cls, **fields: Any) -> Self:
        """Build a record from all its fields, with no conversion and no check."""
        record = object.__new__(cls)
        record.__dict__.update(fields)
        return record

    def replace(self, **changes: Any) -> Self:
        """Copy the record with some fields changed, with no conversion and no check."""
        return self.unchecked(**{**self.__dict__, **changes})


class Whole(Record):
    """Arrays that every row of a batch sees whole, such as a table, rather than broadcast."""

    value: Any
