"""Simulate how often rules fire."""

import functools
import operator
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike

from ..._engine.batches import map_rows
from ..._engine.labels.indexing import with_coordinates
from ..._engine.precision import float64_scope
from ..._engine.records import Shared, static
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..design_priors import TruthSampler
from ..grids import Rules, Thresholds, on_a_grid
from ..plans import Truth, cells, concrete
from ..rules import FunctionRule, Rule, RuleLike
from .generators import GeneratorLike, RawSource
from .histograms import Histogram, binned
from .jobs import Counts, Job, count_true
from .padding import with_one_shape
from .rates import LABEL, Simulation, shared_label
from .scheduler import DeviceLike, Progress, Run
from .scorers import MISSED, Scorer, prepare_scorer
from .sources import Setup, Source, draw_block

# From here on, a kernel for each cell of a grid repays its compilation.
_OWN_KERNEL_DRAWS = 10**8


class NoStatisticWarning(RuntimeWarning):
    """Some simulated data sets had no statistic."""


@on_a_grid
def simulate(
    model: type[Model],
    rule: RuleLike | Sequence[RuleLike],
    *,
    truth: Truth,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    threshold: Thresholds | None = None,
    draws: float,
    seed: int,
    generator: GeneratorLike | None = None,
    histogram: bool = False,
    dtype: DTypeLike = np.float64,
    device: DeviceLike | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **settings: ArrayLike,
) -> Simulation:
    """Draw data sets, apply a rule to each, and count how often it fires, in flat memory.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule, a function of the data, or a list of them to judge on the same draws.
        truth: The parameter's true value, or a prior to draw it from for each data set.
        n: The sample size: failures for lifetimes, exposure for Poisson models. With a
            `generator`, the observations to draw. It broadcasts with `n2`, `truth` and the null.
        n2: The second group's size; by default `n`.
        threshold: Thresholds that broadcast with the grid, as in `power`.
        draws: The number of data sets in each cell of that grid.
        seed: Fixes the counts, whatever the number of threads, devices or workers.
        generator: Draws raw data in place of the model: a `Lifetimes`, or a JAX function
            `(key, truth, n)` or `(key, truth, n, n2)` that returns the arguments of `from_samples`,
            or a model that holds one data set.
        histogram: Whether to keep the distribution of each rule's score.
        dtype: The type of the random numbers, float64 or float32. Scores are always float64.
        device: A JAX device, a list of them or a platform's name; by default all local devices.
        executor: Runs the chunks elsewhere, such as Dask's `client.get_executor()`.
        progress: Called now and then with the draws finished and the draws in all.
        **settings: What else the model needs to be simulated, such as `sigma`.

    Returns:
        The counts and rates, with the grid's axes and then one for any list of thresholds.

    Raises:
        Interrupted: On Ctrl-C. It holds the result so far.
        ExecutorLost: If the executor stops. It too holds the result so far.

    >>> import bayesjax as bj
    >>> rule = bj.BRCRule(null=1, threshold=2.5)
    >>> float(bj.simulate(bj.ExponentialRatio, rule, truth=3, n=10, draws=10**6, seed=0).rate)
    0.65
    """
    run = Run.of(draws, seed, dtype, device, executor, progress)
    rules = Rules.of(rule, threshold)
    setup = Setup.of(model, "simulate", truth, n, n2, generator, settings)
    bare = [each.for_model(model) for each in rules.each]
    shape, grid = cells(concrete((setup, bare, rules.paired), "the arguments of simulate"))
    jobs = [
        _RejectionRates.of(cell, own, _cuts(rules.each, paired), run, rules.listed, histogram)
        for cell, own, paired in grid
    ]
    if run.draws < _OWN_KERNEL_DRAWS:
        jobs = with_one_shape(jobs, run.draws * len(jobs))
    result = run.count(jobs, functools.partial(_result, shape, rules))
    if np.any(result.undefined):
        text = f"{np.max(result.undefined):,} of {run.draws:,} data sets had no statistic"
        text += " and count as not firing: see `undefined`"
        warnings.warn(text, NoStatisticWarning, stacklevel=3)
    return result


