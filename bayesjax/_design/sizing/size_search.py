"""Find the least size at which a power curve reaches a target, whatever the curve's shape."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

# Below this size a statistic may not exist yet, which counts as no power and not as an error.
_SURELY_ENOUGH = 24
_LEAST_STEP = 0.05


class Pace(NamedTuple):
    """How quickly a scan moves. Steps are in log n."""

    greatest_step: float
    #: How much of the way to go to where the target would be, at the latest slope.
    share: float


#: For a power curve of any shape.
FINE = Pace(0.35, 0.5)
#: Long steps while far from the target. A narrow peak could be missed.
COARSE = Pace(math.log(4), 0.5)
#: For a curve that may dip at first, and then only rises.
DIRECT = Pace(math.log(8), 1.0)


class SizeSearch:
    """Power need not rise with n. Evidence for a null that is nearly true comes and goes again.

    So the search scans upwards from the smallest size, and searches each local peak that it passes.

    Args:
        power: The power at a size. It is called once for each.
        target: The power wanted.
        run: How many sizes in a row must reach the target.
        most: The largest size to try.
        tried: What was tried, for the error if nothing reaches the target.
        pace: How quickly to scan.
    """

    def __init__(
        self,
        power: Callable[[int], float],
        target: float,
        run: int,
        most: int,
        tried: str = "",
        pace: Pace = FINE,
    ) -> None:
        self._pace = pace
        self._power, self._target, self._run, self._most = power, target, run, most
        self._tried = tried or f"any n tried up to {most:.3g}"
        self._seen: dict[int, float] = {}

    def least(self, start: int) -> int:
        """The first size from `start` on that begins a run which reaches the target."""
        while True:
            n = self._first_crossing(start)
            short = next((k for k in reversed(range(n, n + self._run)) if self._gap(k) < 0), None)
            if short is None:
                return n
            start = short + 1

    def _chance(self, n: int) -> float:
        if n not in self._seen:
            try:
                self._seen[n] = self._power(n)
            except ValueError:
                if n >= _SURELY_ENOUGH:
                    raise
                self._seen[n] = 0.0
        return self._seen[n]

    def _gap(self, n: int) -> float:
        """Power less the target, on the probit scale, where it is nearly linear in √n."""
        chance, probit = self._chance(n), NormalDist().inv_cdf
        gap = probit(min(max(chance, 1e-15), 1 - 1e-15)) - probit(self._target)
        return min(gap, -1e-300) if chance < self._target else max(gap, 0.0)

    def _first_crossing(self, start: int) -> int:
        sizes = [start]
        while self._gap(sizes[-1]) < 0:
            if len(sizes) > 1 and (top := self._near_peak(sizes[-3:])):
                return self._crossing(max(n for n in sizes if n < top), top)
            if sizes[-1] >= self._most:
                raise ValueError(self._out_of_reach())
            sizes.append(min(self._next_size(sizes), self._most))
        return start if len(sizes) == 1 else self._crossing(*sizes[-2:])

    def _next_size(self, sizes: list[int]) -> int:
        if len(sizes) == 1:
            return sizes[0] + self._run
        before, n = sizes[-2:]
        slope = abs(self._gap(n) - self._gap(before)) / math.log(n / before)
        step = -self._gap(n) * self._pace.share / slope if slope else math.inf
        step = min(max(step, _LEAST_STEP), self._pace.greatest_step)
        return max(round(n * math.exp(step)), n + self._run)

    def _near_peak(self, sizes: list[int]) -> int | None:
        """A size that reaches the target, if the last but one of these is near such a peak."""
        low, top, high = sizes[0], sizes[-2], sizes[-1]
        if self._chance(top) < max(self._chance(low), self._chance(high)):
            return None
        while high - low > 2 and self._could_reach(low, top, high):
            n = (low + top) // 2 if top - low > high - top else (top + high + 1) // 2
            if self._gap(n) >= 0:
                return n
            if self._chance(n) > self._chance(top):
                low, top, high = (low, n, top) if n < top else (top, n, high)
            else:
                low, high = (n, high) if n < top else (low, n)
        return None

    def _could_reach(self, low: int, top: int, high: int) -> bool:
        """A concave peak lies under each side's chord, carried on past the highest point."""
        sides = ((low, high), (high, low)) if low < top else ((high, high),)
        rise = max(
            (self._gap(top) - self._gap(end)) * abs((other - top) / (top - end))
            for end, other in sides
        )
        # Twice that, since a peak need not be concave all the way.
        return self._gap(top) + 2 * rise >= 0

    def _crossing(self, low: int, high: int) -> int:
        """Close in on the target from a size that falls short and a larger one that does not."""
        stalls = 0
        while (width := high - low) > 1:
            share = self._gap(low) / (self._gap(low) - self._gap(high)) if stalls < 2 else 0.5
            guess = (math.sqrt(low) + share * (math.sqrt(high) - math.sqrt(low))) ** 2
            middle = math.ceil(min(max(guess, low + 1), high - 1))
            low, high = (middle, high) if self._gap(middle) < 0 else (low, middle)
            stalls = stalls + 1 if high - low > width / 2 else 0
        return high

    def _out_of_reach(self) -> str:
        best = max(self._seen.values())
        found = f"the most at {self._tried} is {best:.4g}"
        if best >= self._target:
            found += f", but no {self._run} sizes in a row reach the target"
        return f"power {self._target:g} cannot be reached: {found}"


def crossing_stderr(
    power: Callable[[float], float], low: float, high: float, stderr: float
) -> float:
    """The standard error of a size between `low` and `high`, from that of its simulated power."""
    if not stderr:
        return 0.0
    rise = power(high) - power(low)
    return stderr * (high - low) / rise if rise > 0 else math.inf
