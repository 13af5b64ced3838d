"""Mean life, B10 and reliability, each from a law that the data do not contradict."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import jax
import numpy as np

from ..._engine.checks import FRACTION, POSITIVE
from ..._engine.labels.matching import with_index
from ..._inference.estimates import estimate
from ..._inference.results import Labels, Result
from ..._models.lifetimes.exponential import ExponentialMean
from ..._models.lifetimes.time_on_test import LIFETIMES
from ..._models.lifetimes.weibull.one_sample import WeibullLife, WeibullReliability
from ..._models.protocol import Model
from ..._models.raw.samples import Ragged, padded_length
from ..._numerics.types import ArrayLike, Real
from ..checks import exponential, weibull_law
from ..checks.base import ModelCheck, refuse_tracers
from ..checks.weibull_law import Group
from ..samples import observed_lifetimes
from .survival_curve import SurvivalCurve

LAWS = ("exponential", "Weibull", "Weibull, approximate limits", "none (Kaplan–Meier)")
_EXPONENTIAL, _WEIBULL, _WALD_WEIBULL, _NO_LAW = range(4)
FIGURES = ("mean_life", "b10", "reliability")
_B10 = 0.1
_B10_HAZARD = -math.log1p(-_B10)
# Below this, late entry has left the Weibull likelihood with no peak.
_LEAST_SHAPE = 0.01
# From here on Wald's limits are close to the exact ones, which take a thousand times as long.
_MANY_FAILURES = 200


class LifeSummary(Result):
    """One group's life. A figure that the data do not give is NaN, and may still have a limit."""

    failures: Real
    #: The total time at risk over the failures. It is the mean life only at a constant hazard.
    time_per_failure: Real
    mean_life: Real
    mean_life_lower: Real
    mean_life_upper: Real
    b10: Real
    b10_lower: Real
    b10_upper: Real
    #: The chance of surviving to `age`.
    reliability: Real
    reliability_lower: Real
    reliability_upper: Real
    age: Real
    level: Real
    #: The Weibull shape of greatest likelihood, where the law is Weibull.
    shape: Real
    law_index: Real
    columns = (
        *("failures", "time_per_failure"),
        *(name + end for name in FIGURES for end in ("", "_lower", "_upper")),
        *("age", "level", "shape", "law"),
    )

    @property
    def law(self) -> Labels:
        """That which the figures come from."""
        laws = np.array(LAWS)[np.asarray(self.law_index, int)]
        return laws if laws.ndim else str(laws)

    def report(self) -> str:
        values = self.to_dict()
        mean, b10, chance = (show_figure(values, name) for name in FIGURES)
        aged = "" if np.isnan(self.age) else f", reliability at {self.age:g} {chance}"
        return (
            f"Failures {self.failures:g}, time per failure {self.time_per_failure:.4g}. Mean life"
            f" {mean}, B10 {b10}{aged}, with {100 * self.level:g}% limits. Law: {self.law}."
        )


def show_figure(values: dict[str, float], name: str) -> str:
    """One of `FIGURES` with its limits."""
    value, lower, upper = (values[name + end] for end in ("", "_lower", "_upper"))
    if math.isnan(lower) or (lower == 0 and math.isinf(upper) and math.isnan(value)):
        return "unknown" if math.isnan(value) else _rounded(value)
    end = "upwards" if math.isinf(upper) else f"to {_rounded(upper)}"
    limits = f"{_rounded(lower)} {end}"
    return limits if math.isnan(value) else f"{_rounded(value)} ({limits})"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.4g}'):g}"


