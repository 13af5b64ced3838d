"""Sequential designs: look at the data as they arrive, and stop once the evidence suffices."""

import functools
from concurrent.futures import Executor

import numpy as np
from numpy.typing import DTypeLike

from ..._engine.checks import POSITIVE, between
from ..._engine.labels.indexing import coordinates_of, with_coordinates
from ..._engine.labels.matching import labels_of, with_labels
from ..._engine.records import static, with_axes
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..grids import on_a_grid
from ..plans import Truth, cells, concrete, has_two_groups, one_number, second_size, smallest_size
from ..rules import RuleLike, as_rule
from ..simulation.generators import GeneratorLike
from ..simulation.jobs import Counts
from ..simulation.rates import share
from ..simulation.scheduler import DeviceLike, Progress, Run
from ..simulation.sources import Setup
from .boundaries import as_looks, boundaries
from .monitoring import RawDataMonitoring, StatisticsMonitoring


class Looks(Result):
    """The shares of studies that have stopped by a look, for each side, and that go on."""

    alternative: Real
    null: Real
    undecided: Real
    columns = ("alternative", "null", "undecided")

    def report(self) -> str:
        return (
            f"By this look, {self.alternative:.2%} have stopped for the alternative and"
            f" {self.null:.2%} for the null."
        )


class Sequential(Result):
    """How simulated sequential studies ended. The last axis of the counts runs over `looks`.

    In its data frame, `n` is the last look.
    """

    looks: Real = with_axes(1)
    stopped_for_alternative: Real = with_axes(1)
    stopped_for_null: Real = with_axes(1)
    #: The studies that passed a look at which the statistic did not exist.
    undefined: Real
    draws: Real
    partial: bool = static()
    columns = ("alternative", "null", "undecided", "mean_n", "median_n", "undefined", "draws")

    @property
    def alternative(self) -> Real:
        """The share of studies that stopped for the alternative."""
        return share(self.stopped_for_alternative.sum(-1), self.draws)

    @property
    def null(self) -> Real:
        return share(self.stopped_for_null.sum(-1), self.draws)

    @property
    def undecided(self) -> Real:
        """The share that crossed neither bound, even at the last look."""
        stopped = self.stopped_for_alternative + self.stopped_for_null
        return share(self.draws - stopped.sum(-1), self.draws)

    @property
    def sample_sizes(self) -> Real:
        """The share of studies that ended at each look."""
        stopped = self.stopped_for_alternative + self.stopped_for_null
        stopped[..., -1] += self.draws - stopped.sum(-1)
        return share(stopped, np.asarray(self.draws)[..., None])

    @property
    def mean_n(self) -> Real:
        return self.sample_sizes @ self.looks

    @property
    def median_n(self) -> Real:
        return self.n_quantile(0.5)

    def n_quantile(self, probability: float) -> Real:
        """The first look by which this share of the studies has ended.

        Args:
            probability: The share of the studies.

        Returns:
            The sample size at that look.

        >>> import bayesjax as bj
        >>> rule = bj.BayesFactorRule(null=0.5, threshold=6)
        >>> result = bj.sequential(
        ...     bj.Binomial, rule, truth=1, looks=[5, 10, 20], draws=1000, seed=0
        ... )
        >>> float(result.n_quantile(0.9))
        10.0
        """
        probability = one_number("probability", between(0, 1).accept("probability", probability))
        return self.looks[np.argmax(np.cumsum(self.sample_sizes, -1) >= probability - 1e-12, -1)]

    def by_look(self) -> Looks:
        """The shares `alternative`, `null` and `undecided` as they stand after each look.

        Returns:
            A result with a last axis for the looks. In its data frame, `n` is the look.

        >>> import bayesjax as bj
        >>> rule = bj.BayesFactorRule(null=0.5, threshold=6)
        >>> result = bj.sequential(
        ...     bj.Binomial, rule, truth=1, looks=[5, 10, 20], draws=1000, seed=0
        ... )
        >>> result.by_look().to_frame().set_index("n").alternative.to_dict()
        {5.0: 0.0, 10.0: 1.0, 20.0: 1.0}
        """
        stopped = self.stopped_for_alternative.cumsum(-1), self.stopped_for_null.cumsum(-1)
        draws: np.ndarray = np.expand_dims(self.draws, -1)
        looks = Looks(*(share(count, draws) for count in (*stopped, draws - sum(stopped))))
        grid = {name: x[..., None] for name, x in coordinates_of(self).items()}
        return with_labels(with_coordinates(looks, grid | {"n": self.looks}), labels_of(self), 1)

    def report(self) -> str:
        skipped = f" {self.undefined:,} passed a look with no statistic." if self.undefined else ""
        return (
            f"{'Partial result: the run was interrupted. ' if self.partial else ''}"
            f"Of {self.draws:,} studies, {self.alternative:.2%} stop for the alternative,"
            f" {self.null:.2%} for the null, and {self.undecided:.2%} end undecided."
            f" n has mean {self.mean_n:.1f} and median {self.median_n:g}.{skipped}"
        )


