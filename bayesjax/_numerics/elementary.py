"""Elementary functions that vectorise.

On a CPU, XLA calls the C library for each float64 logarithm, which also keeps the whole loop
around it scalar. These versions are plain arithmetic and right to a few units in the last place.
Each ends in a division: XLA repeats cheap operations wherever their result is used, but not that.
"""

import math
import sys
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from .._jax_internals import elementwise_primitive
from .interpolation.chebyshev import polynomial
from .types import Real

T = TypeVar("T")
Unary = Callable[[Real], Real]

EPSILON = sys.float_info.epsilon
TINY = sys.float_info.min
# Below this many elements, the C library's time is less than the compiler's.
_WORTH_VECTORISING = 1024
# From this many, a function gains by a loop of its own.
_WORTH_OWN_LOOP = 2**15
#: Where `exp` and `expm1` level off, with room left to multiply them by a count.
LARGEST_EXPONENT = 680.0
_ONE_BITS = 0x3FF0000000000000
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_TWO_TO_52_BITS = 0x4330000000000000
_PADE = [math.comb(6, j) / math.perm(12, j) for j in range(7)]
# 2·atanh(s)/s as a polynomial in s², interpolated at Chebyshev points for |s| ≤ 0.172.
_ATANH = (
    2.0,
    0.6666666666666768,
    0.3999999999928083,
    0.2857142876550612,
    0.22222196538229566,
    0.18183659811786934,
    0.1531177663826764,
    0.14817550013327352,
)
_LOG2_HIGH = 0.6931471803691238
_LOG2_LOW = 1.9082149292705877e-10


def _log_double(x: Real, x_minus_one: Real | None = None, ordinary: bool = False) -> Real:
    # x = 2^k·m with m in [√½, √2), and log m = 2·atanh((m − 1)/(m + 1)).
    bits = lax.bitcast_convert_type(x, jnp.int64) + (_ONE_BITS - _SQRT_HALF_BITS)
    m = lax.bitcast_convert_type((bits & (2**52 - 1)) + _SQRT_HALF_BITS, jnp.float64)
    biased = lax.shift_right_logical(bits, jnp.int64(52)) | _TWO_TO_52_BITS
    k = lax.bitcast_convert_type(biased, jnp.float64) - (2.0**52 + 1023)
    f = m - 1 if x_minus_one is None else jnp.where(k == 0, x_minus_one, m - 1)
    series = polynomial(_ATANH, (f / (m + 1)) ** 2)
    scaled = k * math.log(2) * (m + 1) + f * series
    if not ordinary:
        special = jnp.where(x == 0, -jnp.inf, jnp.where(x > 0, x, jnp.nan))
        scaled = jnp.where((x > 0) & (x < jnp.inf), scaled, special)
    return scaled / (m + 1)


def _ordinary_log1p_double(x: Real) -> Real:
    def log1p(x: Real) -> Real:
        return _log_double(1 + x, x, ordinary=True)

    if x.size < _WORTH_OWN_LOOP:
        return log1p(x)
    # A CPU overlaps the iterations of a short loop, but not if it chains several such functions.
    # XLA cannot fuse across a branch.
    return lax.cond(lax.optimization_barrier(True), log1p, lambda same: same, x)


def _exp_parts(x: Real) -> tuple[Real, Real, Real]:
    """eˣ = power·(even + odd)/(even − odd), by Padé's approximant. The power is 2^k, or 0."""
    k = jnp.floor(x * (1 / math.log(2)) + 0.5)
    r = x - k * _LOG2_HIGH - k * _LOG2_LOW
    bits = lax.bitcast_convert_type(k + (2.0**52 + 1023), jnp.int64)
    power = lax.bitcast_convert_type(bits << 52, jnp.float64)
    return power, polynomial(_PADE[::2], r * r), r * polynomial(_PADE[1::2], r * r)


def _exp_double(x: Real) -> Real:
    power, even, odd = _exp_parts(at_least(x, -709.0))
    return power * (even + odd) / (even - odd)


def _expm1_double(x: Real) -> Real:
    power, even, odd = _exp_parts(at_least(x, -60.0))
    return (2 * odd * power + (power - 1) * (even - odd)) / (even - odd)


