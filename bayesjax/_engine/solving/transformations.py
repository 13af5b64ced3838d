"""A computation on JAX's arrays and tracers: one step of a caller's program, in float64 inside."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import NamedSharding, PartitionSpec

from ..._jax_internals import Float64Operation, Tracer
from ..._numerics.types import Numbers
from ..batches import Batch, Shape, Structure, broadcast, shape_of, split_shape
from ..methods import Answers, Configured, Status
from ..precision import Precision, default_device, float64_scope, is_on_host
from ..problems import Problem, Solver
from .in_graph import Graph
from .kernels import call, float64_argument, row_function
from .solver import solve, solve_on_host


class Constant:
    """Concrete numbers beside tracers. As operands they would be rounded to the caller's type."""

    def __init__(self, value: Numbers) -> None:
        self.value = np.array(value, np.float64)

    @functools.cached_property
    def digest(self) -> str:
        return f"{self.value.shape} {hashlib.sha256(self.value.tobytes()).hexdigest()}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return self.digest


@dataclasses.dataclass(frozen=True)
class Evaluation(Float64Operation):
    """Its results are the leaves of `Answers`, all in `dtype`."""

    problem: Problem
    structure: Structure
    #: One for each of the numbers, with None where the number is an operand.
    constants: tuple[Constant | None, ...]
    row_shapes: tuple[Shape, ...]
    dtype: np.dtype

    @classmethod
    def apply(
        cls,
        problem: Problem,
        structure: Structure,
        numbers: list[Numbers],
        own_axes: Sequence[int],
        dtype: np.dtype,
    ) -> Answers:
        outer, inner = zip(*map(split_shape, numbers, own_axes), strict=True)
        broadcast(outer)  # refuses shapes that do not fit, before anything is traced
        constants = tuple(None if _is_operand(x) else Constant(x) for x in numbers)
        evaluation = cls(problem, structure, constants, inner, dtype)
        results = evaluation.bind(*filter(_is_operand, numbers))
        return jax.tree.unflatten(jax.tree.structure(evaluation.one_row()), results)

    def one_row(self) -> Answers:
        """The shapes of one row's answers."""
        return _one_row(self.problem, self.structure, self.row_shapes)

    def _numbers(self, operands: Sequence[Array]) -> list[Numbers]:
        supply = iter(operands)
        return [next(supply) if each is None else each.value for each in self.constants]

    def _positions(self) -> list[int]:
        """Where the operands are among the numbers."""
        return [at for at, constant in enumerate(self.constants) if constant is None]

    def _batch_shape(self, operands: Sequence[Array]) -> Shape:
        pairs = zip(self._numbers(operands), self.row_shapes, strict=True)
        return broadcast([split_shape(x, len(shape))[0] for x, shape in pairs])

    def placeholders(self, *operands: Array) -> list[Array]:
        # JAX's own rules for a sum say how the rows are sharded.
        rows = jnp.zeros(self._batch_shape(operands), self.dtype)
        for operand, at in zip(operands, self._positions(), strict=True):
            rows += operand.astype(self.dtype).sum(_last_axes(len(self.row_shapes[at])))
        return [
            jnp.expand_dims(rows, _last_axes(each.ndim)) + np.zeros(each.shape, self.dtype)
            for each in jax.tree.leaves(self.one_row())
        ]

    def concrete(self, *operands: Array) -> list[Array]:
        own_axes = list(map(len, self.row_shapes))
        numbers = self._numbers(operands)
        precision = Precision.of(numbers)._replace(dtype=self.dtype)
        found = solve_concrete(self.problem, self.structure, numbers, own_axes, precision)
        return list(map(precision.place, jax.tree.leaves(found)))

    def lowered(self, devices: int, *operands: Array) -> list[Array]:
        numbers = list(map(jnp.asarray, self._numbers(operands)))
        batch, shape = Batch.of(jnp, self.structure, numbers, list(map(len, self.row_shapes)))
        executor = Graph(default_device(), self.dtype)
        solver = functools.partial(solve, self.problem, executor=executor)
        alone = devices == 1 or batch.size < devices
        answers = solver(batch) if alone else _by_device(solver, batch, devices)
        return [x.astype(self.dtype) for x in jax.tree.leaves(answers.in_shape(shape))]

    def jvp(
        self, operands: Sequence[Array], tangents: dict[int, Array]
    ) -> tuple[list[Array], list[Array]]:
        """The partial derivatives are more results of the same rows. The products with the
        tangents come after, in the caller's program, where reverse mode can transpose them.
        """
        if not tangents:
            results = self.bind(*operands)
            return results, list(map(jnp.zeros_like, results))
        moving = tuple(self._positions()[at] for at in tangents)
        problem = self.problem._replace(derivatives=(*self.problem.derivatives, moving))
        *results, status = dataclasses.replace(self, problem=problem).bind(*operands)
        shapes = jax.tree.leaves(self.one_row().values)
        values, partials = results[: len(shapes)], iter(results[len(shapes) :])
        changes = []
        for value, own in zip(values, shapes, strict=True):
            change = jnp.zeros_like(value)
            for at, tangent in zip(moving, tangents.values(), strict=True):
                inner = len(self.row_shapes[at])
                spread = jnp.expand_dims(tangent, [-inner - 1 - k for k in range(own.ndim)])
                change += (next(partials) * spread.astype(self.dtype)).sum(_last_axes(inner))
            changes.append(change)
        return [*values, status], [*changes, jnp.zeros_like(status)]

    def vmapped(self, operands: Sequence[Array], axes: Sequence[int | None]) -> list[Array]:
        """The mapped axis becomes the first axis of the batch."""
        pairs = zip(operands, axes, strict=True)
        mapped = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs]
        examples: list = [
            x if axis is None else jax.ShapeDtypeStruct(x.shape[1:], x.dtype)
            for x, axis in zip(mapped, axes, strict=True)
        ]
        rank = len(self._batch_shape(examples))
        for index, at in enumerate(self._positions()):
            missing = 1 + rank + len(self.row_shapes[at]) - len(shape_of(mapped[index]))
            if axes[index] is not None and missing:
                mapped[index] = jnp.expand_dims(mapped[index], range(1, 1 + missing))
        return self.bind(*mapped)


