"""Arguments as people hold them, turned into numbers."""

import datetime

import jax
import jax.numpy as jnp
import numpy as np

from .._numerics.types import Numbers

#: Types that have no mask, labels or device.
PLAIN = frozenset([float, int, np.float64, np.ndarray, str, bool, type(None)])
_TIMES = (datetime.timedelta, datetime.date, np.timedelta64, np.datetime64)


def as_real(name: str, value: object) -> Numbers:
    """Leave JAX arrays and tracers as they are, and turn anything else into NumPy float64.

    Masked and missing values become NaN.
    """
    if isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 1024):
        return np.float64(value)
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value[()]
    if isinstance(value, jax.Array) and not jnp.iscomplexobj(value):
        return value
    try:
        return _converted(value)
    except _TimeError:
        raise ValueError(
            f"{name} holds durations or dates, which have no unit of their own: divide"
            " durations by one, such as np.timedelta64(1, 'h') for hours"
        ) from None
    except OverflowError:
        raise ValueError(f"{name} holds a whole number too large for floating point") from None
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a number or a rectangular array of numbers, but is {value!r:.60}"
        ) from None


class _TimeError(Exception):
    """NumPy would turn 2 days into 2, and 12 hours into 12."""


def _converted(value: object) -> Numbers:
    if isinstance(value, list | tuple) and not PLAIN.issuperset(map(type, value)):
        # Each part by itself, since NumPy drops the masks of arrays in a list.
        parts = [
            x if isinstance(x, jax.Array) else _converted(np.nan if x is None else x) for x in value
        ]
        on_device = any(isinstance(part, jax.Array) for part in parts)
        return jnp.asarray(parts) if on_device else np.array(parts)
    array = np.asanyarray(value)
    kinds = set(map(type, array.flat)) if array.dtype.kind == "O" else {array.dtype.type}
    if any(issubclass(kind, _TIMES) for kind in kinds):
        raise _TimeError
    if value is None or array.dtype.kind not in "biufO":
        raise TypeError
    return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))[()]
