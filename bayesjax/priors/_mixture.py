"""A weighted mixture of priors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._domains import REALS, Domain
from .._engine.checks import NON_NEGATIVE, Requirement, enforce
from .._engine.precision import is_traced, to_host
from .._numerics.types import Real
from ._base import Prior, show_parameter
from ._discrete import Discrete, PointMasses


class Mixture(Prior):
    """A mixture of any priors. Each is normalised and integrated on its own, so none is missed.

    Its parameters are named "weights[0]", "components[0].scale" and so on.

    Args:
        components: A list of priors: built in, `Discrete`, `Density`, `Mixture` or NumPyro's.
        weights: One for each component, in proportion to its mass. Each may be an array that
            broadcasts against the data.

    >>> import bayesjax as bj
    >>> prior = bj.priors.Mixture([bj.priors.Uniform(0, 1), bj.priors.Uniform(8, 9)], [3, 1])
    >>> float(bj.prior_odds(prior, bj.Interval(0, 2)).odds01)
    3.0
    """

    components: Sequence[Any]
    weights: Sequence[Real]

    def __post_init__(self) -> None:
        try:
            components, weights = tuple(self.components), tuple(self.weights)
        except TypeError:
            raise ValueError("components and weights must be two lists of one length") from None
        if not components or len(components) != len(weights):
            raise ValueError(
                "components and weights must be two lists of one length,"
                f" but have lengths {len(components)} and {len(weights)}"
            )
        for each in components:
            if not isinstance(each, Prior) and not hasattr(each, "log_prob"):
                raise ValueError(f"components must be priors, but one is {each!r:.60}")
        weights = tuple(NON_NEGATIVE.accept(f"weights[{at}]", w) for at, w in enumerate(weights))
        self.__dict__.update(components=components, weights=weights)
        if not is_traced(weights):
            enforce(self.replace(weights=to_host(weights))._weight_requirements())

    def _weight_requirements(self) -> Iterable[Requirement]:
        for at, weight in enumerate(self.weights):
            yield NON_NEGATIVE.requirement(f"weights[{at}]", weight)
        yield Requirement("weights", None, sum(self.weights) > 0, "give the prior some mass")

    def constraints(self) -> Iterable[Requirement]:
        yield from self._weight_requirements()
        for each in self.components:
            yield from each.requirements() if isinstance(each, Prior) else ()

    @property
    def shares(self) -> tuple[Real, ...]:
        """The weights, scaled to add up to 1."""
        total = sum(self.weights)
        return tuple(weight / total for weight in self.weights)

    @property
    def verified(self) -> bool:  # type: ignore[override]
        return all(each.verified for _, each in terms(self))

    @property
    def domain(self) -> Domain:  # type: ignore[override]
        domains = {getattr(each, "domain", REALS) for each in self.components}
        return domains.pop() if len(domains) == 1 else REALS

    def __str__(self) -> str:
        names = (
            each if isinstance(each, Prior) else type(each).__name__ for each in self.components
        )
        parts = (f"{show_parameter(w)} {name}" for w, name in zip(self.shares, names, strict=True))
        return f"Mixture({' + '.join(parts)})"


def terms(prior: Prior) -> Iterator[tuple[Real, Prior]]:
    """The priors that a mixture is made of, at any depth, each with its share of the whole."""
    if not isinstance(prior, Mixture):
        yield 1.0, prior
        return
    for share, component in zip(prior.shares, prior.components, strict=True):
        yield from ((share * part, each) for part, each in terms(component))


def is_discrete(prior: Prior | None) -> bool:
    """Whether all of a prior's mass is on single values."""
    if isinstance(prior, Mixture):
        return all(map(is_discrete, prior.components))
    return isinstance(prior, PointMasses | Discrete)


def atoms_of(prior: Prior) -> list[Real]:
    """The distinct values that have mass of their own, in a concrete prior."""
    tables = [each.table.value for _, each in terms(prior) if isinstance(each, PointMasses)]
    return sorted({value for table in tables for value in table.values})
