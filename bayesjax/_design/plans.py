"""From a verb's arguments to a study, a truth and the cells of their grid."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

import jax
import numpy as np

from .._domains import REALS
from .._engine.arguments import as_real
from .._engine.batches import batch_shape, select_rows
from .._engine.checks import Requirement, enforce
from .._engine.precision import is_traced, to_host
from .._engine.records import Shared
from .._hypotheses import point_requirements
from .._models.protocol import Model
from .._models.studies import Study
from .._numerics.types import ArrayLike, Real
from ..priors._base import PriorLike
from .design_priors import DesignPrior, is_prior

T = TypeVar("T")
#: The parameter's true value, or a design prior to draw it from.
Truth: TypeAlias = ArrayLike | PriorLike


def model_class(model: object) -> type[Model]:
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise ValueError(f"model must be a class such as ExponentialRatio, but is {model!r:.60}")
    return model


def study_type(model: type[Model], verb: str) -> type[Study]:
    by_hand = model_class(model).has("raw_data") and verb in ("simulate", "draw", "sequential")
    model.require("study", f"{verb} with no generator" if by_hand else verb)
    return model.study


def has_two_groups(model: type[Model]) -> bool:
    if model.has("study"):
        return "n2" in model.study.quantities()
    return model.has("raw_data") and model.raw_data.groups == 2


def smallest_size(model: type[Model]) -> int:
    return model.study.smallest if model_class(model).has("study") else 1


def second_size(model: type[Model], n: Real, allocation: Real) -> Real | None:
    """`allocation` × `n` rounded up, which must not turn 1.1 × 50 into 56."""
    if not has_two_groups(model):
        return None
    return n if allocation == 1 else np.ceil(np.round(allocation * n, 6)).astype(int)


def plan(
    model: type[Model],
    verb: str,
    n: ArrayLike,
    n2: ArrayLike | None,
    settings: dict[str, ArrayLike],
) -> Study:
    """The study of these sizes. `settings` are what else the model needs, such as `sigma`."""
    kind = study_type(model, verb)
    given = {"n": n, **settings}
    if n2 is not None or has_two_groups(model):
        given["n2"] = n if n2 is None else n2
    names = [field.name for field in dataclasses.fields(kind)]
    if unknown := given.keys() - set(names):
        known = ", ".join(names)
        raise ValueError(f"{min(unknown)} is not a setting of {model.__name__}, which has {known}")
    for field in dataclasses.fields(kind):
        if field.name not in given and field.default is dataclasses.MISSING:
            meaning = field.metadata["meaning"]
            raise ValueError(f"{field.name} ({meaning}) is needed to plan a {model.__name__} study")
    return kind(**given)


def as_settings(model: type[Model], verb: str, settings: dict[str, ArrayLike]) -> dict[str, Real]:
    """The settings checked and converted, as a study of any size would hold them."""
    study = plan(model, verb, model.study.smallest, None, settings)
    return {name: getattr(study, name) for name in settings}


def as_truth(model: type[Model], truth: Truth) -> Real | DesignPrior:
    # For a model with no single parameter, the generator gives the truth its meaning.
    domain = model.parameter.domain if model.has("parameter") else REALS
    if is_prior(truth):
        return DesignPrior.of(truth, domain)
    truth = as_real("truth", truth)
    if not is_traced(truth):
        enforce(point_requirements("truth", to_host(truth), domain))
    return truth


def whole_number(name: str, value: ArrayLike, least: int = 1, most: float = 2**53) -> int:
    number = as_real(name, value)
    if number.ndim or is_traced(number):
        raise ValueError(f"{name} must be one concrete number")
    fits = (number % 1 == 0) & (least <= number <= most)
    enforce([Requirement(name, number, fits, f"be a whole number from {least} to {most:.3g}")])
    return int(value if isinstance(value, int | np.integer) else number)


def one_number(name: str, value: Real) -> float:
    if np.ndim(value):
        raise ValueError(f"{name} must be one number")
    return float(concrete(value, name))


def concrete(tree: T, what: str) -> T:
    """The pytree on the host. `what` names it in the error if it is traced."""
    if is_traced(tree):
        raise ValueError(f"{what} must be concrete, not traced by jit, vmap or grad")
    return to_host(tree)


def joined(join: Callable[..., Real], *parts: T, is_leaf: Callable[..., bool] | None = None) -> T:
    """Join data sets field by field. They share any tables, such as a nuisance prior's."""

    def visit(*leaves: Real) -> Real:
        return leaves[0] if isinstance(leaves[0], Shared) else join(*leaves)

    def stops(node: object) -> bool:
        return isinstance(node, Shared) or (is_leaf is not None and is_leaf(node))

    return jax.tree.map(visit, *parts, is_leaf=stops)


def cells(tree: T) -> tuple[tuple[int, ...], Iterator[T]]:
    """The shape that a pytree's leaves broadcast to, and the pytree at each place in it."""
    shape = batch_shape(tree)
    return shape, (select_rows(tree, shape, index) for index in np.ndindex(shape))
