"""Studies: a model's sizes before there are any data, and the law of the data to come."""

from typing import Any, ClassVar, dataclass_transform

import jax

from .._engine.checks import Checked, quantity
from .._numerics.types import Anchor, PyTree, Quantity, Real
from .formulas.count_laws import CountLaw
from .formulas.nuisance import convert_nuisance_prior
from .protocol import SAMPLE_SIZE, Model

Totals = tuple[Real, ...]


@dataclass_transform(
    frozen_default=True, eq_default=False, kw_only_default=True, field_specifiers=(quantity,)
)
class Study(Checked):
    """A planned study. Its fields are `n`, `n2` if there are two groups, and any settings.

    Sampling has two steps, so that a sequential study can add the totals of new observations to
    those it has. `truth` is the parameter's value: one number, or one for each row.
    """

    _keyword_only = True
    n: Quantity = quantity(SAMPLE_SIZE, "the sample size")
    #: What `n` counts, for reports.
    unit: ClassVar[str] = "observations"
    #: The least `n` at which the data can be analysed.
    smallest: ClassVar[int] = 1
    #: Whether `combine` can add batches of observations, as a sequential study needs.
    accumulates: ClassVar[bool] = True

    def __post_init__(self) -> None:
        convert_nuisance_prior(self)
        super().__post_init__()

    def tables(self) -> PyTree:
        """Whatever `totals` needs that is prepared on the host, from concrete sizes."""
        return None

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        """Draw sufficient totals for `size` data sets, in the type of `truth`."""
        raise NotImplementedError

    def combine(self, earlier: Totals, later: Totals) -> Totals:
        """The totals of two batches of observations taken together."""
        return tuple(a + b for a, b in zip(earlier, later, strict=True))

    def summarise(self, totals: Totals, truth: Real) -> Model:
        """The data sets with these totals, built with `unchecked`."""
        raise NotImplementedError


class ScalarStudy(Study):
    """A study whose evidence rests on one continuous statistic, the one of `Model.log_tails`."""

    def statistic(self, data: Any) -> Real:
        """The statistic, scaled so that it can take any real value."""
        raise NotImplementedError

    def data(self, statistic: Real) -> Model:
        """A data set of these sizes with this statistic, built with `unchecked`."""
        raise NotImplementedError

    def location(self, free: Real) -> Anchor:
        """The statistic's rough centre and spread when the parameter has this free value."""
        raise NotImplementedError

    def specialised(self) -> "ScalarStudy":
        """The same study, in any form that is quicker to score at these sizes."""
        return self


class CountStudy(Study):
    """A study whose totals are independent counts, so its outcomes can be listed."""

    def laws(self, truth: Real) -> tuple[CountLaw, ...]:
        raise NotImplementedError

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        return tuple(
            law.sample(jax.random.fold_in(key, index), size, truth.dtype)
            for index, law in enumerate(self.laws(truth))
        )
