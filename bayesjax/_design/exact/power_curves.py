"""Exact power as a result that knows its grid."""

from collections.abc import Sequence

from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..grids import Thresholds, on_a_grid
from ..plans import Truth
from ..rules import RuleLike
from .power import power


class PowerCurve(Result):
    """The exact chance that a rule fires, in each cell of a grid."""

    power: Real
    columns = ("power",)

    def report(self) -> str:
        return f"The rule fires with chance {self.power:.4g}."


@on_a_grid
def power_curve(
    model: type[Model],
    rule: RuleLike | Sequence[RuleLike],
    *,
    truth: Truth,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    threshold: Thresholds | None = None,
    **settings: ArrayLike,
) -> PowerCurve:
    """`power`, as a result that prints its rows and gives a tidy data frame.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule, or a list of them.
        truth: The parameter's true value, or a prior to average over.
        n: The sample size.
        n2: The second group's size; by default `n`.
        threshold: As in `power`.
        **settings: What else the model needs, such as `sigma`.

    Returns:
        A result whose `power` is the array that `power` gives.

    >>> import bayesjax as bj
    >>> curve = bj.power_curve(bj.ExponentialRatio, bj.BRCRule(), truth=3, n=[10, 20])
    >>> list(curve.to_frame())
    ['truth', 'n', 'rule', 'threshold', 'power']
    """
    return PowerCurve(power(model, rule, truth=truth, n=n, n2=n2, threshold=threshold, **settings))
