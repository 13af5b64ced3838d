"""The result of a simulation."""

import numpy as np

from ..._engine.checks import FRACTION
from ..._engine.records import static
from ..._inference.results import Result
from ..._numerics.types import ArrayLike, Real
from .histograms import Histogram


def share(count: Real, draws: Real) -> Real:
    with np.errstate(invalid="ignore"):
        return count / draws


class Simulation(Result):
    """How often a rule fired.

    The last axis runs over `labels` when there is a list of thresholds or of rules. A data set
    with no statistic is in `undefined` and in `draws`, and not in `count`.
    """

    count: Real
    undefined: Real
    draws: Real
    #: With a list of rules: in how many data sets both of two columns fired, on the last two axes.
    together: Real | None
    #: On request: the scores' distribution, with an axis for the rules if there is a list of them.
    histogram: Histogram | None
    labels: tuple[str, ...] = static()
    partial: bool = static()
    columns = ("rate", "stderr", "lower", "upper", "count", "undefined", "draws")

    @property
    def rate(self) -> Real:
        return share(self.count, self.draws)

    @property
    def stderr(self) -> Real:
        return np.sqrt(share(self.rate * (1 - self.rate), self.draws))

    def interval(self, level: ArrayLike = 0.95) -> tuple[Real, Real]:
        """The exact (Clopper–Pearson) confidence interval for the rate.

        Args:
            level: The confidence level.

        Returns:
            The lower and the upper end.

        >>> import bayesjax as bj
        >>> rule = bj.BRCRule(null=1, threshold=2.5)
        >>> result = bj.simulate(bj.ExponentialRatio, rule, truth=3, n=10, draws=10**6, seed=0)
        >>> [float(end) for end in result.interval()]
        [0.65, 0.65]
        """
        from scipy.special import betaincinv

        tail, not_fired = (1 - FRACTION.accept("level", level)) / 2, self.draws - self.count
        lower = np.where(self.count > 0, betaincinv(self.count, not_fired + 1, tail), 0.0)
        upper = np.where(not_fired > 0, betaincinv(self.count + 1, not_fired, 1 - tail), 1.0)
        return lower[()], upper[()]

    @property
    def lower(self) -> Real:
        """The lower end of the exact 95% interval."""
        return self.interval()[0]

    @property
    def upper(self) -> Real:
        return self.interval()[1]

    @property
    def disagreements(self) -> Real:
        """For each pair of columns, the data sets in which just one of the two fired."""
        if self.together is None:
            raise ValueError("disagreements need a list of rules")
        return self.count[..., :, None] + self.count[..., None, :] - 2 * self.together

    def report(self) -> str:
        rows = np.broadcast_arrays(
            self.labels, self.rate, *self.interval(), self.undefined, self.draws
        )
        return "\n".join(
            f"{label}: rate {rate:.5g} (95% interval {lower:.5g} to {upper:.5g}) in {draws:,} draws"
            + (
                f", of which {undefined:,} had no statistic and count as not firing"
                if undefined
                else ""
            )
            + "."
            for label, rate, lower, upper, undefined, draws in zip(*rows, strict=True)
        )

    def __str__(self) -> str:
        one_cell = np.size(self.count) == len(self.labels) and np.ndim(self.count) <= 1
        text = self.report() if one_cell else super().__str__()
        return f"Partial result: the run was interrupted.\n{text}" if self.partial else text
