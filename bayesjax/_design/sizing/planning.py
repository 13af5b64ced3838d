"""One design's chances at any size: exact, or by simulation."""

import dataclasses
import functools
import math

import numpy as np

from ..._engine.checks import FRACTION, POSITIVE
from ..._hypotheses import Interval
from ..._models.protocol import LARGEST_COUNT, Model
from ..._models.studies import CountStudy
from ..._numerics.types import Real
from ..exact.power import power
from ..plans import Truth, has_two_groups, second_size, smallest_size, study_type
from ..rules import BRCRule, PValueRule, Rule
from ..simulation.generators import MOST_OBSERVATIONS
from .calibration import INTERVAL_WIDTH, calibrate
from .sampling import Sampling
from .size_search import COARSE, DIRECT, FINE, Pace, SizeSearch, crossing_stderr

#: With discrete data, this many sizes in a row must reach the target.
STEADY_RUN = 20
#: The slope of a simulated power curve is taken from 1/this to this times the size.
SLOPE_SPAN = 1.15
# A search by simulation gives up at the size whose draws hold this many observations.
_MOST_DRAWN = 2e9


def size_unit(model: type[Model], sampling: Sampling | None, verb: str) -> str:
    """What `n` counts."""
    return sampling.generator.unit if sampling else study_type(model, verb).unit


def sizes_in_words(n: Real, n2: Real | None, unit: str) -> str:
    first = f"{n:,.10g} {unit}"
    if n2 is None or np.isnan(n2):
        return first
    return f"{first} per group" if n == n2 else f"{first} in group 1 and {n2:,.10g} in group 2"


def worst_nulls(model: type[Model], rule: Rule) -> list[float]:
    """Where the type I error is greatest: at the null, or at an end of an interval."""
    null = getattr(rule.for_model(model), "null", None)
    if null is None:
        raise ValueError("rule must have a null, for the type I error to have a meaning")
    ends = [null.low, null.high] if isinstance(null, Interval) else [null]
    bounds = model.parameter.domain.bounds
    return list(map(float, [end for end in ends if bounds.low < end < bounds.high] or ends))


@dataclasses.dataclass
class Planning:
    """A design whose n is to be found. Each size's power and threshold are worked out once."""

    model: type[Model]
    rule: Rule
    truth: Truth
    #: The type I error that sets the threshold at each size, in place of the rule's own.
    alpha: float | None = None
    allocation: float = 1
    settings: dict[str, Real] = dataclasses.field(default_factory=dict)
    #: None for exact chances.
    sampling: Sampling | None = None

    def __post_init__(self) -> None:
        if self.alpha is not None:
            FRACTION.accept("alpha", self.alpha)
            if not self.rule.against_null:
                raise ValueError("alpha is for a rule that rejects the null, and BF01 does not")
        if POSITIVE.accept("allocation", self.allocation) != 1 and not has_two_groups(self.model):
            raise ValueError(
                f"allocation must be 1, since {self.model.__name__} has one group, not two groups"
            )
        self.power = functools.cache(self._power)
        self._thresholds = functools.cache(self._calibrated)

    @property
    def nulls(self) -> list[float]:
        return worst_nulls(self.model, self.rule)

    def second_size(self, n: float) -> Real | None:
        return second_size(self.model, n, self.allocation)

    def chance(self, rule: Rule, truth: Truth, n: float) -> float:
        n2 = self.second_size(n)
        if self.sampling:
            return self.sampling.chance(self.model, rule, truth, n, n2)
        return float(power(self.model, rule, truth=truth, n=n, n2=n2, **self.settings))

    def stderr(self, chance: float) -> float:
        return self.sampling.stderr(chance) if self.sampling else 0.0

    def rule_at(self, n: float) -> Rule:
        if self.alpha is None:
            return self.rule
        return self.rule.with_threshold(np.float64(self._thresholds(n)[0]))

    def _calibrated(self, n: float) -> tuple[Real, ...]:
        """The threshold that `alpha` sets and, if it is simulated, the ends of its interval."""
        assert self.alpha is not None
        if isinstance(self.rule, PValueRule) and not self.sampling:
            return (self.alpha,)
        at = functools.partial(
            calibrate, self.model, self.rule, alpha=self.alpha, n=n, n2=self.second_size(n)
        )
        if not self.sampling:
            return (max(at(truth=null, **self.settings) for null in self.nulls),)
        found = [at(truth=null, **vars(self.sampling.independent())) for null in self.nulls]
        strictest = max(found, key=lambda each: self.rule.cut(np, each.threshold))
        return strictest.threshold, strictest.lower, strictest.upper

    def _power(self, n: float) -> float:
        return self.chance(self.rule_at(n), self.truth, n)

    def power_stderr(self, n: float) -> float:
        """The Monte Carlo error of the power, with that which a simulated threshold adds."""
        error = self.stderr(self.power(n))
        if self.alpha is None or not self.sampling:
            return error
        rules = map(self.rule.with_threshold, self._thresholds(n)[1:])
        lenient, strict = (self.chance(rule, self.truth, n) for rule in rules)
        return math.hypot(error, (lenient - strict) / INTERVAL_WIDTH)

    def size_stderr(self, n: int) -> float:
        if n == self._smallest:
            return 0.0
        low, high = max(math.floor(n / SLOPE_SPAN), self._smallest), math.ceil(n * SLOPE_SPAN)
        return crossing_stderr(self.power, low, high, self.power_stderr(n))

    @property
    def _smallest(self) -> int:
        """The least `n` that leaves enough in both groups."""
        least = max(
            smallest_size(self.model), self.sampling.generator.smallest if self.sampling else 1
        )
        return max(least, math.floor((least - 1) / self.allocation) + 1)

    def require_an_effect(self) -> None:
        null = getattr(self.rule.for_model(self.model), "null", None)
        nulls = self.nulls if self.alpha or isinstance(null, float) else []
        if self.rule.against_null and isinstance(self.truth, float) and self.truth in nulls:
            raise ValueError(
                "power cannot be reached: truth is the null, so firing is a type I error"
            )

    def least_size(self, target: float) -> int:
        """The least `n` at which the power reaches the target."""
        self.require_an_effect()
        counts = self.model.has("study") and issubclass(self.model.study, CountStudy)
        most = LARGEST_COUNT / 2
        if self.sampling:
            most = min(_MOST_DRAWN / self.sampling.draws, MOST_OBSERVATIONS / 2)
        most = max(int(most / max(self.allocation, 1)), self._smallest)
        run = STEADY_RUN if counts else 1
        return SizeSearch(self.power, target, run, most, pace=self._pace(run)).least(self._smallest)

    def _pace(self, run: int) -> Pace:
        """The power of d and of p-values rises with n. That of a Bayes factor may fall first."""
        if self.sampling:  # Each size takes long, and may compile anew.
            return COARSE if self.rule.against_null else FINE
        return DIRECT if run == 1 and isinstance(self.rule, BRCRule | PValueRule) else FINE