def life_summary(
    x: ArrayLike | ExponentialMean,
    event: ArrayLike | None = None,
    *,
    entry: ArrayLike | None = None,
    age: float | None = None,
    level: float = 0.95,
    law: Literal["exponential", "weibull"] = "exponential",
    unit: str | None = None,
) -> LifeSummary:
    """One group's mean life, B10 and reliability, with limits, from a law that fits.

    The figures are those of `estimate`. If the data contradict the exponential law, they come from
    the Weibull; and if they contradict that or are too few for it, from the Kaplan–Meier curve.
    With late entry, or from 200 failures, the Weibull figures are of greatest likelihood, with Wald
    limits. It cannot be traced.

    Args:
        x: The lifetimes, on the last axis. Or an `ExponentialMean`, whose law cannot be checked.
        event: 1 for a failure and 0 for a censored time.
        entry: The age at which each unit came under observation, if that was late.
        age: That at which to give the reliability.
        level: The probability between each pair of limits.
        law: The first to try.
        unit: That in which durations are read, such as "hours".

    Returns:
        The figures, and the `law` that they come from.

    >>> import bayesjax as bj
    >>> bj.life_summary([96, 99, 100, 103, 104, 108], age=90).law
    'Weibull'
    """
    refuse_tracers("life_summary", x, event, entry, age, level)
    if law not in ("exponential", "weibull"):
        raise ValueError(f'law must be "exponential" or "weibull", but is {law!r}')
    level = float(FRACTION.accept("level", level))
    age = None if age is None else float(POSITIVE.accept("age", age))
    if isinstance(x, ExponentialMean):
        if law != "exponential" or event is not None or entry is not None:
            raise ValueError("an ExponentialMean takes no event, entry or other law")
        return of_totals(x.events, x.time, x.fixed_time, age, level)
    sample, shape, index = observed_lifetimes(x, event, entry, unit)
    found = of_groups([sample], law, age, level)
    return with_index(jax.tree.map(lambda each: each.reshape(shape)[()], found), index)


def of_totals(
    events: Real, time: Real, fixed_time: Real, age: float | None, level: float
) -> LifeSummary:
    """Under the exponential law."""
    counts, totals, flags = np.broadcast_arrays(events, time, fixed_time)
    figures = _exponential(counts.ravel(), totals.ravel(), flags.ravel(), age, level)
    figures = figures.reshape(3, 3, *counts.shape)
    return _summary(counts, totals, figures, age, level, np.nan, _EXPONENTIAL)


def of_groups(
    samples: Sequence[Ragged],
    law: str,
    age: float | None,
    level: float,
    fixed_time: object = None,
    checks: Sequence[ModelCheck] = (),
) -> LifeSummary:
    """With a row for each data set, and a column for each of the groups in `samples`.

    If one group of a data set is not exponential, that law is not trusted for the others. `checks`
    are any that have been run on these samples already.
    """
    width, count = len(samples), samples[0].count * len(samples)
    columns = (np.concatenate(each) for each in zip(*map(Group.of, samples), strict=True))
    owner = np.concatenate([each.owner * width + at for at, each in enumerate(samples)])
    sample = Ragged(dict(zip(Group._fields, columns, strict=True)), owner, count)
    totals = LIFETIMES.summary(sample, {})
    events, time = totals["events"], totals["time"]
    constant = np.zeros(count, bool)
    if law == "exponential":
        known = (each for each in checks if isinstance(each, exponential.ExponentialCheck))
        checked = next(known, None) or exponential.check_groups(samples, [])
        assert checked is not None
        constant = np.repeat(~checked.contradicted.any(-1), width)
    laws, shapes = _laws(sample, constant)
    laws[time == 0] = _EXPONENTIAL  # which gives NaN
    figures = np.full((3, 3, count), np.nan)
    if (own := laws == _EXPONENTIAL).any():
        stopped = totals["_fixed_time"] if fixed_time is None else np.full(count, fixed_time)
        figures[..., own] = _exponential(events[own], time[own], stopped[own], age, level)
    if (own := laws == _WEIBULL).any():
        figures[..., own] = _weibull(sample, own, age, level)
    for at, group in Group.each(sample, laws == _WALD_WEIBULL).items():
        figures[..., at] = _weibull_by_likelihood(group, shapes[at], age, level)
    for at, group in Group.each(sample, laws == _NO_LAW).items():
        curve = SurvivalCurve.of(group, level)
        figures[:2, :, at] = curve.mean_life(group, level), curve.life(_B10)
        figures[2, :, at] = np.nan if age is None else curve.reliability(age)
    shapes = np.where((laws == _WEIBULL) | (laws == _WALD_WEIBULL), shapes, np.nan)
    found = _summary(events, time, figures, age, level, shapes, laws)
    return jax.tree.map(lambda each: each.reshape(-1, width), found)


