"""The least and greatest Bayes factor over a family of priors."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.checks import Requirement
from ..._engine.labels.matching import AxisLabels, broadcast_by_label, by_label, with_labels
from ..._engine.methods import Answer, Failure
from ..._engine.precision import is_traced
from ..._engine.records import Record, static
from ..._engine.rowwise import rowwise
from ..._hypotheses import Alternative, Hypothesis
from ..._models.protocol import Model
from ..._numerics.elementary import clamp, log_ratio
from ..._numerics.lbfgs import minimise
from ..._numerics.types import ArrayLike, Real
from ...priors._base import Prior, PriorLike
from ...priors._parameters import bounds_of, check_parameter_names
from ..results import Result
from .comparisons import Comparison
from .odds import exp_of, show_ratio

# The starting points along each side of a box with one, two, three or four sides.
_STARTS = {1: 12, 2: 5, 3: 3, 4: 2}
_STAND_IN_FOR_INFINITY = 1e30


class BayesFactorRange(Result):
    """The extremes of BF10, and the prior's parameters at each."""

    least_log_bf10: Real
    greatest_log_bf10: Real
    least_at: dict[str, Real]
    greatest_at: dict[str, Real]
    converged: Real
    columns = ("least_log_bf10", "greatest_log_bf10", "least_bf10", "greatest_bf10", "converged")

    @property
    def least_bf10(self) -> Real:
        return exp_of(self.least_log_bf10)

    @property
    def greatest_bf10(self) -> Real:
        return exp_of(self.greatest_log_bf10)

    def named_values(self) -> dict[str, Real]:
        places = {"least_at": self.least_at, "greatest_at": self.greatest_at}
        where = {f"{end}_{name}": at[name] for end, at in places.items() for name in at}
        return {**super().named_values(), **where}

    def report(self) -> str:
        def end(log_bf10: Real, at: dict[str, Real]) -> str:
            place = ", ".join(f"{name} = {value:.4g}" for name, value in at.items())
            return f"{show_ratio(float(log_bf10))} (at {place})"

        warning = "" if self.converged else " The search did not converge: the range may be wider."
        return (
            f"BF10 runs from {end(self.least_log_bf10, self.least_at)}"
            f" to {end(self.greatest_log_bf10, self.greatest_at)}.{warning}"
        )


@by_label
def bayes_factor_range(
    data: Model,
    null: Hypothesis | None = None,
    alternative: Alternative | None = None,
    prior: PriorLike | None = None,
    *,
    over: Mapping[str, Sequence[ArrayLike]],
) -> BayesFactorRange:
    """The least and greatest Bayes factor over a box of the prior's parameters.

    L-BFGS descends and climbs from a grid of points in the box.

    Args:
        data: A model holding one data set or a batch.
        null: As in `bayes_factor`.
        alternative: As in `bayes_factor`.
        prior: As in `bayes_factor`.
        over: (low, high) for up to four parameters by name ("params[0]" for a `Density`). The rest
            keep their values in `prior`.

    Returns:
        The two extremes, and the prior's parameters at each.

    >>> import bayesjax as bj
    >>> data = bj.NormalMean(mean=0.5, n=20, sigma=1)
    >>> print(bj.bayes_factor_range(data, null=0, over={"scale": (0.1, 10)}))
    BF10 runs from 0.272 (at scale = 10) to 3.304 (at scale = 0.4472).
    """
    comparison = Comparison.of(data, null, alternative, prior, "prior", fix_prior=True)
    if not isinstance(over, Mapping) or len(over) not in _STARTS:
        raise ValueError(
            'over must give the range of one to four parameters, such as {"scale": (0.1, 2)},'
            f" but is {over!r:.60}"
        )
    assert comparison.prior is not None
    check_parameter_names("over", over, comparison.prior)
    others = {"data": data, "null": null, "alternative": alternative, "prior": prior}
    box, labels = _box(over, comparison.prior, others)
    search = _Search(comparison, box, is_traced((comparison, box)))
    least, greatest, least_at, greatest_at, converged = _extremes(search)
    found = BayesFactorRange(least, greatest, least_at, greatest_at, converged == 1)
    return with_labels(found, labels)


