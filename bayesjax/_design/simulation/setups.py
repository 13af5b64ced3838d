"""What a simulation draws from: a model, its sizes, the truth and perhaps a generator."""

from typing import Any

import numpy as np

from ..._engine.arguments import as_real
from ..._engine.records import Record, Shared, static
from ..._models.protocol import Model
from ..design_priors import DesignPrior
from ..plans import as_truth, has_two_groups, plan, study_type, whole_number
from .sources import RawSource, Source

MOST_RAW_OBSERVATIONS = 10**7


class Setup(Record):
    """Its leaves broadcast to a grid, and its methods are for one cell of that."""

    model: type[Model] = static()
    study: Any  # with a generator, only the sizes
    true_value: Any
    extremes: Shared | None  # of a design prior
    generator: Any = static()

    @classmethod
    def of(
        cls,
        model: type[Model],
        verb: str,
        truth: Any,
        n: Any,
        n2: Any,
        generator: Any,
        settings: dict[str, Any],
    ) -> "Setup":
        study: Any
        if generator is None:
            study = plan(model, verb, n, n2, settings)
        elif settings:
            raise ValueError(
                f"{min(settings)} cannot be given with a generator, which sets the data"
            )
        else:
            study_type(model, verb)
            study = {"n": as_real("n", n)}
            if n2 is not None or has_two_groups(model):
                study["n2"] = as_real("n2", n if n2 is None else n2)
        truth = as_truth(model, truth)
        if not isinstance(truth, DesignPrior):
            return cls(model, study, truth, None, generator)
        values, _ = truth.nodes(1.0)
        span = np.quantile(values, np.linspace(0, 1, 9))
        return cls(model, study, Shared(truth.sampler()), Shared(span), generator)

    @property
    def truth(self) -> Any:
        """A number or a `TruthSampler`."""
        return self.true_value.value if isinstance(self.true_value, Shared) else self.true_value

    def span(self) -> np.ndarray:
        """True values that reach across all that may be drawn."""
        return self.truth[None] if self.extremes is None else self.extremes.value

    def source(self, dtype: np.dtype) -> Source | RawSource:
        if self.generator is None:
            return Source.of(self.study, self.truth, dtype)
        sizes = tuple(whole_number(k, n, 1, MOST_RAW_OBSERVATIONS) for k, n in self.study.items())
        return RawSource.of(self.model, sizes, self.generator, dtype)