def _laws(sample: Ragged, constant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's law, and its best Weibull shape. `constant` marks the exponential ones."""
    if constant.all():
        return np.full(sample.count, _EXPONENTIAL), np.full(sample.count, np.nan)
    others = sample.select(~constant[sample.owner])
    shapes = weibull_law.best_shapes(others)
    fits = np.isfinite(shapes) & (shapes > _LEAST_SHAPE)
    fits &= ~weibull_law.check_sample(others).contradicted
    fits &= sample.total(sample["event"] * (sample["x"] == 0)) == 0
    wald = (sample.total(sample["entry"]) > 0) | (sample.total(sample["event"]) >= _MANY_FAILURES)
    laws = np.select([constant, ~fits, wald], [_EXPONENTIAL, _NO_LAW, _WALD_WEIBULL], _WEIBULL)
    return laws, shapes


def _summary(
    events: Real,
    time: Real,
    figures: np.ndarray,
    age: float | None,
    level: float,
    shapes: Real,
    laws: Real,
) -> LifeSummary:
    with np.errstate(all="ignore"):
        fields = events, time / events, *np.concatenate(figures), age or np.nan, level, shapes, laws
    return LifeSummary(*(np.array(each, float)[()] for each in np.broadcast_arrays(*fields)))


def _with_limits(data: Model, level: float) -> np.ndarray:
    found = estimate(data, level)
    return np.array([found.value, found.lower, found.upper])


def _exponential(
    events: np.ndarray, time: np.ndarray, fixed_time: np.ndarray, age: float | None, level: float
) -> np.ndarray:
    """Like the other laws' functions, it has a row for each of `FIGURES`, of a value and limits."""
    mean, known = np.full((3, len(time)), np.nan), (time > 0) & ((events == 0) | (events >= 0.5))
    if known.any():
        data = ExponentialMean(events=events[known], time=time[known], fixed_time=fixed_time[known])
        mean[:, known] = _with_limits(data, level)
    # With no failure, the data bound the mean life from below and say no more.
    mean[0, events == 0], mean[2, known & (events == 0)] = np.nan, np.inf
    with np.errstate(all="ignore"):
        return np.array([mean, mean * _B10_HAZARD, np.exp(-(age or np.nan) / mean)])


def _weibull(sample: Ragged, chosen: np.ndarray, age: float | None, level: float) -> np.ndarray:
    rows = sample.data_sets(chosen)
    width = int(rows.size.max())
    padding = (0, 0), (0, padded_length(width) - width)
    x: np.ndarray = np.pad(rows.padded(rows["x"]), padding)
    event: np.ndarray = np.pad(rows.padded(rows["event"]), padding)
    models: list[Model] = [WeibullLife(x=x, event=event, life=life) for life in ("mean", _B10)]
    models += [] if age is None else [WeibullReliability(x=x, event=event, age=age)]
    figures = np.full((3, 3, rows.count), np.nan)
    with ThreadPoolExecutor() as pool:  # Their compilations overlap.
        figures[: len(models)] = list(pool.map(_with_limits, models, [level] * len(models)))
    return figures


def _weibull_by_likelihood(group: Group, k: float, age: float | None, level: float) -> np.ndarray:
    """Wald limits on the log scale, for the cumulative hazard exp(a)·(x / longest)ᵏ."""
    from scipy.special import digamma, gammaln, ndtri

    longest, failures = group.x.max(), group.event.sum()
    ages = np.array([group.x, group.entry]) / longest
    logs = np.log(np.where(ages > 0, ages, 1.0))
    mass, first, second = (np.subtract(*(ages**k * logs**power)).sum() for power in range(3))
    information = failures * np.array([[mass, first], [first, second + mass / k**2]]) / mass
    a, z = math.log(failures / mass), ndtri((1 + level) / 2)

    def with_limits(log_value: float, gradient: list[float]) -> np.ndarray:
        error = np.sqrt(gradient @ np.linalg.solve(information, gradient))
        return np.exp(log_value + z * error * np.array([0, -1, 1]))

    mean = with_limits(gammaln(1 + 1 / k) - a / k, [-1 / k, (a - digamma(1 + 1 / k)) / k**2])
    log_b10, log_age = (math.log(_B10_HAZARD) - a) / k, math.log((age or np.nan) / longest)
    b10 = with_limits(log_b10, [-1 / k, -log_b10 / k])
    hazard = with_limits(a + k * log_age, [1, log_age])[[0, 2, 1]]
    return np.array([longest * mean, longest * b10, np.exp(-hazard)])
