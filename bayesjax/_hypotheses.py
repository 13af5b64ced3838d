"""Floor 2: hypotheses. Each is a number, an `Interval`, or the complement of the null."""

import math
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from ._domains import Domain, is_positive
from ._engine.arguments import as_real
from ._engine.checks import EXTENDED, Checked, Requirement, quantity
from ._engine.precision import apply, is_traced, to_host
from ._engine.records import Record, static
from ._numerics.types import ArrayLike, Quantity, Real

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Side: TypeAlias = Literal["greater", "less"]
SIDES: tuple[Side, ...] = ("greater", "less")


class Interval(Checked):
    """The hypothesis that the parameter lies between two ends, either of which may be infinite."""

    low: Quantity = quantity(EXTENDED, "the lower end")
    high: Quantity = quantity(EXTENDED, "the upper end")

    def constraints(self) -> Iterable[Requirement]:
        yield Requirement("high", self.high, self.high > self.low, "be above the interval's low")


Hypothesis: TypeAlias = ArrayLike | Interval
Alternative: TypeAlias = Hypothesis | Side
Piece: TypeAlias = tuple[Real, Real]
Region: TypeAlias = tuple[Piece, ...]


class Hypotheses(Record):
    """A null and its alternative. Each is a point, or a tuple of pieces (low, high)."""

    null: Real | Region
    alternative: Real | Region
    #: Whether the alternative is known to be the whole domain.
    everywhere: bool = static(default=False)
    #: "greater" or "less", if the alternative was given so.
    side: str | None = static(default=None)

    @classmethod
    def parse(
        cls, null: Hypothesis, alternative: Alternative | None, domain: Domain
    ) -> "Hypotheses":
        null = _parse("null", null)
        if alternative is not None and not isinstance(alternative, str):
            return cls(null, _parse("alternative", alternative))
        if alternative not in (None, *SIDES):
            raise ValueError(
                'alternative must be a number, an Interval, "greater" or "less",'
                f" but is {alternative!r}"
            )
        if alternative is None and not is_region(null):
            return cls(null, ((-math.inf, math.inf),), everywhere=True)
        low, high = null[0] if is_region(null) else (null, null)
        sides = {"less": (-math.inf, low), "greater": (high, math.inf)}
        wanted = list(sides.values()) if alternative is None else [sides[alternative]]
        # Dropping a side that is known to be empty saves integrating it.
        pieces = [each for each in wanted if not _outside(each, domain)] or wanted[:1]
        return cls(null, tuple(pieces), side=alternative and str(alternative))

    @property
    def regions(self) -> list[Region]:
        return [side for side in (self.null, self.alternative) if is_region(side)]

    @property
    def pieces(self) -> list[Piece]:
        return [piece for region in self.regions for piece in region]

    def requirements(self, domain: Domain) -> Iterable[Requirement]:
        for name, side in (("null", self.null), ("alternative", self.alternative)):
            if not is_region(side):
                yield from point_requirements(name, side, domain)
                continue
            room = False
            for piece in side:
                room = room | _overlaps(piece, (domain.bounds.low, domain.bounds.high))
            text = f"include values of the parameter, which must {domain.bounds.text}"
            yield Requirement(name, None, room, text)
        yield from self._separation()

    def _separation(self) -> Iterable[Requirement]:
        null, other = self.null, self.alternative
        text = "not overlap the null"
        if not is_region(other):
            low, high = null[0] if is_region(null) else (null, null)
            yield Requirement("alternative", other, (other < low) | (other > high), text)
        elif is_region(null):
            for low, high in other:
                apart = (high <= null[0][0]) | (low >= null[0][1])
                yield Requirement("alternative", None, apart, text)

    def centre(self, domain: Domain) -> Real:
        """Where a default prior sits: the null, its midpoint, or its one end inside the domain."""
        if not is_region(self.null):
            return self.null

        def midpoint(xp: ModuleType, low: Real, high: Real) -> Real:
            has_low, has_high = low > domain.bounds.low, high < domain.bounds.high
            start = xp.where(has_low, low, xp.where(has_high, high, 0.5))
            stop = xp.where(has_high, high, start)
            if is_positive(domain.bounds):
                return xp.sqrt(start) * xp.sqrt(stop)
            return (start + stop) / 2

        return apply(midpoint, *self.null[0])


def is_region(side: Real | Region) -> "TypeIs[Region]":
    return isinstance(side, tuple)


def as_point(name: str, value: object, verb: str) -> Real:
    if isinstance(value, Interval):
        raise ValueError(f"{name} must be a point for {verb}; bayes_factor takes an Interval")
    return _as_points(name, value)


def as_hypothesis(name: str, value: Hypothesis | None) -> Real | Interval | None:
    """An `Interval`, numbers or None, as a pytree whose leaves are arrays."""
    return value if value is None or isinstance(value, Interval) else _as_points(name, value)


def as_side(name: str, value: Side | None) -> Side | None:
    if not (value is None or (isinstance(value, str) and value in SIDES)):
        raise ValueError(f'{name} must be "greater", "less" or None, but is {value!r}')
    return value


def point_requirements(name: str, value: Real, domain: Domain) -> Iterable[Requirement]:
    within = domain.bounds.requirement(name, value)
    if any(domain.bounds.closed):
        within = within._replace(smooth=interior_requirement(name, value, domain).holds)
    yield within
    if domain.whole_numbers:
        yield Requirement(name, value, value % 1 == 0, "be a whole number")


def interior_requirement(name: str, value: Real, domain: Domain) -> Requirement:
    inside = (value != domain.bounds.low) & (value != domain.bounds.high)
    return Requirement(name, value, inside, "lie inside the parameter's range, not at an end")


def _as_points(name: str, value: object) -> Real:
    if isinstance(value, tuple) and len(value) == 2:
        low, high = value
        raise ValueError(
            f"{name} is a pair, which could mean two things: give Interval({low}, {high}) for the"
            f" values between, or the list [{low}, {high}] for two points"
        )
    return as_real(name, value)


def _parse(name: str, side: Hypothesis) -> Real | Region:
    return ((side.low, side.high),) if isinstance(side, Interval) else _as_points(name, side)


def _overlaps(one: Piece, other: Piece) -> Real:
    return (one[0] < one[1]) & (one[0] < other[1]) & (one[1] > other[0])


def _outside(piece: Piece, domain: Domain) -> bool:
    ends = (domain.bounds.low, domain.bounds.high)
    return not is_traced(piece) and not np.any(_overlaps(to_host(piece), ends))


def ends_of(hypothesis: Hypothesis | None) -> list[float]:
    if isinstance(hypothesis, Interval):
        return [float(hypothesis.low), float(hypothesis.high)]
    return [] if hypothesis is None else [float(hypothesis)]
