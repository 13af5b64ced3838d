"""A posterior in the role of a prior: the earlier prior times the earlier data's likelihood.

Nothing here is normalised, since the verbs divide by the prior's mass on each hypothesis. So the
components of a mixture keep their first weights, and none of them can underflow.
"""

from collections.abc import Iterable

from ..._domains import Domain
from ..._engine.checks import Requirement
from ..._engine.records import static
from ..._models.protocol import Model
from ..._numerics.elementary import at_least, at_most
from ..._numerics.types import Anchor, Real
from ...priors import Mixture, Prior
from ...priors._discrete import PointMasses
from ..marginals import Integrand, log_likelihood_at


class _Update(Prior):
    prior: Prior
    data: Model
    #: Whether the earlier prior is the model's reference prior, which may be improper.
    reference: bool = static()
    verified = False

    @property
    def original(self) -> Prior:
        return self.prior.original

    def with_original(self, original: Prior) -> Prior:
        return self.replace(prior=self.prior.with_original(original))

    def constraints(self) -> Iterable[Requirement]:
        yield from self.prior.requirements()
        yield from self.data.requirements()
        if self.reference:
            yield from self.data.reference_requirements()

    def __str__(self) -> str:
        return f"{'the reference prior' if self.reference else self.prior}, updated by earlier data"


class _UpdatedDensity(_Update):
    def _integrand(self) -> Integrand:
        return Integrand(self.prior, self.data, self.data.parameter.domain)

    @property
    def domain(self) -> Domain:  # type: ignore[override]
        return self._integrand().domain

    @property
    def has_poles(self) -> bool:  # type: ignore[override]
        return self.prior.has_poles

    def log_free_density(self, free: Real) -> Real:
        return self._integrand()(free)

    def anchors(self) -> list[Anchor]:
        integrand = self._integrand()
        return integrand.with_further_anchors(integrand.anchors())

    def location(self) -> Anchor:
        return self._integrand().anchors()[-1]

    def support(self) -> tuple[Real, Real]:
        (low, high), (least, greatest) = self.prior.support(), self.data.support()
        return at_least(low, least), at_most(high, greatest)

    def computable_range(self, domain: Domain) -> tuple[float, float]:
        return self.prior.computable_range(domain)


class _UpdatedPointMasses(_Update, PointMasses):
    prior: PointMasses

    def log_factors(self, values: Real) -> Real:
        return self.prior.log_factors(values) + log_likelihood_at(self.data, values)


def updated(prior: Prior, data: Model, reference: bool = False) -> Prior:
    """The prior after these data. It is in the form that `as_prior` gives, as `prior` must be."""
    if isinstance(prior, Mixture):
        return prior.replace(components=tuple(updated(each, data) for each in prior.components))
    if isinstance(prior, PointMasses):
        return _UpdatedPointMasses.unchecked(
            table=prior.table, prior=prior, data=data, reference=False
        )
    return _UpdatedDensity.unchecked(prior=prior, data=data, reference=reference)
