"""The fractional and Schwarz Bayes factors, which need no prior."""

from collections.abc import Iterable

import jax.numpy as jnp

from ..._engine.checks import Requirement
from ..._engine.problems import Tabulation
from ..._engine.rowwise import Rowwise, rowwise
from ..._hypotheses import (
    Alternative,
    Hypothesis,
    as_point,
    interior_requirement,
    point_requirements,
)
from ..._models.protocol import Model, with_reduced_data
from ..._numerics.elementary import log
from ..._numerics.types import Real
from ...priors._base import PriorLike
from ..marginals import log_likelihood_at


def without_prior(
    data: Model,
    null: Hypothesis | None,
    alternative: Alternative | None,
    prior: PriorLike | None,
    method: str,
) -> tuple[Rowwise, tuple]:
    """The computation of log BF10 by this method, and its inputs."""
    verb = f"the {method} Bayes factor"
    for name, value in (("prior", prior), ("alternative", alternative)):
        if value is not None:
            raise ValueError(
                f"{name} cannot be given for {verb}, which is two-sided and has no prior"
            )
    fractional = method == "fractional"
    data.require("log_tempered_posterior" if fractional else "log_likelihood_maximum", verb)
    return _fractional if fractional else _schwarz, (data, as_point("null", null, verb))


def _requirements(data: Model, null: Real) -> Iterable[Requirement]:
    yield from point_requirements("null", null, data.parameter.domain)
    yield from data.training_requirements()


def _fractional_requirements(data: Model, null: Real) -> Iterable[Requirement]:
    yield from _requirements(data, null)
    yield interior_requirement("null", null, data.parameter.domain)


_TABLE = Tabulation(1e-9, floor=1, reductions=(with_reduced_data,))


@rowwise(requirements=_requirements, table=_TABLE)
def _schwarz(data: Model, null: Real) -> tuple[Real]:
    """The maximised likelihood ratio over the root of the sample size (Schwarz, 1978)."""
    ratio = data.log_likelihood_maximum() - log_likelihood_at(data, null)
    return (ratio - log(data.sample_size()) / 2,)


@rowwise(requirements=_fractional_requirements, table=_TABLE)
def _fractional(data: Model, null: Real) -> tuple[Real]:
    """O'Hagan (1995), with the fraction that a minimal training sample is of the data."""
    free, fraction = data.parameter.domain.free(null), data.training_size / data.sample_size()
    trained = data.log_tempered_posterior(free, fraction)
    return (trained - data.log_tempered_posterior(free, jnp.ones_like(fraction)),)
