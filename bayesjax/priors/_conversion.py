"""From a prior as users give it, NumPyro's included, to the form that kernels use."""

import numpy as np

from .._engine.caching.functions import PureFunction
from .._engine.precision import is_traced, to_host
from .._engine.problems import inside_a_row
from .._engine.records import Shared
from ._base import Belief, Prior, PriorLike
from ._density import Density
from ._discrete import Discrete, PointMasses
from ._mixture import Mixture
from ._numpyro import from_numpyro
from ._unverified import CustomPrior, domain_of


def as_prior(prior: PriorLike) -> Prior:
    """The form of a prior that kernels use. Its concrete arrays follow the data's precision."""
    if isinstance(prior, Discrete):
        return PointMasses(Shared(to_host(prior)))
    if isinstance(prior, Mixture):
        components = tuple(map(as_prior, prior.components))
        return prior.replace(components=components, weights=to_host(prior.weights))
    if isinstance(prior, Density):
        fields = dict(vars(to_host(prior)))
        examples = [np.float64(0.5)] * (1 + len(prior.params))
        function = PureFunction.traced_on(fields.pop("log_density"), *examples)
        prior = CustomPrior(function=function, domain=domain_of(prior.low, prior.high), **fields)
    if isinstance(prior, CustomPrior) and prior.search_results is None:
        # With traced parameters the search waits for the row, where they are float64.
        return prior if is_traced(prior) and not inside_a_row.get() else prior.searched()
    if isinstance(prior, Prior):
        return to_host(prior)
    if isinstance(prior, Belief):
        return to_host(prior.as_prior())
    if hasattr(prior, "log_prob") and hasattr(prior, "support"):
        return as_prior(from_numpyro(prior))
    raise ValueError(
        f"prior must be from bayesjax.priors or a NumPyro distribution, but is {prior!r:.60}"
    )