def _elementwise(
    native: Unary, arithmetic: Unary, tangent: Callable[[Real, Real, Real], Real]
) -> Unary:
    """One JAX operation that is spelt out as `arithmetic` only where that pays.

    The choice waits for the shape that `vmap` leaves, and until then there is one step to trace
    and differentiate, not forty. `tangent` takes the input's tangent, the value and the input.
    """

    def on_cpu(x: Real) -> Real:
        large = x.dtype == jnp.float64 and x.size >= _WORTH_VECTORISING
        return arithmetic(x) if large else native(x)

    operation = elementwise_primitive(native, on_cpu, tangent)
    return lambda x: operation(jnp.asarray(x, jnp.result_type(x, 1.0)))


def _log1p_tangent(tangent: Real, _: Real, x: Real) -> Real:
    return tangent / (1 + x)


log = _elementwise(lax.log, _log_double, lambda tangent, _, x: tangent / x)
log1p = _elementwise(lax.log1p, lambda x: _log_double(1 + x, x), _log1p_tangent)
#: Quicker than `log1p`, for callers whose argument is finite and above −1. It can lose a NaN.
ordinary_log1p = _elementwise(lax.log1p, _ordinary_log1p_double, _log1p_tangent)
_exp = _elementwise(lax.exp, _exp_double, lambda tangent, value, _: tangent * value)
_expm1 = _elementwise(lax.expm1, _expm1_double, lambda tangent, value, _: tangent * (value + 1))


def value_and_slope(function: Callable[[Real], T], x: Real) -> tuple[T, T]:
    """A function's result, and its derivative as every element of `x` rises by one."""
    return jax.jvp(function, (x,), (jnp.ones_like(x),))


def at_most(x: Real, limit: Real) -> Real:
    """The smaller of the two. It keeps a NaN in `x`, and at a tie the derivative of `x`."""
    return jnp.where(x > limit, limit, x)


def at_least(x: Real, limit: Real) -> Real:
    return jnp.where(x < limit, limit, x)


def clamp(x: Real, low: Real, high: Real) -> Real:
    return at_most(at_least(x, low), high)


def magnitude(x: Real) -> Real:
    """|x| with slope 1 at 0, so that a smooth even function of it keeps its curvature there."""
    return jnp.where(x < 0, -x, x)


def larger_first(a: Real, b: Real) -> tuple[Real, Real]:
    """The two in order of magnitude."""
    swap = magnitude(a) <= magnitude(b)
    return jnp.where(swap, b, a), jnp.where(swap, a, b)


def exp(x: Real) -> Real:
    """eˣ, held finite so that a negligible node cannot turn a derivative into NaN."""
    return _exp(at_most(x, LARGEST_EXPONENT))


def expm1(x: Real) -> Real:
    """eˣ − 1, held finite as `exp` is."""
    return _expm1(at_most(x, LARGEST_EXPONENT))


def sqrt(x: Real) -> Real:
    """For a divisor. XLA would turn a/√x into a reciprocal root, which stops vectorisation."""
    return jnp.where(x < 0, jnp.nan, jnp.sqrt(x))


def log_ratio(a: Real, b: Real) -> Real:
    """log(a/b), with no overflow in the quotient and no cancellation between two logs."""
    return 2 * log(jnp.sqrt(a) / sqrt(b))


def softplus(x: Real) -> Real:
    """log(1 + eˣ)."""
    return at_least(x, 0.0) + log1p(exp(-magnitude(x)))


def log_cosh(x: Real) -> Real:
    """log cosh x, with full relative accuracy near 0."""
    near = at_most(magnitude(x), 20.0)
    grown = expm1(near)
    return log1p(grown * grown / (2 + 2 * grown)) + (magnitude(x) - near)


def sinh_cosh(x: Real) -> tuple[Real, Real]:
    """Both from one exponential, with full relative accuracy near 0."""
    grown = expm1(magnitude(x))
    shrunk = 1 / (1 + grown)
    sinh = grown * (1 + shrunk) / 2
    return jnp.where(x < 0, -sinh, sinh), sinh + shrunk


def arcsinh(x: Real) -> Real:
    size = magnitude(x)
    near = at_most(size, 1e9)
    # Beyond `near`, the function is log 2x to the last place.
    excess = near + near * near / (1 + jnp.sqrt(1 + near * near))
    value = log1p(jnp.where(size > near, 2 * size - 1, excess))
    return jnp.where(x < 0, -value, value)
