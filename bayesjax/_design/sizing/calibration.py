"""The threshold that gives a rule the type I error wanted."""

import math
from statistics import NormalDist
from typing import overload

import numpy as np

from ..._engine.arguments import as_real
from ..._engine.checks import FRACTION
from ..._engine.records import static
from ..._hypotheses import Interval
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..design_priors import DesignPrior
from ..exact.power import exact_threshold
from ..grids import on_a_grid
from ..plans import as_truth, cells, concrete
from ..rules import Rule, RuleLike, as_rule
from ..simulation.generators import GeneratorLike
from .sampling import Sampling

#: The width of a 95% interval, in standard errors.
INTERVAL_WIDTH = 2 * NormalDist().inv_cdf(0.975)
# With fewer draws than this on either side of the threshold, its interval would lack an end.
_FEWEST_BEYOND = 10


class Calibration(Result):
    """A threshold found by simulation, with a 95% interval for its Monte Carlo error.

    `rate` is the share of the draws that it fires on, which ties can put well below `alpha`.
    """

    threshold: Real
    lower: Real
    upper: Real
    rate: Real
    draws: int = static()
    statistic: str = static()
    columns = ("threshold", "stderr", "lower", "upper", "rate", "draws")

    @property
    def stderr(self) -> Real:
        return (self.upper - self.lower) / INTERVAL_WIDTH

    def report(self) -> str:
        return (
            f"The threshold for {self.statistic} is {self.threshold:.4g} (95% Monte Carlo interval"
            f" {self.lower:.4g} to {self.upper:.4g}). It fires on {self.rate:.4g} of"
            f" {self.draws:,} simulated data sets."
        )


@overload
def calibrate(
    model: type[Model], rule: RuleLike, *, generator: None = None, **design: ArrayLike | None
) -> Real: ...
@overload
def calibrate(
    model: type[Model], rule: RuleLike, *, generator: GeneratorLike, **design: ArrayLike | None
) -> Calibration: ...
@on_a_grid  # type: ignore[misc]
def calibrate(
    model: type[Model],
    rule: RuleLike,
    *,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    alpha: ArrayLike = 0.05,
    truth: ArrayLike | None = None,
    generator: GeneratorLike | None = None,
    draws: float | None = None,
    seed: int | None = None,
    **settings: ArrayLike,
) -> Real | Calibration:
    """The threshold at which a rule fires with chance `alpha` when the null is true.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: The kind of rule and its null. Its own threshold plays no part.
        n: The sample size.
        n2: The second group's size; by default `n`.
        alpha: The type I error wanted.
        truth: The value at which it is wanted; by default the null. An interval null needs it.
        generator: Draws raw data, as in `simulate`. The threshold is then found by simulation.
        draws: With a generator, the number of data sets; by default 20,000.
        seed: With a generator, it fixes the data sets; by default 0.
        **settings: What else the model needs, such as `sigma`.

    Returns:
        The thresholds. With discrete data, the most lenient whose chance is at most `alpha`.
        With a generator, a `Calibration`, which holds them and their Monte Carlo error.

    >>> import bayesjax as bj
    >>> float(bj.calibrate(bj.ExponentialRatio, bj.BRCRule(null=1), n=50, alpha=0.05))
    2.414
    """
    rule, alpha = as_rule(rule), FRACTION.accept("alpha", alpha)
    sampling, bare = Sampling.of(model, generator, draws, seed, settings), rule.for_model(model)
    null = getattr(bare, "null", None)
    if truth is None:
        if null is None or isinstance(null, Interval):
            raise ValueError("truth must be given to calibrate a rule that has no point null")
        truth = null
    true = as_truth(model, truth)
    if isinstance(true, DesignPrior):
        raise ValueError("truth must be a number for calibrate, not a prior")
    if sampling is None:
        return exact_threshold(model, rule, true, alpha, (n, n2), settings)
    sizes = as_real("n", n), None if n2 is None else as_real("n2", n2)
    arguments = sampling.generator, bare, true, sizes, alpha
    shape, grid = cells(concrete(arguments, "with a generator, the arguments"))
    found = [
        _from_scores(rule, sampling.using(source).scores(model, own, value, *size), level)
        for source, own, value, size, level in grid
    ]
    threshold, lower, upper, rate = (np.reshape(x, shape)[()] for x in zip(*found, strict=True))
    return Calibration(threshold, lower, upper, rate, sampling.draws, rule.statistic)


def _from_scores(rule: Rule, scores: np.ndarray, alpha: float) -> tuple[float, ...]:
    """The threshold, the ends of its interval and its rate. They come from order statistics."""
    from scipy.stats import binom

    draws, needed = len(scores), math.ceil(_FEWEST_BEYOND / min(alpha, 1 - alpha))
    if draws < needed:
        raise ValueError(f"draws must be at least {needed:,} to calibrate at alpha = {alpha:g}")
    fewest, most = binom.interval(0.95, draws, alpha)
    ranks = np.array([math.floor(round(alpha * draws, 6)), fewest - 1, most], int)
    cuts = np.sort(scores)[::-1][ranks]
    if not np.isfinite(cuts).all():
        raise ValueError(
            f"no threshold fires with chance {alpha:g}: too many data sets have no statistic,"
            " or an infinite one"
        )
    # Just above them, so that a tie does not fire under a plain comparison either.
    cuts = cuts + rule.tie_margin(cuts)
    threshold, *ends = rule.threshold_at(np, cuts)
    return threshold, min(ends), max(ends), np.mean(scores > cuts[0])
