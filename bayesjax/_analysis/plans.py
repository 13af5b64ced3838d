"""Plan one study: its exact design and, for a life test that stops at a time, its units."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from .._design.design_priors import is_prior
from .._design.plans import Truth, has_two_groups, model_class
from .._design.rules import Rule
from .._design.sizing.design import Design, exact_design, target_power
from .._engine.arguments import as_real
from .._engine.checks import FRACTION
from .._models.protocol import Model
from .._numerics.types import Real
from .._wording import option_name
from .lifetimes.generators import Lifetimes, has_lifetimes
from .lifetimes.timed_tests import LifeTestPlan, plan_life_test
from .lifetimes.units import Units, units_for_failures

_TIMED = ("mean_life", "duration", "units", "draws", "seed")


@dataclasses.dataclass(frozen=True)
class Aims:
    """The arguments of `design`. `timed` has those of a life test that stops at a time."""

    model: type[Model]
    rule: Rule
    truth: Truth
    power: float | None
    n: float | None
    alpha: float | None
    allocation: float
    settings: Mapping[str, Real]
    timed: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        model: type[Model],
        rule: Rule,
        truth: Truth,
        power: float | None,
        n: float | None,
        alpha: float | None,
        allocation: float,
        options: Mapping[str, Any],
    ) -> Self:
        own = _TIMED if has_lifetimes(model_class(model)) else ()
        timed = {name: x for name, x in options.items() if name in own and x is not None}
        settings = {name: x for name, x in options.items() if name not in own}
        return cls(model, rule, truth, power, n, alpha, allocation, settings, timed)

    def __post_init__(self) -> None:
        timed, (n, units, duration) = self.timed, map(option_name, ("n", "units", "duration"))
        if self.power is not None:
            FRACTION.accept(option_name("power"), self.power)
        if "units" in timed and self.n is not None:
            raise ValueError(f"{n} goes by failures, and not with {units}")
        if timed and not timed.keys() & {"units", "duration"}:
            first = option_name(next(iter(timed)))
            raise ValueError(
                f"{first} needs {duration} or {units}, for a test that stops at a time"
            )
        if self.n is not None and (strays := timed.keys() & {"draws", "seed"}):
            raise ValueError(f"{option_name(min(strays))} is for a simulation, and {n} is exact")
        if timed and has_two_groups(self.model) and "mean_life" not in timed:
            raise ValueError(
                f"a test that stops at a time needs {option_name('mean_life')}, in the same unit"
                " of time"
            )

    @property
    def target(self) -> float | None:
        """The power wanted, or None if the power is to be found."""
        searched = self.n is None and not {"units", "duration"} <= self.timed.keys()
        return target_power(self.power) if searched else None


class Plan(NamedTuple):
    aims: Aims
    exact: Design | None
    units: list[Units]
    life_test: LifeTestPlan | None


def plan_study(aims: Aims) -> Plan:
    model, timed = aims.model, dict(aims.timed)
    wanted: dict[str, Any] = {
        k: getattr(aims, k) for k in ("truth", "power", "alpha", "allocation")
    }
    exact = life_test = None
    if "units" not in timed:
        exact = exact_design(model, aims.rule, n=aims.n, **wanted, **aims.settings)
    if timed and aims.n is None:
        if exact and not has_two_groups(model):
            timed.pop("mean_life", None)  # It was for the units; a test's power needs the truth's.
        life_test = plan_life_test(model, aims.rule, **wanted, **timed)
    return Plan(aims, exact, _units(aims, exact) if exact and aims.timed else [], life_test)


def _units(aims: Aims, found: Design) -> list[Units]:
    """For each group whose mean life is known, the units that give the design's failures."""
    life = aims.timed.get("mean_life")
    lives: tuple[Real, ...]
    if life is not None and not has_two_groups(aims.model):
        lives = (life,)
    elif is_prior(aims.truth):
        return []
    else:
        lives = Lifetimes(mean_life=life).mean_lives(aims.model, as_real("truth", aims.truth))
    return [
        units_for_failures(failures, mean_life=life, duration=aims.timed["duration"])
        for failures, life in zip(found.group_sizes, lives, strict=True)
    ]
