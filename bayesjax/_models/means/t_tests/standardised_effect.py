"""What Student's and Welch's tests share: the parameter, its prior and the classical test."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, cast

import jax.numpy as jnp

from ...._domains import EFFECTS
from ...._engine.checks import (
    Bounds,
    Requirement,
    broadcast_shape,
)
from ...._engine.methods import Method
from ...._engine.precision import is_zero
from ...._numerics.distributions.noncentral_t import (
    noncentral_t_tails,
)
from ...._numerics.distributions.tails import Tails, student_tails
from ...._numerics.elementary import arcsinh, sqrt
from ...._numerics.types import Anchor, Real
from ....priors import Cauchy, Prior
from ...formulas.quick_tails import fraction_methods
from ...protocol import Model, Parameter
from ...reporting import Wording

_DEFAULT_PRIOR = Cauchy(0, 0.5**0.5)
TWO_GROUP_EFFECT = Parameter(
    "δ", "mean of {0} − mean of {1}, in standard deviations", EFFECTS, no_effect=0
)


class StandardisedEffect(Model):
    """An effect δ in standard deviations, whose classical test is a t statistic."""

    #: The value that the mean or the difference is compared with, in the data's units.
    mu: Real | None = None
    #: The fields that may be None. They are then no pytree leaves, and cost a batch nothing.
    optional_numbers: ClassVar[tuple[tuple[str, Bounds], ...]]
    wording = Wording(
        comparison="The mean is {size} standard deviations higher in {more} than in {less}",
        scale="difference",
    )
    test_statistic = "t"

    def __post_init__(self) -> None:
        super().__post_init__()
        if given := {name: bounds.accept(name, x) for name, bounds, x in self._optional()}:
            self.__dict__.update(given)
            broadcast_shape(**{name: self.__dict__[name] for name in self.quantities()}, **given)

    def _optional(self) -> list[tuple[str, Bounds, Real]]:
        fields = ((name, bounds, getattr(self, name)) for name, bounds in self.optional_numbers)
        return [each for each in fields if each[2] is not None]

    def requirements(self) -> Iterable[Requirement]:
        yield from super().requirements()
        yield from (bounds.requirement(name, x) for name, bounds, x in self._optional())

    def student(self) -> tuple[Real, Real, Real]:
        """t, its degrees of freedom, and the square of its noncentrality at δ = 1."""
        raise NotImplementedError

    @classmethod
    def parameter_in_words(cls, groups: Sequence[str], **options: object) -> str:
        subject = "mean"
        if cls.raw_data.groups == 2:
            subject = " − ".join(f"mean of {name}" for name in groups)
        elif len(groups) == 2:
            subject = f"mean of ({' − '.join(groups)})"
        mu = float(cast(Real, options.get("mu") or 0))
        offset = f" {'−' if mu > 0 else '+'} {abs(mu):.10g}" if mu else ""
        return f"{subject}{offset}, in standard deviations"

    def classical_statistic(self) -> tuple[Real, ...]:
        return self.student()[:2]

    def location(self) -> Anchor:
        t, df, size = self.student()
        effect = t / sqrt(size)
        share = 1 / (1 + effect * effect)
        return Anchor(arcsinh(effect), jnp.sqrt(share / size + (1 - share) / (2 * df)))

    def default_prior(self, centre: Real) -> Prior:
        return _DEFAULT_PRIOR.replace(loc=centre)

    def p_value_methods(self, null: Real) -> Iterable[Method]:
        return fraction_methods(_central_tails) if is_zero(null) else ()

    def log_tails(self, free: Real) -> Tails:
        t, df, size = self.student()
        return noncentral_t_tails(t, df, EFFECTS.value(free) * jnp.sqrt(size))


def _central_tails(depth: int, data: StandardisedEffect, _: Real) -> Tails:
    t, df, _ = data.student()
    return student_tails(t, df, depth)
