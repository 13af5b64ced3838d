"""The fractional and Schwarz Bayes factors, which need no prior."""

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp

from .._hypotheses import as_point, interior_requirement, point_requirements
from .._models.protocol import Model
from .._numerics.checks import Requirement
from .._numerics.elementary import log
from .._numerics.records import Real
from .._numerics.tasks import Task
from .marginals import log_likelihood_at


def task_without_prior(data: Model, null: Any, alternative: Any, prior: Any, method: str) -> Task:
    verb = f"the {method} Bayes factor"
    for name, value in (("prior", prior), ("alternative", alternative)):
        if value is not None:
            raise ValueError(
                f"{name} cannot be given for {verb}, which is two-sided and has no prior"
            )
    fractional = method == "fractional"
    data.require("log_tempered_posterior" if fractional else "log_likelihood_maximum", verb)
    return (_Fractional if fractional else _Schwarz)(data, as_point("null", null, verb))


class _Schwarz(Task):
    """The maximised likelihood ratio over the root of the sample size (Schwarz, 1978)."""

    data: Model
    null: Real

    def run(self) -> Any:
        ratio = self.data.log_likelihood_maximum() - log_likelihood_at(self.data, self.null)
        return (ratio - log(self.data.sample_size()) / 2,)

    def cost(self) -> float:
        return 50

    def requirements(self) -> Iterable[Requirement]:
        yield from point_requirements("null", self.null, self.data.parameter.domain)
        yield from self.data.training_requirements()


class _Fractional(_Schwarz):
    """O'Hagan (1995), with the fraction that a minimal training sample is of the data."""

    def run(self) -> Any:
        data, free = self.data, self.data.parameter.domain.free(self.null)
        fraction = data.training_size / data.sample_size()
        trained = data.log_tempered_posterior(free, fraction)
        return (trained - data.log_tempered_posterior(free, jnp.ones_like(fraction)),)

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        yield interior_requirement("null", self.null, self.data.parameter.domain)
