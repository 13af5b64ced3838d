"""The sample size that gives a rule the power wanted."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ..._engine.arguments import as_real
from ..._engine.checks import FRACTION, POSITIVE
from ..._engine.records import static
from ..._inference.results import Result
from ..._models.protocol import LARGEST_COUNT, Model
from ..._models.studies import CountStudy
from ..._numerics.types import ArrayLike, Real
from ...priors._base import PriorLike
from ..design_priors import is_prior
from ..plans import Truth, as_settings, cells, concrete, has_two_groups, study_type
from ..rules import Rule, RuleLike, as_rule
from .power import power as exact_power
from .power import with_last_axis
from .size_search import SizeSearch

#: With discrete data, this many sizes in a row must reach the target.
STEADY_RUN = 20


class SampleSize(Result):
    """A sample size, and the power that it gives. `n2` is NaN for a model with one group."""

    n: Real
    n2: Real
    power: Real
    unit: str = static()
    columns = ("n", "n2", "power")

    def report(self) -> str:
        if np.isnan(self.n2):
            sizes = f"{self.n:,} {self.unit}"
        elif self.n == self.n2:
            sizes = f"{self.n:,} {self.unit} per group"
        else:
            sizes = f"{self.n:,} {self.unit} in group 1 and {self.n2:,} in group 2"
        return f"{sizes} give power {self.power:.4f}."


def sample_size(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    power: ArrayLike = 0.8,
    allocation: ArrayLike = 1,
    **settings: ArrayLike,
) -> SampleSize:
    """The least whole `n` at which the rule fires with at least this chance.

    With discrete data, power rises in a sawtooth: the `n` returned starts a run of 20 sizes that
    all reach the target, and `n - 1` falls short. Power may fall again at larger sizes, as when a
    rule favours a null that is nearly true.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule. A list of thresholds adds a last axis.
        truth: The parameter's true value, or a prior to average over.
        power: The chance wanted.
        allocation: n2/n. Group 2's size is rounded up.
        **settings: What else the model needs, such as `sigma`.

    Returns:
        The sizes, and the power that they give.

    >>> import bayesjax as bj
    >>> print(bj.sample_size(bj.ExponentialRatio, bj.BRCRule(null=1), truth=2, power=0.8))
    63 failures per group give power 0.8049.
    """
    unit, rule = study_type(model, "sample_size").unit, as_rule(rule)
    prior: Real = truth if is_prior(truth) else None
    arguments = (
        None if prior is not None else as_real("truth", truth),
        FRACTION.accept("power", power),
        POSITIVE.accept("allocation", allocation),
        as_settings(model, "sample_size", settings),
        rule.for_model(model),
    )
    if not has_two_groups(model) and np.any(arguments[2] != 1):
        raise ValueError(f"allocation must be 1, since {model.__name__} has one group")
    arguments = with_last_axis(arguments) if rule.thresholds.ndim else arguments
    shape, grid = cells(concrete((*arguments, rule.thresholds), "the arguments of sample_size"))
    found = [
        _search(model, bare.with_threshold(threshold), prior or truth, target, share, settings)
        for truth, target, share, settings, bare, threshold in grid
    ]
    n, n2, reached = (np.reshape(column, shape)[()] for column in zip(*found, strict=True))
    return SampleSize(n, n2, reached, unit)


def second_size(model: type[Model], n: Real, allocation: Real) -> Real:
    """`allocation` × `n` rounded up, which must not turn 1.1 × 50 into 56."""
    if not has_two_groups(model):
        return None
    return n if allocation == 1 else np.ceil(np.round(allocation * n, 6)).astype(int)


def _search(
    model: type[Model],
    rule: Rule,
    truth: Real | PriorLike,
    target: float,
    share: float,
    settings: dict[str, ArrayLike],
) -> tuple[int, float, float]:
    @functools.cache
    def chance(n: int) -> float:
        n2 = second_size(model, n, share)
        return float(exact_power(model, rule, truth=truth, n=n, n2=n2, **settings))

    null = getattr(rule, "null", None)
    if rule.against_null and isinstance(truth, float) and isinstance(null, float) and truth == null:
        raise ValueError("power cannot be reached: truth is the null, so firing is a type I error")
    n = least_size(model, chance, target, share)
    n2 = second_size(model, n, share)
    return n, math.nan if n2 is None else n2, chance(n)


def least_size(
    model: type[Model], chance: Callable[[int], float], target: float, share: float
) -> int:
    """The least `n` at which `chance(n)` reaches the target, when n2 is `share` times n."""
    least = model.study.smallest
    least = max(least, math.floor((least - 1) / share) + 1)
    run = STEADY_RUN if issubclass(model.study, CountStudy) else 1
    return SizeSearch(chance, target, run, int(LARGEST_COUNT / 2 / max(share, 1))).least(least)
