"""Every call into a part of JAX that has no promise of stability. A new JAX can break only here."""

import contextlib
import math
import pickle
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np
from jax import Array
from jax._src import xla_bridge
from jax.core import ShapedArray, Tracer, eval_context
from jax.experimental import serialize_executable
from jax.extend.core import (
    ClosedJaxpr,
    Jaxpr,
    JaxprEqn,
    Literal,
    Primitive,
    Var,
    get_opaque_trace_state,
    jaxprs_in_params,
)
from jax.interpreters import ad, batching, mlir

__all__ = ["ClosedJaxpr", "Jaxpr", "JaxprEqn", "Literal", "Tracer", "Var"]

Unary = Callable[[Array], Array]

#: These halve the time to compile for a CPU, and give code that is slower only on large arrays.
QUICK_COMPILATION: dict = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):  # The older, quicker code generator is gone from later versions.
    QUICK_COMPILATION["xla_cpu_use_fusion_emitters"] = False
#: For blocks that our threads share out. XLA would also wake its own, to split each loop.
ONE_THREAD: dict = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
# The iterations that a `while` loop is assumed to take, when operations are counted.
_TYPICAL_ITERATIONS = 5

with eval_context():
    _UNTRACED = get_opaque_trace_state()


def outside_transformations() -> bool:
    """Whether no `jit`, `vmap` or `grad` is tracing in this thread."""
    return get_opaque_trace_state() == _UNTRACED


def eagerly() -> contextlib.AbstractContextManager[object]:
    """Run operations on concrete arrays at once, even while a caller's `jit` is tracing."""
    return eval_context()


def backend_has_started() -> bool:
    return xla_bridge.backends_are_initialized()


def serialised(kernel: jax.stages.Compiled) -> bytes:
    return pickle.dumps(serialize_executable.serialize(kernel))


def deserialised(contents: bytes, devices: Sequence[jax.Device]) -> jax.stages.Compiled:
    """This runs what it is given, so `contents` must come from a place that only we write to."""
    code, inputs, outputs = pickle.loads(contents)
    backend = devices[0].client
    return serialize_executable.deserialize_and_load(code, inputs, outputs, backend, devices)


def operation_count(traced: jax.stages.Traced, inputs: Sequence[int] | None = None) -> int:
    """About how many array elements a traced function computes: all, or from some of its inputs."""

    def count(jaxpr: Jaxpr, inputs: Sequence[int] | None = None) -> int:
        total, reached = 0, {jaxpr.invars[at] for at in inputs or ()}
        for step in jaxpr.eqns:
            if inputs is not None:
                if not any(isinstance(each, Var) and each in reached for each in step.invars):
                    continue
                reached.update(step.outvars)
            inner = sum(map(count, jaxprs_in_params(step.params)))
            is_while = "body_jaxpr" in step.params
            repeats = _TYPICAL_ITERATIONS if is_while else step.params.get("length", 1)
            sizes = (math.prod(getattr(each.aval, "shape", ())) for each in step.outvars)
            total += inner * repeats if inner else sum(sizes)
        return total

    return count(traced.jaxpr.jaxpr, inputs)


def inner_programs(parameters: dict[str, object]) -> list[ClosedJaxpr]:
    """The programs that one operation calls: a jitted function, a loop's body, the branches."""
    return [
        part if isinstance(part, ClosedJaxpr) else ClosedJaxpr(part, ())
        for part in jax.tree.leaves(list(parameters.values()))
        if isinstance(part, ClosedJaxpr | Jaxpr)
    ]


def captured_arrays(program: ClosedJaxpr) -> Iterator[Array]:
    """Every captured array, at any depth. A program's text leaves their values out."""
    yield from program.consts
    operands = [each for equation in program.eqns for each in equation.invars]
    yield from (each.val for each in operands + program.jaxpr.outvars if isinstance(each, Literal))
    for equation in program.eqns:
        for inner in inner_programs(equation.params):
            yield from captured_arrays(inner)


