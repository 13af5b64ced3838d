"""From predictors and a response to least-squares fits, by a QR decomposition."""

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import FINITE, broadcast_shape
from ..._engine.errors import RowError
from ..._engine.labels.matching import aligned, index_of
from ..._engine.methods import Answer, only_if
from ..._engine.precision import is_traced
from ..._engine.records import Record, static, with_axes
from ..._engine.rowwise import rowwise
from ..._numerics.types import ArrayLike, Real
from ..means.moments import spread
from ..raw.samples import Rectangular

if TYPE_CHECKING:
    import pandas as pd

# A predictor that has less than this share of its length to itself is collinear, as in R's `lm`.
_COLLINEAR = 1e-7
_EPSILON = np.finfo(float).eps


class Fit(NamedTuple):
    """The shares of the response's sum of squares. Each keeps its digits when it is small."""

    explained: Real
    unexplained: Real


class Design(Record):
    """Checked predictors, with a column for each, and the response."""

    x: Real = with_axes(2)
    y: Real = with_axes(1)
    #: Whether every subset of the predictors is fitted, and not just all of them together.
    subsets: bool = static()


def as_design(x: ArrayLike, y: ArrayLike, subsets: bool = False) -> tuple[Design, list[str]]:
    """The design, and the names of its predictors."""
    x_index, y_index = index_of(x), index_of(y)
    if x_index is not None and y_index is not None:
        # Only the rows are paired, whatever the columns are called.
        order = aligned({"x": _positions(x_index), "y": _positions(y_index)})[0]["y"]
        y = y.iloc[order.to_numpy()]
    is_frame = x_index is not None and np.ndim(x) == 2
    columns = list(x.items()) if is_frame else []
    for title, column in columns:  # so that an error names the column
        FINITE.accept(f"predictor {title!r}", column)
    predictors, response = FINITE.accept("x", x), FINITE.accept("y", y)
    if predictors.ndim == 0 or response.ndim == 0:
        raise ValueError("x and y must be lists of observations, but one is a single number")
    predictors = predictors[:, None] if predictors.ndim == 1 else predictors
    response = response.T if hasattr(y, "columns") else response
    n, count = predictors.shape[-2:]
    if response.shape[-1] != n or not count:
        raise ValueError(
            "x must have a row for each observation of y and a column for each predictor,"
            f" but x has shape {predictors.shape} and y has {response.shape[-1]} observations"
        )
    if n < count + 2:
        raise ValueError(f"y must have at least {count + 2} observations for x, but has {n}")
    broadcast_shape(
        x=np.broadcast_to(0, predictors.shape[:-2]), y=np.broadcast_to(0, response.shape[:-1])
    )
    names = [str(title) for title, _ in columns] or [f"x{place + 1}" for place in range(count)]
    return Design(predictors, response, subsets), names


def _positions(index: "pd.Index") -> "pd.Series":
    import pandas as pd

    return pd.Series(range(len(index)), index)


def fit(design: Design, names: Sequence[str]) -> Fit:
    """In float64. Degenerate data raise an error that names the columns, or give NaN if traced."""
    if any(isinstance(each, jax.Array) for each in (design.x, design.y)):
        found, status = _fit_in_jax.answers(design)
        if is_traced(status) or not status.any():
            return found
        design = jax.tree.map(lambda each: np.asarray(each, float), design)
    with np.errstate(all="ignore"):
        triangle, constant, dependent = _triangle(np, design)
    _refuse_degenerate(triangle, constant, dependent, names)
    return _shares(np, triangle, design.subsets)


@rowwise()
def _fit_in_jax(design: Design) -> Answer:
    triangle, constant, dependent = _triangle(jnp, design)
    return only_if(~(constant | dependent).any(), _shares(jnp, triangle, design.subsets))


def _triangle(xp: ModuleType, design: Design) -> tuple[Real, Real, Real]:
    """R of the QR decomposition of the centred columns of unit length, with the response last.

    With it come two masks: of the constant columns, and of those that earlier ones account for.
    """
    x, y = xp.swapaxes(design.x, -1, -2), design.y[..., None, :]
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    columns = xp.concatenate([xp.broadcast_to(v, batch + v.shape[-2:]) for v in (x, y)], -2)
    centred, length = spread(Rectangular(xp, {"x": columns}), columns, abs(columns))
    constant = length == 0
    length = xp.where(constant, 1.0, length)
    unit_columns = centred.deviations / length[..., None]
    triangle = xp.linalg.qr(xp.swapaxes(unit_columns, -1, -2), mode="r")
    # Columns far from 0 were rounded coarsely, which can hide an exact dependence.
    rounding = 4 * _EPSILON * columns.shape[-1] ** 0.5 * (abs(columns).mean(-1) / length).max(-1)
    is_predictor = np.arange(columns.shape[-2]) < columns.shape[-2] - 1
    least = xp.where(is_predictor, _COLLINEAR, 1e-8) + rounding[..., None]
    return triangle, constant, ~(abs(xp.diagonal(triangle, 0, -2, -1)) > least)


def _shares(xp: ModuleType, triangle: Real, subsets: bool) -> Fit:
    if not subsets:
        return Fit((triangle[..., :-1, -1] ** 2).sum(-1), triangle[..., -1, -1] ** 2)
    # Each predictor in turn doubles the triangles, and makes them smaller. To leave it out, drop
    # its column and restore the shape. To keep it, drop its row too, which is what it explains.
    triangles = triangle[..., None, :, :]
    explained = xp.zeros_like(triangles[..., 0, 0])
    while triangles.shape[-1] > 1:
        explained = xp.concatenate([explained, explained + triangles[..., 0, -1] ** 2], -1)
        without = xp.linalg.qr(triangles[..., 1:], mode="r")
        triangles = xp.concatenate([without, triangles[..., 1:, 1:]], -3)
    return Fit(explained, triangles[..., 0, 0] ** 2)


def _refuse_degenerate(
    triangle: np.ndarray, constant: np.ndarray, dependent: np.ndarray, names: Sequence[str]
) -> None:
    faulty = constant if constant.any() else dependent
    if not faulty.any():
        return
    index = tuple(np.argwhere(faulty)[0][:-1])
    alike = (faulty == faulty[index]).all(-1)
    if constant.any():
        subject = _listed(names, constant[index][:-1]) or "y"
        raise RowError(f"{subject} must not be constant", alike)
    last = int(np.argmax(dependent[index]))
    weights = abs(np.linalg.solve(triangle[index][:last, :last], triangle[index][:last, last]))
    involved = np.append(weights > 1e-5 * weights.max(initial=0), True)
    if last == len(names):
        subject = _listed(names, involved[:-1])
        raise RowError(f"y must not be an exact linear function of {subject}", alike)
    raise RowError(f"{_listed(names, involved)} must not be collinear: leave one out", alike)


def _listed(names: Sequence[str], chosen: np.ndarray) -> str:
    quoted = [repr(names[place]) for place in np.flatnonzero(chosen).tolist()]
    if len(quoted) < 2:
        return f"predictor {quoted[0]}" if quoted else ""
    return f"predictors {', '.join(quoted[:-1])} and {quoted[-1]}"
