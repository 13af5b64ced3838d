"""Studies or strata that share one parameter, each with nuisance parameters of its own."""

import copy
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar, cast, overload

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr

from ..._engine.batches import Batch, batch_shape, map_rows, split_shape, take_apart
from ..._engine.checks import Requirement, enforce
from ..._engine.methods import Answer, Configured, Method, only_if
from ..._engine.precision import is_traced, to_host
from ..._engine.records import with_axes
from ..._numerics.distributions.tails import Tails
from ..._numerics.elementary import at_most, log
from ..._numerics.peaks import find_peak, maximum, signed_root
from ..._numerics.quadrature.hermite import hermite_log_integral
from ..._numerics.types import Anchor, PyTree, Real
from ...priors import Prior
from ..protocol import Model, as_model
from ..studies import Study, Totals
from .several_studies import SeveralStudies

T = TypeVar("T")


class Pool(Model):
    """The product of the studies' likelihoods. `pool` makes a subclass for each model."""

    #: Every field has the studies on the last axis of its batch.
    studies: Model = with_axes(1)
    model: ClassVar[type[Model]]

    @classmethod
    def has(cls, part: str) -> bool:  # type: ignore[override]
        # The likelihood ratio has no χ² law where the data's range depends on the parameter.
        irregular = part == "log_tails" and cls.model.has("support")
        return super().has(part) and cls.model.has(part) and not irregular

    @property
    def classical_test(self) -> str:  # type: ignore[override]
        return self.model.classical_test if self._is_single() else "likelihood-ratio test"

    def __reduce__(self) -> tuple:
        return pool, (self.studies,)

    def requirements(self) -> Iterable[Requirement]:
        return self.studies.requirements()

    def _rows(self) -> Batch:
        return Batch.of(jnp, *take_apart((self.studies,)))[0]

    def _each(self, function: Callable[[Model], T]) -> T:
        rows = self._rows()
        return rows.map(lambda numbers: function(*rows.structure.build(numbers)))

    def log_likelihood(self, free: Real) -> Real:
        return _log_likelihood(self, free)

    def support(self) -> tuple[Real, Real]:
        if not self.has("support"):
            return super().support()
        low, high = self.studies.support()
        return low.max(-1) if np.ndim(low) else low, high.min(-1) if np.ndim(high) else high

    def rules_out(self, value: Real) -> Real:
        if not (self.has("support") or self.has("rules_out")):
            return False
        each = self.studies.rules_out(value[..., None] if np.ndim(value) else value)
        return each.any(-1)

    def _free_range(self) -> tuple[Real, Real]:
        low, high = (self.parameter.domain.free(jnp.asarray(x, float)) for x in self.support())
        return (low, high) if self.has("support") else (-jnp.inf, jnp.inf)

    def location(self) -> Anchor:
        return _location(jax.lax.stop_gradient(self))

    def default_prior(self, centre: Real) -> Prior:
        each = self.studies.default_prior(np.float64(0.5))
        if not batch_shape(each):
            return self.studies.default_prior(centre)
        # The prior is made from the data, as that of a normal mean is from sigma.
        first = map_rows(lambda x, inner: x[..., 0, *[slice(None)] * len(inner)], self.studies)
        prior = first.default_prior(centre)
        same = [(x == x[..., :1]).all(-1) for x in jax.tree.leaves(each) if np.ndim(x)]
        agree = functools.reduce(operator.and_, same)
        if is_traced(agree):
            return jax.tree.map(lambda leaf: jnp.where(agree, leaf, jnp.nan), prior)
        text = "be given, since the studies' default priors differ"
        enforce([Requirement("prior", None, to_host(agree), text)])
        return prior

    def bayes_factor_methods(self, prior: Prior, null: Real, side: str | None) -> Iterable[Method]:
        regular = self.has("default_prior") and not (self.has("support") or self.has("rules_out"))
        usual = regular and type(prior) is type(self.studies.default_prior(np.float64(0.5)))
        if usual and prior.verified and side is None and self.parameter.domain.holds(prior.domain):
            # A traced batch tries one quick rule only, so it gets the surer one.
            for nodes, rows in ((32, 8),) if is_traced(self) else ((10, 1024), (32, 8)):
                yield Method(Configured(_nearly_normal, nodes), partial=True, least_rows=rows)

    def sample_size(self) -> Real:
        return self._each(lambda study: study.sample_size()).sum()

    def training_requirements(self) -> Iterable[Requirement]:
        return self.studies.training_requirements()

    def log_likelihood_maximum(self) -> Real:
        peak = maximum(_log_likelihood, self, self.location(), *self._free_range())
        return self.log_likelihood(peak)

    def _is_single(self) -> bool:
        return self.studies.shape[-1] == 1

    def reference_requirements(self) -> Iterable[Requirement]:
        return self.studies.reference_requirements() if self._is_single() else ()

    def log_tails(self, free: Real) -> Tails:
        """The likelihood ratio test, unless there is one study with a test of its own."""
        if self._is_single():
            lower, upper = self._each(lambda study: study.log_tails(free))
            return lower[0], upper[0]
        z = signed_root(_log_likelihood, self, self.location(), free)
        return log_ndtr(z), log_ndtr(-z)


