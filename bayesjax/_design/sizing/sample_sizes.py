"""The sample size that gives a rule the power wanted."""

import math
from typing import ClassVar

import numpy as np

from ..._engine.arguments import as_real
from ..._engine.checks import FRACTION, POSITIVE
from ..._engine.records import static
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..design_priors import is_prior
from ..exact.power import with_last_axis
from ..grids import on_a_grid
from ..plans import Truth, as_settings, cells, concrete
from ..rules import RuleLike, as_rule
from ..simulation.generators import GeneratorLike
from .planning import Planning, size_unit, sizes_in_words
from .sampling import Sampling


class SampleSize(Result):
    """A sample size, and the power that it gives. `n2` is NaN for a model with one group."""

    n: Real
    n2: Real
    power: Real
    unit: str = static()
    columns: ClassVar[tuple[str, ...]] = ("n", "n2", "power")

    def report(self) -> str:
        return f"{sizes_in_words(self.n, self.n2, self.unit)} give power {self.power:.4f}."


class SimulatedSampleSize(SampleSize):
    """A `SampleSize` with the Monte Carlo standard errors of its power and of its `n`."""

    stderr: Real
    n_stderr: Real
    draws: int = static()
    columns = (*SampleSize.columns, "stderr", "n_stderr", "draws")

    def report(self) -> str:
        return (
            f"{super().report()} From {self.draws:,} simulated data sets, the standard error is"
            f" {self.stderr:.2g} for the power and {self.n_stderr:.2g} for n."
        )


@on_a_grid
def sample_size(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    power: ArrayLike = 0.8,
    allocation: ArrayLike = 1,
    generator: GeneratorLike | None = None,
    draws: float | None = None,
    seed: int | None = None,
    **settings: ArrayLike,
) -> SampleSize:
    """The least whole `n` at which the rule fires with at least this chance.

    With discrete data, power rises in a sawtooth: the `n` returned starts a run of 20 sizes that
    all reach the target, and `n - 1` falls short. Power may fall again at larger sizes, as when a
    rule favours a null that is nearly true.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule. A list of thresholds adds a last axis.
        truth: The parameter's true value, or a prior to average over.
        power: The chance wanted.
        allocation: n2/n. Group 2's size is rounded up.
        generator: Draws raw data, as in `simulate`. The power is then found by simulation.
        draws: With a generator, the number of data sets at each size; by default 20,000.
        seed: With a generator, it fixes the data sets; by default 0.
        **settings: What else the model needs, such as `sigma`.

    Returns:
        The sizes, and the power that they give. With a generator, also the Monte Carlo standard
        errors `stderr`, of the power, and `n_stderr`.

    >>> import bayesjax as bj
    >>> print(bj.sample_size(bj.ExponentialRatio, bj.BRCRule(null=1), truth=2, power=0.8))
    63 failures per group give power 0.8049.
    """
    sampling, rule = Sampling.of(model, generator, draws, seed, settings), as_rule(rule)
    unit = size_unit(model, sampling, "sample_size")
    arguments = (
        None if is_prior(truth) else as_real("truth", truth),
        FRACTION.accept("power", power),
        POSITIVE.accept("allocation", allocation),
        {} if sampling else as_settings(model, "sample_size", settings),
        rule.for_model(model),
        sampling.generator if sampling else None,
    )
    arguments = with_last_axis(arguments) if rule.thresholds.ndim else arguments
    shape, grid = cells(concrete((*arguments, rule.thresholds), "the arguments of sample_size"))
    found = []
    for value, target, share, own, bare, source, threshold in grid:
        planning = Planning(
            model,
            bare.with_threshold(threshold),
            truth if value is None else value,
            allocation=share,
            settings=own,
            sampling=sampling.using(source) if sampling and source else None,
        )
        found.append(_least(planning, target))
    n, n2, reached, *errors = (np.reshape(each, shape)[()] for each in zip(*found, strict=True))
    if sampling is None:
        return SampleSize(n, n2, reached, unit)
    return SimulatedSampleSize(n, n2, reached, unit, errors[0], errors[1], sampling.draws)


def _least(planning: Planning, target: float) -> tuple[float, ...]:
    n = planning.least_size(target)
    n2 = planning.second_size(n)
    errors = planning.power_stderr(n), planning.size_stderr(n)
    return n, math.nan if n2 is None else n2, planning.power(n), *errors
