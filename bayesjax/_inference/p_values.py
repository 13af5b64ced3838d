"""The classical exact test, for comparison."""

import functools
import math

import jax.numpy as jnp
import numpy as np

from .._engine.labels.matching import by_label
from .._engine.methods import Answer, Method, RowFunction, as_answer
from .._engine.problems import Tabulation
from .._engine.rowwise import rowwise
from .._hypotheses import Side, as_point, as_side
from .._models.protocol import Model, as_model, with_reduced_data
from .._numerics.distributions.tails import Tails
from .._numerics.elementary import at_most
from .._numerics.types import ArrayLike, Real
from .criterion.brc import criterion_requirements


@by_label
def p_value(data: Model, null: ArrayLike | None = None, alternative: Side | None = None) -> Real:
    """The p-value of a point null. For the exponential ratio this is the F test.

    The test is exact, unless the model's `classical_test` names another kind.

    Args:
        data: A model holding one data set or a batch.
        null: The value to test. By default, the one that means no effect.
        alternative: "greater" or "less" for one tail. By default, twice the smaller tail.

    Returns:
        The p-value of each data set.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> float(bj.p_value(data, null=1))
    0.679
    """
    if _is_omnibus(data, null, alternative):
        return _omnibus_p_value(data)
    return _p_value(*_inputs(data, null, alternative))


def log_p_value(data: Model, null: ArrayLike | None, alternative: Side | None) -> Real:
    """It does not underflow, as a p-value may."""
    if _is_omnibus(data, null, alternative):
        return _omnibus_log_p_value(data)
    return _log_p_value(*_inputs(data, null, alternative))


def _is_omnibus(data: Model, null: ArrayLike | None, alternative: Side | None) -> bool:
    if as_model(data).has("parameter") and not data.has("omnibus_log_p_value"):
        return False
    data.require("omnibus_log_p_value", "p_value")
    usual = data.has("parameter") and np.array_equal(null, data.null_in_use(None))  # type: ignore[arg-type]
    data.refuse_hypotheses(null=None if usual else null, alternative=alternative)
    return True


@rowwise(table=Tabulation(1e-11, floor=100))
def _omnibus_log_p_value(data: Model) -> Real:
    return data.omnibus_log_p_value()


@rowwise(table=Tabulation(1e-11, floor=100), finish=lambda log_p, data: jnp.exp(log_p))
def _omnibus_p_value(data: Model) -> Real:
    return data.omnibus_log_p_value()


def _inputs(
    data: Model, null: ArrayLike | None, alternative: Side | None
) -> tuple[Model, Real, str | None]:
    as_model(data).require("log_tails", "p_value")
    null = as_point("null", data.null_in_use(null), "p_value")
    return data, null, as_side("alternative", alternative)


def _on_side(tails: Tails, side: str | None) -> tuple[Real, ...]:
    """The log tails that count. Each is smooth, as a table needs, and their minimum is not."""
    lower, upper = tails
    return {"less": (lower,), "greater": (upper,), None: (lower, upper)}[side]


def _tails(data: Model, null: Real, side: str | None) -> tuple[Real, ...]:
    return _on_side(data.log_tails(data.parameter.domain.free(null)), side)


def _by_formula(formula: RowFunction, data: Model, null: Real, side: str | None) -> Answer:
    tails, failures = as_answer(formula(data, data.parameter.domain.free(null)))
    return Answer(_on_side(tails, side), failures)


def _methods(data: Model, null: Real, side: str | None) -> list[Method]:
    formulas = data.p_value_methods(null)
    return [each.within(_by_formula) for each in formulas]


def _log_p(tails: tuple[Real, ...], *_: object) -> Real:
    return at_most(functools.reduce(jnp.minimum, tails) + math.log(len(tails)), 0.0)


# An error in a logarithm is a relative error in the chance: at most 7e-9 before that underflows.
_TABLE = Tabulation(1e-11, floor=100, reductions=(with_reduced_data,))


@rowwise(requirements=criterion_requirements, methods=_methods, table=_TABLE, finish=_log_p)
def _log_p_value(data: Model, null: Real, side: str | None) -> tuple[Real, ...]:
    return _tails(data, null, side)


@rowwise(
    requirements=criterion_requirements,
    methods=_methods,
    table=_TABLE,
    finish=lambda tails, *_: jnp.exp(_log_p(tails)),
)
def _p_value(data: Model, null: Real, side: str | None) -> tuple[Real, ...]:
    return _tails(data, null, side)
