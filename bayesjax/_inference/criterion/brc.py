"""The Bayesian reference criterion (Bernardo, 1999; Bernardo and Rueda, 2002)."""

from collections.abc import Iterable

import jax.numpy as jnp
import numpy as np

from ..._engine.checks import POSITIVE, Requirement, broadcast_shape
from ..._engine.labels.matching import by_label
from ..._engine.precision import apply
from ..._engine.problems import Tabulation
from ..._engine.rowwise import rowwise
from ..._hypotheses import as_point, point_requirements
from ..._jax_internals import Tracer
from ..._models.protocol import Model, as_model, with_reduced_data
from ..._numerics.types import ArrayLike, Real
from ..results import Labels, Result, grade
from ..ties import exceeds
from .expected_loss import PosteriorQuadrature


class Criterion(Result):
    """The reference criterion's verdict on a point null."""

    statistic: Real
    threshold: Real
    ruled_out: Real
    columns = ("statistic", "threshold", "reject", "evidence")

    @property
    def reject(self) -> Real:
        """Whether d exceeds the threshold, or the data rule the null out."""
        return apply(lambda _, r: exceeds(r.statistic, r.threshold) | (r.ruled_out != 0), self)

    @property
    def evidence(self) -> Labels:
        """Against the null: "none" up to 1, "weak" to 2.5, "mild" to 5, then "significant"."""
        statistic = np.where(self.ruled_out, np.inf, self.statistic)
        return grade(statistic, (1, 2.5, 5), ("none", "weak", "mild", "significant"))

    def report(self) -> str:
        if self.ruled_out:
            return f"d = {self.statistic:.4g}. The data are impossible under the null: rejected."
        strength = "no" if self.evidence == "none" else self.evidence
        return (
            f"d = {self.statistic:.4g}: {strength} evidence against the null,"
            f" which is {'rejected' if self.reject else 'not rejected'} at d > {self.threshold:g}."
        )


@by_label
def brc(data: Model, null: ArrayLike | None = None, threshold: ArrayLike = 5) -> Criterion:
    """Test a point null by the Bayesian reference criterion.

    The statistic d is the posterior mean of the intrinsic loss under the reference prior: the
    information, in nats, that one expects to lose by acting as if the null were true.

    Args:
        data: A model holding one data set or a batch.
        null: The value to test. By default, the one that means no effect.
        threshold: The null is rejected if d exceeds this.

    Returns:
        d, whether it rejects the null, and the strength of the evidence in words.

    >>> import bayesjax as bj
    >>> print(bj.brc(bj.ExponentialRatio(events1=9, time1=359, events2=21, time2=182), null=1))
    d = 6.111: significant evidence against the null, which is rejected at d > 5.
    """
    as_model(data).require("loss", "brc")
    null = as_point("null", data.null_in_use(null), "brc")
    threshold = POSITIVE.accept("threshold", threshold)
    statistic = _expected_loss(data, null)
    if threshold.ndim:
        broadcast_shape(data=statistic, threshold=threshold)
    if isinstance(threshold, Tracer):
        statistic = statistic * jnp.where(POSITIVE.contains(threshold), 1, np.nan)
    if not (data.has("support") or data.has("rules_out")):
        return Criterion(statistic, threshold, np.False_)
    return Criterion(statistic, threshold, apply(lambda _, d, n: d.rules_out(n), data, null))


def criterion_requirements(data: Model, null: Real, *_: object) -> Iterable[Requirement]:
    """Those of any test of a point null under the reference prior."""
    yield from point_requirements("null", null, data.parameter.domain)
    yield from data.reference_requirements()


def _with_null_shifted(data: Model, null: Real) -> tuple[Model, Real]:
    """d depends on how far the null is from the posterior, and not on where both are."""
    domain = data.parameter.domain
    return data.standard(), domain.value(domain.free(null) - data.shift())


@rowwise(
    requirements=criterion_requirements,
    methods=lambda data, null: data.criterion_methods(),
    table=Tabulation(3e-11, reductions=(with_reduced_data, _with_null_shifted)),
)
def _expected_loss(data: Model, null: Real) -> Real:
    return PosteriorQuadrature.of(data).expected_loss(data.parameter.domain.free(null))
