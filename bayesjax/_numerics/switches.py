"""The quantities inside a function whose zeros mark its steps, kinks and spikes.

`where(x > a, …)` switches branch where x − a is 0, and a spike in (x − m)/s is centred where x − m
is. Those differences are smooth, so their zeros are easy to find however narrow the feature is.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from .._jax_internals import ClosedJaxpr, JaxprEqn, Literal, Var, inner_programs
from .types import Real

# For each operation that is not smooth, what changes sign where it switches.
_SWITCHES: dict[str, Callable[..., list[Real]]] = {
    **dict.fromkeys(("lt", "le", "gt", "ge", "max", "min"), lambda a, b: [a - b]),
    **dict.fromkeys(("abs", "sign"), lambda a: [a]),
    **dict.fromkeys(("floor", "ceil"), lambda a: [jnp.sin(math.pi * a)]),
    "round": lambda a: [jnp.cos(math.pi * a)],
    "rem": lambda a, b: [jnp.sin(math.pi * a / b)],
    "clamp": lambda low, a, high: [a - low, a - high],
}
# Operations that switch at places which no such difference gives.
_HIDDEN_SWITCHES = {
    *("argmax", "argmin", "cummax", "cummin", "reduce_max", "reduce_min", "sort", "top_k"),
    *("atan2", "bitcast_convert_type", "le_to", "lt_to"),
}
_CALLS = {"checkpoint", "closed_call", "custom_jvp_call", "custom_vjp_call", "jit", "remat2"}
_LARGEST_SUM = 256


class Switches(NamedTuple):
    """What a function of x computes on the way, as vectors."""

    branches: Real  # change sign where the function switches branch
    sums: Real  # the results of additions and subtractions
    #: Whether a switch that depends on the parameters is missing from `branches`.
    incomplete: bool


class _Value(NamedTuple):
    array: Real
    on_x: bool = False
    on_parameters: bool = False


def switches(function: Callable[..., Real], x: Real, parameters: Sequence[object]) -> Switches:
    """Evaluate `function(x, *parameters)` one operation at a time, at a single x."""
    program = jax.make_jaxpr(lambda *arguments: function(*arguments))(x, *parameters)
    given = [_Value(leaf, on_parameters=True) for leaf in jax.tree.leaves(parameters)]
    recorder = _Recorder()
    recorder.run(program, [_Value(x, on_x=True), *given])

    def vector(parts: list[Real]) -> Real:
        # The constant keeps the vector from being empty.
        return jnp.concatenate([jnp.ravel(part).astype(x.dtype) for part in (1.0, *parts)])

    return Switches(vector(recorder.branches), vector(recorder.sums), recorder.incomplete)


class _Recorder:
    def __init__(self) -> None:
        self.branches: list[Real] = []
        self.sums: list[Real] = []
        self.incomplete = False

    def run(self, program: ClosedJaxpr, arguments: list[_Value], live: bool = True) -> list[_Value]:
        known = dict(zip(program.jaxpr.constvars, map(_Value, program.consts), strict=True))
        known.update(zip(program.jaxpr.invars, arguments, strict=True))

        def read(name: Var | Literal) -> _Value:
            return _Value(name.val) if isinstance(name, Literal) else known[name]

        for equation, matters in zip(program.eqns, _live(program), strict=True):
            results = self._step(equation, list(map(read, equation.invars)), live and matters)
            known.update(zip(equation.outvars, results, strict=True))
        return list(map(read, program.jaxpr.outvars))

    def _step(self, equation: JaxprEqn, operands: list[_Value], live: bool) -> list[_Value]:
        name = equation.primitive.name
        if name in _CALLS:
            return self.run(inner_programs(equation.params)[0], operands, live)
        arrays = [each.array for each in operands]
        results = equation.primitive.bind(*arrays, **equation.params)
        on_x = any(each.on_x for each in operands)
        on_parameters = any(each.on_parameters for each in operands)
        if live and on_x:
            if name in _SWITCHES and _on_reals(equation):
                self.branches += _SWITCHES[name](*arrays)
            elif name in ("add", "sub") and _on_reals(equation) and results.size <= _LARGEST_SUM:
                self.sums.append(results)
            elif on_parameters and _has_switch(equation):
                self.incomplete = True
        results = results if equation.primitive.multiple_results else [results]
        return [_Value(each, on_x, on_parameters) for each in results]


def _live(program: ClosedJaxpr) -> list[bool]:
    """Which operations reach the result, other than as a shift such as that of `logsumexp`."""
    needed = {each for each in program.jaxpr.outvars if isinstance(each, Var)}
    flags = []
    for equation in reversed(program.eqns):
        flags.append(not needed.isdisjoint(equation.outvars))
        if flags[-1] and equation.primitive.name != "stop_gradient":
            needed.update(each for each in equation.invars if isinstance(each, Var))
    return flags[::-1]


def _on_reals(equation: JaxprEqn) -> bool:
    return any(jnp.issubdtype(each.aval.dtype, jnp.floating) for each in equation.invars)  # type: ignore[attr-defined]


def _has_switch(equation: JaxprEqn) -> bool:
    name = equation.primitive.name
    if name == "convert_element_type":
        return _on_reals(equation) and jnp.issubdtype(equation.params["new_dtype"], jnp.integer)
    if name in _SWITCHES or name in _HIDDEN_SWITCHES:
        return _on_reals(equation)
    return any(
        live and _has_switch(each)
        for inner in inner_programs(equation.params)
        for each, live in zip(inner.eqns, _live(inner), strict=True)
    )