def _cuts(rules: list[Rule], paired: list[Real | None]) -> list[Shared[np.ndarray]]:
    in_cell = (r if x is None else r.with_threshold(x) for r, x in zip(rules, paired, strict=True))
    return [Shared(np.atleast_1d(rule.firing_cuts)) for rule in in_cell]


class _RejectionRates(Job):
    """Counts the data sets whose scores exceed each rule's cuts."""

    source: Source | RawSource
    truth: Real | TruthSampler
    scorers: list[Scorer]
    cuts: list[Shared]
    #: Whether to count how often each pair of thresholds fires together.
    compare: bool = static()
    histogram: bool = static()

    @classmethod
    def of(
        cls,
        cell: Setup,
        rules: list[Rule],
        cuts: list[Shared],
        run: Run,
        compare: bool,
        histogram: bool,
    ) -> Self:
        source, scorers = cell.source(run.dtype), []
        for rule, own in zip(rules, cuts, strict=True):
            if isinstance(rule, FunctionRule) and any(cell.model.own_axes()):
                rule = rule.for_data(_example_row(source, cell.truth))
            needed = None if histogram else own.value
            scorers.append(
                prepare_scorer(cell.model, cell.study, rule, cell.span(), run.draws, needed)
            )
        return cls(source, cell.truth, scorers, cuts, compare, histogram)

    @property
    def size(self) -> int:
        return self.source.size

    def observe(self, key: jax.Array) -> list[Real]:
        totals, data = draw_block(self.source, self.truth, key)
        return [jnp.broadcast_to(scorer(totals, data), self.size) for scorer in self.scorers]

    def tally(self, observed: list[Real], wanted: Real) -> dict[str, Real]:
        pairs = zip(observed, self.cuts, strict=True)
        fires = [wanted & (scores > cut) for scores, cuts in pairs for cut in cuts.value]
        undefined = [wanted & jnp.isnan(scores) for scores in observed]
        missed = wanted & functools.reduce(operator.or_, [scores == MISSED for scores in observed])
        counts = count_true([*fires, *undefined, missed])
        tally = {
            "count": counts[: len(fires)],
            "undefined": counts[len(fires) : -1],
            "missed": counts[-1],
        }
        if self.compare:
            columns = jnp.stack(fires).astype(jnp.float32)
            together = jnp.matmul(columns, columns.T, precision="highest")
            tally["together"] = together.astype(jnp.int32)
        if self.histogram:
            tally["histogram"] = jnp.stack([binned(scores, wanted) for scores in observed])
        return tally

    def with_fallback(self) -> Self:
        return self.replace(scorers=[scorer.replace(fallback=True) for scorer in self.scorers])


def _example_row(source: Source | RawSource, truth: Real | TruthSampler) -> Model:
    """A data set with the shapes of those that the source draws."""
    with float64_scope():
        _, shapes = jax.eval_shape(draw_block, source, truth, jax.random.key(0))
    return map_rows(lambda leaf, _: leaf[0], jax.tree.map(lambda x: np.ones(x.shape), shapes))


def _result(shape: tuple[int, ...], rules: Rules, counts: Counts, partial: bool) -> Simulation:
    counts = {name: each.reshape(shape + each.shape[1:]) for name, each in counts.items()}
    undefined = np.repeat(counts["undefined"], [x.shape[-1] for x in rules.thresholds], axis=-1)
    count, draws = counts["count"], counts["draws"][..., None]
    if not rules.adds_axis:
        count, undefined, draws = (each[..., 0][()] for each in (count, undefined, draws))
    bins = counts.get("histogram")
    pairs = list(zip(rules.each, rules.thresholds, strict=True))
    in_words = [np.vectorize(rule.describe, otypes=[object])(x) for rule, x in pairs]
    labels = [
        shared_label(words[..., at], f"{rule.statistic} at each cell's threshold")
        for rule, words in zip(rules.each, in_words, strict=True)
        for at in range(words.shape[-1])
    ]
    result = Simulation(
        count=count,
        undefined=undefined,
        draws=draws if partial else int(np.max(draws)),
        together=counts.get("together"),
        histogram=None if bins is None else Histogram(bins if rules.listed else bins[..., 0, :]),
        labels=tuple(labels),
        partial=partial,
    )
    return with_coordinates(result, {LABEL: np.asarray(rules.joined(in_words), object)})