def elementwise_primitive(
    native: Unary, on_cpu: Unary, tangent: Callable[[Array, Array, Array], Array]
) -> Unary:
    """One operation, which becomes `on_cpu` or `native` only when it is compiled.

    `tangent` takes the input's tangent, the value and the input.
    """
    operation = Primitive(f"bayesjax_{native.__name__}")

    def differentiate(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        value = operation.bind(*primals)
        return value, tangent(*tangents, value, *primals)

    operation.def_impl(native)
    operation.def_abstract_eval(lambda x: x)
    ad.primitive_jvps[operation] = differentiate
    batching.defvectorized(operation)
    mlir.register_lowering(operation, mlir.lower_fun(native, multiple_results=False))
    mlir.register_lowering(operation, mlir.lower_fun(on_cpu, multiple_results=False), "cpu")
    return operation.bind


class Float64Operation:
    """One step of a caller's trace, whose inside is float64 whatever the caller's precision.

    `jax.enable_x64` is not safe under a caller's `jit` or `grad`. It is safe while the step is
    lowered, when all tracing around it has ended. A subclass is hashable, and says how the step
    behaves under each transformation.
    """

    def bind(self, *operands: Array) -> list[Array]:
        return _FLOAT64.bind(*operands, operation=self)

    def placeholders(self, *operands: Array) -> list[Array]:
        """Arrays with the results' shapes, types and shardings. They are traced, never run."""
        raise NotImplementedError

    def concrete(self, *operands: Array) -> list[Array]:
        """The results when nothing compiles the caller, as under a bare `grad` or `vmap`."""
        raise NotImplementedError

    def lowered(self, devices: int, *operands: Array) -> list[Array]:
        """The results in plain JAX with float64 enabled, for a program on this many devices."""
        raise NotImplementedError

    def jvp(
        self, operands: Sequence[Array], tangents: dict[int, Array]
    ) -> tuple[list[Array], list[Array]]:
        """The results and their tangents, given those of the operands at some positions."""
        raise NotImplementedError

    def vmapped(self, operands: Sequence[Array], axes: Sequence[int | None]) -> list[Array]:
        """The results, with the mapped axis first."""
        raise NotImplementedError


def _result_types(*types: ShapedArray, operation: Float64Operation) -> list[ShapedArray]:
    return jax.make_jaxpr(operation.placeholders)(*types).out_avals


def _differentiate(
    operands: Sequence[Array], tangents: Sequence[Array], operation: Float64Operation
) -> tuple[list[Array], list[Array]]:
    moving = {
        position: tangent
        for position, tangent in enumerate(tangents)
        if type(tangent) is not ad.Zero and jax.typeof(tangent).dtype != jax.dtypes.float0
    }
    return operation.jvp(operands, moving)


def _vectorise(
    _: object, operands: Sequence[Array], axes: Sequence[int | None], operation: Float64Operation
) -> tuple[list[Array], list[int | None]]:
    if all(axis is None for axis in axes):
        results = operation.bind(*operands)
        return results, [None] * len(results)
    results = operation.vmapped(operands, axes)
    return results, [0] * len(results)


def _lower(
    context: mlir.LoweringRuleContext, *values: object, operation: Float64Operation
) -> Sequence:
    # Inside `shard_map` there is no count, and each device sees its own rows.
    devices = getattr(context.module_context.axis_context, "num_devices", 1)
    no_mesh = jax.sharding.AbstractMesh((), ())
    with jax.enable_x64(True), jax.sharding.use_abstract_mesh(no_mesh):
        # Types without shardings allow slicing and padding. XLA still partitions the work.
        plain = [ShapedArray(each.shape, np.dtype(each.dtype)) for each in context.avals_in]  # type: ignore[attr-defined]
        rule = mlir.lower_fun(lambda *operands: operation.lowered(devices, *operands))
        return rule(context.replace(avals_in=plain), *values)


_FLOAT64 = Primitive("bayesjax_float64")
_FLOAT64.multiple_results = True
_FLOAT64.def_impl(lambda *operands, operation: operation.concrete(*operands))
_FLOAT64.def_abstract_eval(_result_types)
ad.primitive_jvps[_FLOAT64] = _differentiate
batching.fancy_primitive_batchers[_FLOAT64] = _vectorise
mlir.register_lowering(_FLOAT64, _lower)
