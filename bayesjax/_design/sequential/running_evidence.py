"""The evidence in real data, as the observations came in."""

import contextlib
import math
from collections.abc import Callable

import jax
import numpy as np

from ..._engine.arguments import as_real
from ..._engine.labels.matching import aligned
from ..._engine.records import Shared, static
from ..._inference.results import Result
from ..._models.protocol import Model
from ..._numerics.types import ArrayLike, Real
from ..plans import concrete, joined, model_class, smallest_size
from ..rules import Rule, RuleLike, as_rule
from ..scores import scores
from .boundaries import MOST_LOOKS, as_looks, boundaries

# Each look summarises its rows afresh, so long samples get fewer looks by default.
_MOST_ROWS_READ = 10**8


class RunningEvidence(Result):
    """A rule's score at each look, NaN where it does not exist, and the bounds on that scale."""

    looks: Real
    score: Real
    upper: Real
    lower: Real
    score_name: str = static()
    columns = ("looks", "score")

    @property
    def _crossed(self) -> np.ndarray:
        return np.flatnonzero((self.score > self.upper) | (self.score < self.lower))

    @property
    def first_crossing(self) -> int | None:
        """The first look at which a bound is crossed, if there is one."""
        return int(self.looks.flat[self._crossed[0]]) if self._crossed.size else None

    @property
    def favours(self) -> str:
        """The side of the first crossing: "alternative", "null" or "neither"."""
        if not self._crossed.size:
            return "neither"
        return "alternative" if self.score.flat[self._crossed[0]] > self.upper else "null"

    def __str__(self) -> str:
        if not self.looks.size:
            return super().__str__()
        last = f"At n = {self.looks.flat[-1]:,.0f}, {self.score_name} = {self.score.flat[-1]:.4g}."
        if self.first_crossing is None:
            return f"Neither bound is crossed. {last}"
        crossing = f"is first crossed at n = {self.first_crossing:,}"
        return f"The bound for the {self.favours} {crossing}. {last}"


def running_evidence(
    model: type[Model],
    rule: RuleLike,
    *samples: ArrayLike,
    looks: ArrayLike | None = None,
    lower: float | None = None,
    **options: object,
) -> RunningEvidence:
    """Apply a rule to the first n observations of each sample, for each n in `looks`.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: The rule whose score is followed. It has one threshold.
        *samples: As in the model's `from_samples`.
        looks: By default, one after every observation, or up to 5,000 evenly spaced ones.
        lower: As in `sequential`.
        **options: As in the model's `from_samples`. Lists, such as `event1`, are cut short with the
            samples.

    Returns:
        The rule's score at each look, the bounds, and the first crossing.

    >>> import bayesjax as bj
    >>> rule = bj.BayesFactorRule(null=0.5, threshold=10)
    >>> bj.running_evidence(bj.Binomial, rule, [1] * 12).first_crossing
    7
    """
    model_class(model)
    if math.prod(model.from_samples(*samples, **options).shape) != 1:  # which refuses bad data too
        raise ValueError("running_evidence takes one data set, not a batch")
    if model.reduces_as_declared():
        listed, options, _ = model.raw_data.observed(*samples, **options)
        columns = []
    else:
        columns = [as_real("samples", x) for x in samples]
        listed = {name: x for name, x in options.items() if np.ndim(x)}  # type: ignore[arg-type,misc]
        if len(samples) == 1:  # With more, nothing says which sample a list goes with.
            listed, _ = aligned({"the sample": samples[0]} | listed)
            del listed["the sample"]
        listed = {name: as_real(name, x) for name, x in listed.items()}
    columns, listed = jax.tree.map(np.ravel, concrete((columns, listed), "the samples"))
    longest = max(map(len, columns or listed.values()))

    def summary(n: int) -> Model:
        first, first_listed = jax.tree.map(lambda x: x[:n], (columns, listed))
        return model.from_samples(*first, **{**options, **first_listed})

    return evidence_at_looks(model, as_rule(rule), summary, longest, looks, lower)


def evidence_at_looks(
    model: type[Model],
    rule: Rule,
    summary: Callable[[int], Model],
    longest: int,
    looks: ArrayLike | None,
    lower: float | None,
) -> RunningEvidence:
    """`summary(n)` is the data after n observations. It raises if they cannot be analysed yet."""
    smallest = smallest_size(model)
    bounds, bare = boundaries(rule, lower), rule.for_model(model)
    if any(map(np.ndim, jax.tree.leaves(bare, lambda node: isinstance(node, Shared)))):
        raise ValueError("rule must have one null and one prior, not a batch")
    if looks is None:
        count = min(max(_MOST_ROWS_READ // longest, 100), MOST_LOOKS)
        looks = np.unique(np.linspace(smallest, longest, count).round())
    looks = as_looks(looks, smallest)
    if looks[-1] > longest or (looks % 1).any():
        raise ValueError(f"looks must be whole numbers up to {longest}, the number of observations")
    usable = {}
    for index, n in enumerate(looks):
        with contextlib.suppress(ValueError):  # too few, or still constant
            usable[index] = summary(int(n))
    found = np.full(len(looks), np.nan)
    if usable:
        found[list(usable)] = scores(bare, _as_batch(list(usable.values())))
    return RunningEvidence(looks, found, *bounds, rule.score_name)


def _as_batch(summaries: list[Model]) -> Model:
    # A static flag, such as `fixed_time`, must become a leaf if it differs between looks.
    differ = len(set(map(jax.tree.structure, summaries))) > 1
    is_leaf = np.isscalar if differ else None
    return joined(lambda *fields: np.array(fields), *summaries, is_leaf=is_leaf)
