"""The forest plot of a meta-analysis."""

from collections.abc import Sequence

import numpy as np

from .._domains import is_positive
from .._engine.checks import all_hold
from .._inference.bayes_factors.bayes_factor import prior_in_use
from .._inference.estimates import estimate
from .._models.protocol import Model, as_model
from ..priors._base import PriorLike
from ._axes import GUIDE, Axes, literal, plain_log_scale, prepared

_MOST_STUDIES = 200


def forest(
    data: Model,
    labels: Sequence[str] | None = None,
    *,
    level: float = 0.95,
    prior: PriorLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each study's estimate and credible region, and below them those of all the studies together.

    Args:
        data: One `RandomEffects` or `pool`.
        labels: The studies' names, such as a reading's `strata`.
        level: The mass of each region.
        prior: For the joint estimate, and for the studies' if they have no reference posterior.
        ax: Where to draw. By default, a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> studies = bj.NormalMean(mean=[0.1, 0.5], n=[20, 30], sigma=1)
    >>> ax = bj.plot.forest(bj.pool(studies), ["Ames", "Bonn"], prior=bj.priors.Normal(0, 1))
    """
    studies = getattr(as_model(data), "studies", None)
    if studies is None or data.shape or studies.shape[0] > _MOST_STUDIES:
        raise ValueError(
            f"data must be one RandomEffects or pool, of up to {_MOST_STUDIES} studies"
        )
    (count,), parameter = studies.shape, data.parameter
    names = [f"study {at + 1}" for at in range(count)] if labels is None else list(labels)
    if len(names) != count:
        raise ValueError(f"labels must name {count} studies, but name {len(names)}")
    joint = estimate(data, level, prior)
    alone = studies.has("loss") and all_hold(studies.reference_requirements())
    each = estimate(studies, level, None if alone else prior_in_use(data, None, prior))
    # A figure of our own grows with the studies.
    own, ax = ax is None, prepared(ax)
    if own:
        ax.figure.set_figheight(1.4 + 0.28 * count)  # type: ignore[union-attr]
    rows, last = np.arange(count), count + 0.5
    ax.hlines(rows, each.lower, each.upper, color="C0")
    ax.plot(each.value, rows, "s", color="C0", markersize=5)
    corners = [joint.lower, joint.value, joint.upper, joint.value]
    ax.fill(corners, last + np.array([0, 0.35, 0, -0.35]), color="C1")
    if parameter.no_effect is not None:
        ax.axvline(parameter.no_effect, **GUIDE)
    if is_positive(parameter.domain.bounds):
        plain_log_scale(ax, "x")
    ax.set_yticks([*rows, last], [*map(literal, names), "all studies"])
    ax.set_ylim(last + 0.8, -0.8)
    ax.set_xlabel(f"{parameter.describe()}, with {100 * level:g}% credible regions")
    return ax