@jax.jit
def _log_likelihood(data: Pool, free: Real) -> Real:
    rows = data._rows()

    def add(total: Real, row: list[Real]) -> tuple[Real, None]:
        (study,) = rows.structure.build(rows.with_columns(row).numbers)
        return total + study.log_likelihood(free), None

    # One study after another, so that memory does not grow with their number.
    return jax.lax.scan(add, jnp.zeros_like(free, float), rows.columns)[0]


def _study_locations(data: Pool) -> Anchor:
    return Anchor(*data._each(lambda study: tuple(study.location())))


@jax.jit
def _location(data: Pool) -> Anchor:
    centres, scales = _study_locations(data)
    span = (centres - scales).min(), (centres + scales).max()
    centre, scale = find_peak(data.log_likelihood, span, *data._free_range())
    return Anchor(centre, data.parameter.domain.limit_scale(at_most(scale, scales.max())))


def _nearly_normal(nodes: int, data: Pool, null: Real, prior: Prior, side: None) -> Answer:
    """Where the studies agree, the peak is near their mean weighted by precision."""
    domain = data.parameter.domain
    centres, scales = jax.lax.stop_gradient(_study_locations(data))
    precision = jnp.sum(1 / scales**2)
    centre, scale = jnp.sum(centres / scales**2) / precision, jnp.sqrt(1 / precision)

    def log_joint(z: Real) -> Real:
        free = centre + scale * z
        return data.log_likelihood(free) + prior.log_density_on(domain, free)

    marginal, trusted = hermite_log_integral(log_joint, nodes)
    # A narrow prior could hide between the nodes.
    trusted &= domain.convert_anchor(prior.location(), prior.domain).scale > 2 * scale
    return only_if(trusted, marginal + log(scale) - data.log_likelihood(domain.free(null)))


class _PoolStudy(SeveralStudies):
    """Its subclasses have the fields of the model's own study too."""

    model: ClassVar[type[Model]]

    def __post_init__(self) -> None:
        self.__dict__.update(vars(self.model.study(**self._settings())))
        super().__post_init__()

    def _settings(self) -> dict[str, object]:
        return {name: x for name, x in vars(self).items() if name != "studies"}

    def _one(self) -> Study:
        return self.model.study.unchecked(**self._settings())

    def tables(self) -> PyTree:
        return self._one().tables()

    def totals(self, tables: PyTree, key: jax.Array, truth: Real, size: int) -> Totals:
        keys = jax.random.split(key, self.studies)
        return jax.vmap(lambda key: self._one().totals(tables, key, truth, size), 0, 1)(keys)

    def combine(self, earlier: Totals, later: Totals) -> Totals:
        return self._one().combine(earlier, later)

    def summarise(self, totals: Totals, truth: Real) -> Model:
        return pool(self._one().summarise(totals, truth[..., None] if np.ndim(truth) else truth))


@functools.cache
def _pool_type(model: type[Model]) -> type[Pool]:
    members = {name: getattr(model, name) for name in ("parameter", "levels_off", "wording")}
    members["model"] = model
    if model.has("study"):
        fields = {each.name: copy.copy(each) for each in dataclasses.fields(model.study)}
        plan = {"model": model, "unit": model.study.unit, "smallest": model.study.smallest}
        declared = {"__annotations__": {name: each.type for name, each in fields.items()}}
        members["study"] = type(
            f"Pooled{model.study.__name__}", (_PoolStudy,), fields | plan | declared
        )
    return type(f"Pooled{model.__name__}", (Pool,), members)


@overload
def pool(data: Model) -> Pool: ...
@overload
def pool(data: type[Model]) -> type[Pool]: ...
def pool(data: Model | type[Model]) -> Pool | type[Pool]:
    """Studies or strata that share one parameter: a fixed-effect analysis.

    The likelihood is the product of the studies', each with its own nuisance parameters. That is
    not the product of their Bayes factors. The p-value is that of the likelihood ratio test.

    Args:
        data: Any model with one parameter, with the studies on the last axis of its batch. Or the
            model's class, for `simulate` and `draw`, which then take `studies`, their number.

    Returns:
        A model for every verb that needs only a likelihood. Its `studies` are the data again.

    >>> import bayesjax as bj
    >>> studies = bj.OneSampleT(t=[1.1, 2.5, -0.4], n=[20, 30, 45])
    >>> float(bj.bayes_factor(bj.pool(studies)).bf10)
    0.3568
    """
    # The casts are for mypy, which does not see that a `type[Model]` is hashable.
    if isinstance(data, type) and issubclass(data, Model):
        return _pool_type(cast(type, data))
    kind, shape = _pool_type(cast(type, type(as_model(data)))), data.shape
    if not shape or not shape[-1]:
        raise ValueError(
            f"data must hold one or more studies on its last axis, but has shape {shape}"
        )

    def for_each_study(leaf: Real, own_axes: int, shared: bool) -> Real:
        outer, inner = split_shape(leaf, own_axes)
        if shared or outer[-1:] == shape[-1:]:
            return leaf
        xp = jnp if isinstance(leaf, jax.Array) else np
        return xp.broadcast_to(leaf, (*outer[:-1], shape[-1], *inner))

    structure, numbers, own_axes = take_apart((data,))
    shared = [axes is None for axes in structure.own_axes]
    (studies,) = structure.build(list(map(for_each_study, numbers, own_axes, shared)))
    return kind.unchecked(studies=studies)