def _by_device(solver: Solver, batch: Batch, devices: int) -> Answers:
    """Each device's rows are a batch of their own, so that no block or retry crosses over."""

    def split(column: Array) -> Array:
        padding = [(0, -batch.size % devices)] + [(0, 0)] * (column.ndim - 1)
        return jnp.pad(column, padding, "edge").reshape(devices, -1, *column.shape[1:])

    shards = list(map(split, batch.columns))
    answers = jax.vmap(lambda columns: solver(batch.with_columns(columns)))(shards)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[: batch.size], answers)


def _is_operand(numbers: Numbers) -> bool:
    if isinstance(numbers, Tracer):
        return True
    return isinstance(numbers, Array) and (numbers.dtype != np.float64 or jax.enable_x64.value)


def _last_axes(count: int) -> tuple[int, ...]:
    return tuple(range(-count, 0))


@functools.lru_cache(maxsize=1024)
def _one_row(problem: Problem, structure: Structure, row_shapes: tuple[Shape, ...]) -> Answers:
    row, _ = problem.first_method(1, complete=True)
    with float64_scope(), jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        arguments = list(map(float64_argument, row_shapes))
        return jax.eval_shape(row_function(row, structure), arguments)


def solve_concrete(
    problem: Problem,
    structure: Structure,
    numbers: list[Numbers],
    own_axes: Sequence[int],
    precision: Precision,
) -> Answers:
    """Answers as NumPy arrays, or as JAX arrays if the rows must not visit the host."""
    like = precision.like
    if like is None or is_on_host(like):
        device = default_device() if like is None else next(iter(like.devices()))
        return solve_on_host(problem, structure, numbers, own_axes, device)
    with float64_scope():
        given = structure, numbers, own_axes, precision.dtype, like
        found = _solve_in_place(problem, *given)
        # A compiled program holds no retry for a method that is not partial.
        declined = problem.methods and (found.status == Status.DECLINED).any()
        return _solve_in_place(problem._replace(methods=()), *given) if declined else found


def _solve_in_place(
    problem: Problem,
    structure: Structure,
    numbers: list[Numbers],
    own_axes: Sequence[int],
    dtype: np.dtype,
    largest: Array,
) -> Answers:
    """For arrays on an accelerator, or on several devices."""
    everywhere = largest.sharding
    if isinstance(everywhere, NamedSharding):
        everywhere = NamedSharding(everywhere.mesh, PartitionSpec())
    operands = [
        x if isinstance(x, Array) and x.devices() == largest.devices() else np.asarray(x, float)
        for x in numbers
    ]
    inner = tuple(split_shape(*each)[1] for each in zip(numbers, own_axes, strict=True))
    evaluation = Evaluation(problem, structure, (None,) * len(numbers), inner, dtype)
    results = call(Configured(Evaluation.bind, evaluation), everywhere, *operands)
    return jax.tree.unflatten(jax.tree.structure(evaluation.one_row()), results)