def _box(
    over: Mapping[str, Sequence[ArrayLike]], prior: Prior, others: Mapping[str, object]
) -> tuple[dict[str, tuple[Real, Real]], AxisLabels]:
    """Each parameter's ends as numbers, paired by label with the `others`, and those labels."""
    named = dict(others)
    for name, ends in over.items():
        try:
            named[f"over[{name!r}][0]"], named[f"over[{name!r}][1]"] = ends
        except (TypeError, ValueError):
            raise ValueError(
                f"over[{name!r}] must be a pair (low, high), but is {ends!r:.60}"
            ) from None
    named, labels = broadcast_by_label(named)

    def end(name: str, at: int) -> Real:
        return bounds_of(prior, name).accept(f"over[{name!r}]", named[f"over[{name!r}][{at}]"])

    return {name: (end(name, 0), end(name, 1)) for name in over}, labels


def _between(low: Real, high: Real, share: Real) -> Real:
    """The value this share of the way along, in logs if both ends are positive."""
    positive = low > 0
    growth = log_ratio(jnp.where(positive, high, 1.0), jnp.where(positive, low, 1.0))
    inside = jnp.where(positive, low * jnp.exp(share * growth), low + share * (high - low))
    return clamp(inside, low, high)


class _Search(Record):
    comparison: Comparison
    box: dict[str, tuple[Real, Real]]
    differentiable: bool = static()

    def parameters(self, angles: Real, snap: float = 0.0) -> dict[str, Real]:
        # With share = sin², an extreme on the edge of the box is an ordinary stationary point.
        values = {}
        for (name, (low, high)), share in zip(self.box.items(), jnp.sin(angles) ** 2, strict=True):
            inside = _between(low, high, share)
            values[name] = jnp.where(share < snap, low, jnp.where(share > 1 - snap, high, inside))
        return values

    def log_bf10(self, angles: Real) -> Real:
        return self.comparison.with_parameters(self.parameters(angles)).log_bf10()

    def descend(self, sign: Real, start: Real) -> tuple[Real, Real, Real]:
        def objective(angles: Real) -> tuple[Real, Real]:
            with_value = jax.jacfwd(lambda x: (sign * self.log_bf10(x),) * 2, has_aux=True)
            gradient, value = with_value(angles)
            # The factor is infinite for every prior if the data rule one side out.
            certain = jnp.isinf(value)
            value = jnp.where(certain, jnp.sign(value) * _STAND_IN_FOR_INFINITY, value)
            return value, jnp.where(certain, 0.0, gradient)

        found = jax.vmap(lambda point: minimise(objective, point, longest=0.25))(start)
        best = jnp.argmin(found.value)
        value = found.value[best]
        value = jnp.where(jnp.abs(value) == _STAND_IN_FOR_INFINITY, value * jnp.inf, value)
        close = found.value <= found.value[best] + 1e-10
        usable = (found.value < jnp.inf).all()
        converged = jnp.any(found.converged & close)
        return jnp.where(usable, sign * value, jnp.nan), found.point[best], converged

    def extremes(self) -> tuple:
        count = _STARTS[len(self.box)]
        along = (np.arange(count) + 0.5) * math.pi / (2 * count)
        starts = jnp.asarray(list(itertools.product(along, repeat=len(self.box))), float)
        descend = jax.vmap(jax.lax.stop_gradient(self).descend, (0, None))
        values, angles, converged = descend(jnp.asarray([1, -1], float), starts)
        if self.differentiable:
            # By the envelope theorem, an extreme's derivative is taken at fixed parameters.
            values = jnp.where(jnp.isnan(values), values, jax.vmap(self.log_bf10)(angles))
        places = [self.parameters(place, 1e-9) for place in angles]
        return *values, *places, converged.all()

    def requirements(self) -> Iterable[Requirement]:
        for name, (low, high) in self.box.items():
            yield Requirement(f"over[{name!r}]", high, high >= low, "end no lower than it starts")

    def explain(self) -> None:
        for corner in itertools.product(*self.box.values()):
            # This raises with the cause, if it is the inputs' fault.
            self.comparison.with_parameters(dict(zip(self.box, corner, strict=True))).log_bf10()


_NOT_FOR_ALL = Failure("the Bayes factor does not exist for some of the priors in the box")


@rowwise(requirements=_Search.requirements, explain=_Search.explain)
def _extremes(search: _Search) -> Answer:
    found = search.extremes()
    return Answer(found, {_NOT_FOR_ALL: jnp.isnan(found[0]) | jnp.isnan(found[1])})
