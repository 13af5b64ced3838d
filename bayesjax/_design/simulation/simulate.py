"""Simulate how often rules fire."""

import functools
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.records import Shared, static
from ..._models.protocol import Model
from ..._numerics.types import Real
from ..plans import cells, concrete
from ..rules import Rule, as_rule
from .histograms import Histogram, binned
from .jobs import Job, count_true
from .padding import with_one_shape
from .rates import Simulation
from .scheduler import Counts, Run
from .scorers import Scorer, prepare_scorer
from .setups import Setup
from .sources import RawSource, Source, draw_truth

# From here on, a kernel for each cell of a grid repays its compilation.
_OWN_KERNEL_DRAWS = 10**8


def simulate(
    model: type[Model],
    rule: Any,
    *,
    truth: Any,
    n: Any,
    n2: Any = None,
    draws: int,
    seed: int,
    generator: Any = None,
    histogram: bool = False,
    dtype: Any = np.float64,
    device: Any = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], Any] | None = None,
    **settings: Any,
) -> Simulation:
    """Draw data sets, apply a rule to each, and count how often it fires, in flat memory.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: A rule, a function of the data, or a list of them to judge on the same draws.
        truth: The parameter's true value, or a prior to draw it from for each data set.
        n: The sample size: failures for lifetimes, exposure for Poisson models. With a
            `generator`, the observations to draw. It broadcasts with `n2`, `truth` and the null.
        n2: The second group's size; by default `n`.
        draws: The number of data sets in each cell of that grid.
        seed: Fixes the counts, whatever the number of threads, devices or workers.
        generator: Draws raw data in place of the model: a `Lifetimes`, or a JAX function
            `(key, truth, n)` or `(key, truth, n, n2)` that returns the arguments of `from_samples`.
        histogram: Whether to keep the distribution of each rule's score.
        dtype: float64 or float32.
        device: A JAX device, a list of them or a platform's name; by default all local devices.
        executor: Runs the chunks elsewhere, such as Dask's `client.get_executor()`.
        progress: Called now and then with the draws finished and the draws in all.
        **settings: What else the model needs to be simulated, such as `sigma`.

    Ctrl-C raises `Interrupted`, which holds the result so far.

    >>> import bayesjax as bj
    >>> rule = bj.BRCRule(null=1, threshold=2.5)
    >>> float(bj.simulate(bj.ExponentialRatio, rule, truth=3, n=10, draws=10**6, seed=0).rate)
    0.65
    """
    run = Run.of(draws, seed, dtype, device, executor=executor, progress=progress)
    listed = isinstance(rule, list | tuple)
    rules = [as_rule(each) for each in (rule if listed and rule else [rule])]
    setup = Setup.of(model, "simulate", truth, n, n2, generator, settings)
    bare = [each.for_model(model) for each in rules]
    shape, grid = cells(concrete((setup, bare), "the arguments of simulate"))
    cuts = [Shared(np.atleast_1d(each.firing_cuts)) for each in rules]
    huge = run.draws >= _OWN_KERNEL_DRAWS
    jobs: list[Job] = [
        _Firing(
            model,
            cell.source(run.dtype),
            cell.truth,
            _scorers(cell, judges, run),
            cuts,
            listed,
            histogram,
        )
        for cell, judges in grid
    ]
    if not jobs:
        raise ValueError("truth, n and the null must not be empty")
    build = functools.partial(_result, shape, rules, listed)
    result = run.count(jobs if huge else with_one_shape(jobs, run.draws * len(jobs)), build)
    if np.any(result.undefined):
        text = f"{np.max(result.undefined):,} of {run.draws:,} data sets had no statistic"
        warnings.warn(
            f"{text} and count as not firing: see `undefined`", RuntimeWarning, stacklevel=2
        )
    return result


def _scorers(cell: Setup, rules: list[Rule], run: Run) -> list[Scorer]:
    if cell.generator is not None:
        return [Scorer(rule) for rule in rules]
    return [prepare_scorer(cell.model, cell.study, r, cell.span(), run.draws) for r in rules]


class _Firing(Job):
    model: type[Model] = static()
    source: Source | RawSource
    truth: Any
    scorers: list[Scorer]
    cuts: list[Shared]
    compare: bool = static()
    histogram: bool = static()

    @property
    def size(self) -> int:
        return self.source.size

    def cost(self) -> float:
        return self.source.cost(self.truth) + sum(each.cost(self.model) for each in self.scorers)

    def observe(self, key: jax.Array) -> list[Real]:
        totals, data = self.source(key, draw_truth(self.truth, key, self.size))
        return [jnp.broadcast_to(scorer(totals, data), self.size) for scorer in self.scorers]

    def tally(self, observed: list[Real], live: Real) -> dict[str, Real]:
        pairs = zip(observed, self.cuts, strict=True)
        fires = [live & (scores > cut) for scores, cuts in pairs for cut in cuts.value]
        undefined = [live & jnp.isnan(scores) for scores in observed]
        counts = count_true(fires + undefined)
        tally = {"count": counts[: len(fires)], "undefined": counts[len(fires) :]}
        if self.compare:
            columns = jnp.stack(fires).astype(jnp.float32)
            together = jnp.matmul(columns, columns.T, precision="highest")
            tally["together"] = together.astype(jnp.int32)
        if self.histogram:
            tally["histogram"] = jnp.stack([binned(scores, live) for scores in observed])
        return tally

    def plain(self) -> Self:
        return self.replace(scorers=[scorer.plain() for scorer in self.scorers])


def _result(
    shape: tuple[int, ...], rules: list[Rule], listed: bool, counts: Counts, partial: bool
) -> Simulation:
    counts = {name: each.reshape(shape + each.shape[1:]) for name, each in counts.items()}
    undefined = np.repeat(counts["undefined"], [rule.thresholds.size for rule in rules], axis=-1)
    count, draws = counts["count"], counts["draws"][..., None]
    if not (listed or rules[0].thresholds.ndim):
        count, undefined, draws = (each[..., 0][()] for each in (count, undefined, draws))
    bins = counts.get("histogram")
    return Simulation(
        count=count,
        undefined=undefined,
        draws=draws if partial else int(np.max(draws)),
        together=counts.get("together"),
        histogram=None if bins is None else Histogram(bins if listed else bins[..., 0, :]),
        labels=tuple(label for rule in rules for label in rule.labels),
        partial=partial,
    )
