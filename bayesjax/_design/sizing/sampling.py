"""The scores of data sets from a generator, for searches that try many designs."""

import dataclasses
import math
from typing import Self

import numpy as np

from ..._models.protocol import Model
from ..._numerics.types import Real
from ..plans import Truth, whole_number
from ..rules import Rule
from ..scores import scores
from ..simulation.draw import draw
from ..simulation.generators import Generator, GeneratorLike, as_generator

#: They give a power of 0.8 a standard error of 0.003.
USUAL_DRAWS = 20_000
_MOST_DRAWS = 10**8


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How data sets are drawn. They are those that `simulate` judges with the same seed."""

    generator: Generator
    draws: int
    seed: int

    @classmethod
    def of(
        cls,
        model: type[Model],
        generator: GeneratorLike | None,
        draws: float | None,
        seed: int | None,
        settings: dict[str, Real],
    ) -> Self | None:
        """None if there is no generator, so that the answer is exact."""
        if generator is None:
            if draws is not None or seed is not None:
                raise ValueError("draws and seed need a generator: without one the answer is exact")
            return None
        return cls(
            as_generator(generator).with_settings(model, settings),
            whole_number("draws", USUAL_DRAWS if draws is None else draws, 100, _MOST_DRAWS),
            whole_number("seed", 0 if seed is None else seed, 0, 2**63),
        )

    def using(self, generator: Generator) -> Self:
        return dataclasses.replace(self, generator=generator)

    def independent(self) -> Self:
        """The same, with other random numbers."""
        return dataclasses.replace(self, seed=self.seed ^ 2**62)

    def scores(
        self, model: type[Model], rule: Rule, truth: Truth, n: Real, n2: Real | None
    ) -> np.ndarray:
        """−inf for a data set with no statistic, which therefore never fires."""
        # Scoring apart from drawing lets all sizes share the rule's kernel, which compiles slowly.
        data = draw(model, truth=truth, n=n, n2=n2, **vars(self))
        found = np.broadcast_to(scores(rule.for_model(model), data), self.draws)
        return np.where(np.isnan(found), -np.inf, found)

    def chance(
        self, model: type[Model], rule: Rule, truth: Truth, n: Real, n2: Real | None
    ) -> float:
        return float(np.mean(self.scores(model, rule, truth, n, n2) > rule.firing_cuts))

    def stderr(self, chance: float) -> float:
        return math.sqrt(chance * (1 - chance) / self.draws)
