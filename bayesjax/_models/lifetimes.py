"""What the models of exponential lifetimes share."""

from typing import Any

from .._numerics.checks import NON_NEGATIVE, Requirement, enforce
from .._numerics.precision import apply, is_traced, to_host
from .._numerics.records import Real
from .samples import indicators, observations, paired


def failures_and_time(suffix: str, times: Any, failed: Any, shifted: bool) -> tuple[Real, Real]:
    """The number of failures and the total time on test. `suffix` numbers the group in messages."""
    name = f"x{suffix}"
    times = observations(name, times, NON_NEGATIVE, least=1 + shifted)
    count: Real = times.shape[-1]
    if failed is not None:
        failed = indicators(f"event{suffix}", failed)
        paired(**{name: times, f"event{suffix}": failed})
        count = apply(lambda _, failed: failed.sum(-1), failed)
    if shifted:
        count = apply(lambda _, count: count - 1, count)
        if not is_traced(count):
            text = "hold a failure, from which the shifted times are measured"
            enforce([Requirement(f"event{suffix}", None, to_host(count) >= 0, text)])
    total = apply(_time_since_first_failure if shifted else _total_time, times, failed)
    if not is_traced(total):
        text = "not be constant" if shifted else "hold some time on test"
        enforce([Requirement(name, None, to_host(total) > 0, text)])
    return count, total


def _total_time(xp: Any, times: Real, failed: Real) -> Real:
    return times.sum(-1)


def _time_since_first_failure(xp: Any, times: Real, failed: Real) -> Real:
    failure_times = times if failed is None else xp.where(failed == 1, times, xp.inf)
    return xp.maximum(times - failure_times.min(-1, keepdims=True), 0).sum(-1)


def some_failure(name: str, events: Real) -> Requirement:
    text = "count a failure or more (with none, the reference posterior is improper)"
    return Requirement(name, events, events >= 0.5, text)
