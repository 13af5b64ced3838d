"""The kernels that follow simulated studies from look to look."""

from collections.abc import Callable
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ..._engine.records import static
from ..._models.studies import Study
from ..._numerics.types import PyTree, Real
from ..design_priors import TruthSampler
from ..plans import cells, whole_number
from ..rules import Rule
from ..simulation.generators import MOST_OBSERVATIONS, RawSource
from ..simulation.jobs import BLOCK, Job, count_true
from ..simulation.padding import stacked
from ..simulation.scheduler import Run
from ..simulation.scorers import MISSED, Scorer, prepare_scorer
from ..simulation.sources import Setup, Source, draw_truth

#: From a look's index and what the last look left, to what this one leaves and its scores.
_Look = Callable[[Real, PyTree], tuple[PyTree, Real]]


class Monitoring(Job):
    """Counts where studies stop. Arrays over the looks are padded, to share kernels."""

    truth: Real | TruthSampler
    bounds: tuple[Real, Real]
    look_count: Real
    padded_look_count: int = static()

    def begin(self, key: jax.Array, truth: Real) -> tuple[PyTree, _Look]:
        """What a block of studies holds before the first look, and how to take a look."""
        raise NotImplementedError

    def observe(self, key: jax.Array) -> PyTree:
        """For each study: its last look, its verdict, and whether a score was NaN or missed."""
        nothing, take_look = self.begin(key, draw_truth(self.truth, key, self.size))
        upper, lower = self.bounds

        def look(index: Real, state: PyTree) -> PyTree:
            held, ended, verdict, undefined, missed = state
            held, score = take_look(index, held)
            running = verdict == 0
            now = (score > upper).astype(jnp.int32) - (score < lower)
            ended, verdict = jnp.where(running, index, ended), jnp.where(running, now, verdict)
            undefined |= running & jnp.isnan(score)
            return held, ended, verdict, undefined, missed | running & (score == MISSED)

        zeros = jnp.zeros(self.size, jnp.int32)
        start = (nothing, zeros, zeros, zeros > 0, zeros > 0)
        return jax.lax.fori_loop(jnp.int32(0), self.look_count.astype(jnp.int32), look, start)[1:]

    def tally(self, observed: PyTree, wanted: Real) -> dict[str, Real]:
        ended, verdict, undefined, missed = observed
        endings = (
            jnp.zeros((3, self.padded_look_count), jnp.int32).at[verdict + 1, ended].add(wanted)
        )
        undefined, missed = count_true([undefined & wanted, missed & wanted])
        return {"endings": endings, "undefined": undefined, "missed": missed}


class StatisticsMonitoring(Monitoring):
    """Each look draws the sufficient statistics of its new observations, and adds them."""

    sources: Source
    studies: Study
    scorers: Scorer

    @classmethod
    def of(
        cls, cell: Setup, rule: Rule, sizes: dict[str, Real], bounds: tuple[Real, Real], run: Run
    ) -> Self:
        study = cell.study
        assert study is not None

        def at(values: dict[str, Real]) -> list[Study]:
            return list(cells(study.replace(**values))[1])

        type(study)(**{**study.__dict__, **sizes})  # refuses a bad size by name
        studies = at(sizes)
        steps = at({name: np.diff(each, prepend=0) for name, each in sizes.items()})
        sources = [Source.of(step, cell.truth, run.dtype) for step in steps]
        if len({type(source) for source in sources}) > 1:
            sources = [Source(step, step.tables(), run.dtype) for step in steps]
        truths, cuts = cell.span(), np.array(bounds, np.float64)
        scorers = [prepare_scorer(cell.model, s, rule, truths, run.draws, cuts) for s in studies]
        if len({type(scorer.table) for scorer in scorers}) > 1:
            scorers = [Scorer(rule)] * len(studies)
        stages = stacked(
            list(zip(sources, studies, scorers, strict=True)), run.draws * len(studies)
        )
        return cls(cell.truth, bounds, np.float64(len(studies)), len(stages[1].n), *stages)

    @property
    def size(self) -> int:
        return BLOCK

    def begin(self, key: jax.Array, truth: Real) -> tuple[PyTree, _Look]:
        def stage(index: Real) -> PyTree:
            return jax.tree.map(lambda x: x[index], (self.sources, self.studies, self.scorers))

        def look(index: Real, totals: PyTree) -> tuple[PyTree, Real]:
            source, study, scorer = stage(index)
            totals = study.combine(totals, source.totals(jax.random.fold_in(key, index), truth))
            return totals, scorer(totals, study.summarise(totals, truth))

        return jax.tree.map(jnp.zeros_like, jax.eval_shape(stage(0)[0].totals, key, truth)), look

    def with_fallback(self) -> Self:
        return self.replace(scorers=self.scorers.replace(fallback=True))


class RawDataMonitoring(Monitoring):
    """A generator draws each study's whole sample at once, and each look sees the start of it."""

    source: RawSource
    rule: Rule
    #: For each group, its size at each look.
    sizes: tuple[Real, ...]

    @classmethod
    def of(
        cls, cell: Setup, rule: Rule, sizes: dict[str, Real], bounds: tuple[Real, Real], run: Run
    ) -> Self:
        model, looks = cell.model, list(zip(*sizes.values(), strict=True))
        if not (model.has("raw_data") and model.reduces_as_declared()):
            raise ValueError(
                "sequential with a generator needs a model whose from_samples comes from its"
                f" raw_data, and that of {model.__name__} does not"
            )
        checked = [[whole_number("looks", n, 1, MOST_OBSERVATIONS) for n in x] for x in looks]
        assert cell.generator is not None
        source = cell.generator.source(model, tuple(checked[-1]), run.dtype)
        padded = stacked(looks, run.draws)
        return cls(cell.truth, bounds, np.float64(len(looks)), len(padded[0]), source, rule, padded)

    @property
    def size(self) -> int:
        return self.source.size

    def begin(self, key: jax.Array, truth: Real) -> tuple[PyTree, _Look]:
        raw = self.source.block(key, truth)

        def look(index: Real, _: PyTree) -> tuple[PyTree, Real]:
            data = self.source.summarise_first(raw, [each[index] for each in self.sizes])
            return (), jnp.broadcast_to(self.rule.score(data), self.size)

        return (), look

    def with_fallback(self) -> Self:
        return self