@on_a_grid
def sequential(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    looks: ArrayLike,
    lower: float | None = None,
    allocation: float = 1,
    draws: float,
    seed: int,
    generator: GeneratorLike | None = None,
    dtype: DTypeLike = np.float64,
    device: DeviceLike | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **settings: ArrayLike,
) -> Sequential:
    """Simulate studies that look at their data as they arrive, and may stop early.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A study stops for the alternative when this fires. It has one threshold.
        truth: The parameter's true value, or a prior to draw it from for each study.
        looks: The increasing sample sizes at which the rule is applied.
        lower: A study stops for the null when the rule's statistic passes this. For a Bayes factor
            it is 1/threshold by default (0 for never). Other rules have no default.
        allocation: n2/n. Group 2's size is rounded up.
        draws: The number of studies for each truth.
        seed: Fixes the counts.
        generator: Draws raw data, as in `simulate`, and each look sees the first of them. With
            `Lifetimes`, `looks` count units, each followed until it fails or is censored.
        dtype: As in `simulate`.
        device: As in `simulate`.
        executor: As in `simulate`.
        progress: As in `simulate`.
        **settings: What else the model needs to be simulated, such as `sigma`.

    Returns:
        How many studies stopped at each look, and for which side.

    >>> import bayesjax as bj
    >>> rule = bj.BayesFactorRule(null=0.5, threshold=6)
    >>> result = bj.sequential(bj.Binomial, rule, truth=1, looks=[5, 10, 20], draws=1000, seed=0)
    >>> float(result.alternative), float(result.mean_n)
    (1.0, 10.0)
    """
    run = Run.of(draws, seed, dtype, device, executor, progress)
    rule, looks = as_rule(rule), as_looks(looks, smallest_size(model))
    second = _second_looks(model, looks, allocation)
    bounds = boundaries(rule, lower)
    first_look = Setup.of(model, "sequential", truth, looks[0], None, generator, settings)
    shape, grid = cells(
        concrete((first_look, rule.for_model(model)), "the arguments of sequential")
    )
    sizes = {"n": looks} if second is None else {"n": looks, "n2": second.astype(float)}
    kind = StatisticsMonitoring if generator is None else RawDataMonitoring
    jobs = [kind.of(cell, cell_rule, sizes, bounds, run) for cell, cell_rule in grid]
    return run.count(jobs, functools.partial(_result, shape, looks))


def _second_looks(model: type[Model], looks: Real, allocation: Real) -> Real | None:
    allocation = POSITIVE.accept("allocation", allocation)
    if allocation.ndim or (allocation != 1 and not has_two_groups(model)):
        raise ValueError("allocation must be one number, and 1 for a model with one group")
    second = second_size(model, looks, allocation)
    if second is not None and not np.diff(second).all():
        raise ValueError("allocation and looks must add to group 2 at every look")
    return second


def _result(shape: tuple[int, ...], looks: Real, counts: Counts, partial: bool) -> Sequential:
    endings = counts["endings"].reshape(*shape, 3, -1)[..., : len(looks)]
    undefined, draws = (counts[name].reshape(shape)[()] for name in ("undefined", "draws"))
    result = Sequential(looks, endings[..., 2, :], endings[..., 0, :], undefined, draws, partial)
    return with_coordinates(result, {"n": np.asarray(looks[-1])})
