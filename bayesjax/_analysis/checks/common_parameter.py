"""Check that pooled studies or strata share one parameter, as `pool` assumes."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np

from ..._engine.rowwise import rowwise
from ..._models.combined.pool import Pool
from ..._models.protocol import Model
from ..._numerics.types import Real
from .base import ModelCheck, refuse_tracers

# In widths of the likelihood from its centre: dense at a peak, and far out along a plateau.
_GRID = np.sinh(np.linspace(-3.5, 3.5, 281))


class CommonParameterCheck(ModelCheck):
    """Twice the log likelihood ratio of a parameter for each study to one for all."""

    deviance: Real
    p_value: Real
    columns = ("deviance", "p_value", "contradicted")
    key = "common_parameter_check"

    @classmethod
    def cause(cls, contradicted: Mapping[str, Mapping[str, float]]) -> str:
        return "the parameter differs between the strata"

    def report(self) -> str:
        if np.isnan(self.p_value):
            return "One parameter for all strata is not checked: there is no test for these data."
        verdict = "it differs between them" if self.contradicted else "no clear difference"
        return (
            f"One parameter for all strata (deviance {self.deviance:.3g},"
            f" p = {self.p_value:.2g}): {verdict}."
        )


def check_common_parameter(data: Pool) -> CommonParameterCheck:
    """The likelihood-ratio test that the studies of a `pool` share their parameter.

    It uses the χ² approximation, and cannot be traced. The p-value is NaN for one study, and for a
    pool that has no p-value of its own.

    Args:
        data: What `pool` returns.

    Returns:
        The deviance, and its p-value.

    >>> import bayesjax as bj
    >>> studies = bj.NormalMean(mean=[0, 3], n=1, sigma=1)
    >>> print(bj.check_common_parameter(bj.pool(studies)))
    One parameter for all strata (deviance 4.5, p = 0.034): it differs between them.
    """
    from scipy.special import chdtrc

    if not isinstance(data, Pool):
        raise ValueError(f"data must be a pool, but is {data!r:.60}")
    refuse_tracers("check_common_parameter", data)
    df = data.studies.shape[-1] - 1
    if not (df and data.has("log_tails")):
        return CommonParameterCheck(*np.full((2, *data.shape), np.nan))
    apart = _greatest_log_likelihood(data.studies).sum(-1)
    deviance = np.maximum(2 * (apart - _greatest_log_likelihood(data)), 0)
    return CommonParameterCheck(deviance, chdtrc(df, deviance))


@rowwise()
def _greatest_log_likelihood(data: Model) -> Real:
    """A grid finds it to about 1e-4, and also where the likelihood has a plateau and no peak."""
    centre, scale = data.location()
    return jnp.max(data.log_likelihood(centre + scale * _GRID))
