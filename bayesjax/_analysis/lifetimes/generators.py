"""Raw lifetimes, censored or not exponential, to see what they do to a test's error rates."""

import dataclasses
import inspect
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln, ndtri

from ..._design.plans import whole_number
from ..._design.simulation.generators import Generator, RawSource
from ..._engine.checks import POSITIVE, between
from ..._engine.labels.matching import align_fields
from ..._engine.records import static
from ..._models.lifetimes.fixed_time import FIXED_FAILURES
from ..._models.lifetimes.lives import Lives
from ..._models.protocol import Model
from ..._models.raw.samples import padded_length
from ..._numerics.elementary import clamp, expm1, log
from ..._numerics.samplers import GammaQuantile, normals, uniforms
from ..._numerics.types import PyTree, Real

LAWS = ("exponential", "weibull", "gamma", "lognormal")
_SHAPES = {"weibull": between(0.1, 1e3), "gamma": between(0.5, 1e9), "lognormal": between(1e-3, 10)}
# In mean lives. Beyond these, a time or rate with no unit is more likely to be in hours or days.
_LONGEST_TEST, _RAREST_DROPOUT = 10, 0.01


def has_lifetimes(model: type[Model]) -> bool:
    """Whether the model says what its parameter means for lifetimes, as `Lives` describes."""
    return hasattr(model, "lives")


def mean_lives(model: type[Model], truth: Real) -> tuple[Real, ...]:
    """Each group's mean life, if the lifetimes are exponential."""
    means, hazards, *_ = _lives(model, truth, None)
    return means if hazards is None else tuple(map(operator.truediv, means, hazards))


def truth_sets_unit(model: type[Model]) -> bool:
    """Whether the parameter fixes group 1's mean life, as a rate does and a ratio does not."""
    first, second = (mean_lives(model, np.float64(truth))[0] for truth in (0.25, 0.5))
    return bool(first != second)


def _lives(model: type[Model], truth: Real, shape: Real | None, **settings: Real) -> Lives:
    return model.lives(truth, shape, **settings)  # type: ignore[attr-defined]


def _setting_names(model: type[Model]) -> list[str]:
    """The parameters of the model's `lives` after the truth and the shape."""
    return list(inspect.signature(model.lives).parameters)[2:]  # type: ignore[attr-defined]


class Lifetimes(Generator):
    """A `generator` for the models of lifetimes. `n` is then the number of units put on test.

    The truth sets the mean life, whatever the law. A ratio does not, so its times are in mean
    lives of group 1, unless `mean_life` gives another unit. Each data set gets its `fixed_time` as
    in `from_samples`. The numbers but for `censor_count` may be lists, which broadcast with `truth`
    and `n`. For `CoxRatio`, group 2 has the hazard of group 1 over the truth.

    Args:
        law: "exponential", "weibull", "gamma" or "lognormal".
        shape: The Weibull or gamma shape, or the standard deviation of a lognormal's logarithm.
        censor_time: The test stops at this time.
        censor_count: Each group's test stops at this many failures.
        censor_rate: Units drop out at random, at this rate.
        mean_life: Group 1's mean life in the unit of those times, if the truth does not set it.

    >>> import bayesjax as bj
    >>> wearing_out = bj.Lifetimes(law="weibull", shape=2, censor_count=15)
    >>> bj.draw(bj.ExponentialMean, truth=1, n=20, generator=wearing_out, draws=3, seed=0).events
    array([15., 15., 15.])
    """

    law: str = static(default="exponential")
    shape: Real | None = None
    censor_time: Real | None = None
    censor_count: int | None = static(default=None)
    censor_rate: Real | None = None
    mean_life: Real | None = None
    unit = "units"
    #: Those of the model that say what its truth means, such as the age of a reliability.
    settings: dict[str, Real] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.law not in LAWS:
            raise ValueError(f"law must be one of {', '.join(LAWS)}, but is {self.law!r}")
        if (self.shape is None) != (self.law == "exponential"):
            raise ValueError(
                f"shape must be given for every law but the exponential; law is {self.law}"
            )
        ranges = {
            "shape": _SHAPES.get(self.law, POSITIVE),
            "censor_time": POSITIVE,
            "censor_rate": POSITIVE,
            "mean_life": POSITIVE,
        }
        align_fields(self, ranges)
        for name, bounds in ranges.items():
            if self.__dict__[name] is not None:
                self.__dict__[name] = bounds.accept(name, self.__dict__[name])

    @property
    def smallest(self) -> int:
        return 1 if self.censor_count is None else whole_number("censor_count", self.censor_count)

    @property
    def fixes_failures(self) -> bool:
        """Whether every test runs to the end or stops at a failure."""
        return self.censor_time is None and self.censor_rate is None

    def mean_lives(self, model: type[Model], truth: Real) -> tuple[Real, ...]:
        """Each group's mean life, in the unit of the censoring times."""
        return self.in_unit(mean_lives(model, truth))

    def in_unit(self, lives: tuple[Real, ...]) -> tuple[Real, ...]:
        """From multiples of `mean_life` to times."""
        return lives if self.mean_life is None else tuple(self.mean_life * x for x in lives)

    def require_unit(self, model: type[Model]) -> None:
        """Times must have their unit from the truth or from `mean_life`, and not from both."""
        if truth_sets_unit(model):
            if self.mean_life is not None:
                raise ValueError(
                    f"mean_life cannot be given for {model.__name__}, whose truth sets it"
                )
        elif self.mean_life is None and self._hardly_censors():
            raise ValueError(
                "without mean_life (--mean-life), times are in mean lives of group 1, and then next"
                " to none of its units would be censored. Give group 1's mean life in the unit of"
                " the censoring time or rate, or 1 if that was meant"
            )

    def _hardly_censors(self) -> bool:
        """Whether a censoring time or rate looks like hours, if it is taken as mean lives."""
        late = self.censor_time is not None and np.any(self.censor_time > _LONGEST_TEST)
        rare = self.censor_rate is not None and np.any(self.censor_rate < _RAREST_DROPOUT)
        return bool(late or rare)

    def with_settings(self, model: type[Model], settings: dict[str, Real]) -> Generator:
        names = _setting_names(model) if has_lifetimes(model) else []
        super().with_settings(model, {k: x for k, x in settings.items() if k not in names})
        given = self.settings | settings
        if missing := [k for k in names if k not in given and not hasattr(model, k)]:
            raise ValueError(f"{missing[0]} is needed, to say what the truth means")
        if not settings:
            return self
        # The model checks and converts them, on any data that it accepts.
        checked = model.from_samples([1.0, 2.0], **given)
        return self.replace(settings={name: getattr(checked, name) for name in given})

    def source(self, model: type[Model], sizes: tuple[int, ...], dtype: np.dtype) -> RawSource:
        if not has_lifetimes(model):
            raise ValueError(
                f"Lifetimes generates data for the models of lifetimes, not {model.__name__}"
            )
        truths = _lives(model, np.float64(0.5), None, **self.settings)
        if self.law in ("gamma", "lognormal") and truths.weibull:
            raise ValueError(f"the truth of {model.__name__} needs a Weibull or exponential law")
        self.require_unit(model)
        count = self.censor_count
        last = None if count is None else whole_number("censor_count", count, 1, min(sizes)) - 1
        gamma_shape = self.shape if self.law == "gamma" else None
        return _LifetimeSource(
            model,
            # A `from_samples` that is written by hand knows nothing of padding.
            tuple(map(padded_length, sizes)) if model.reduces_as_declared() else sizes,
            dtype,
            sizes=list(map(np.float64, sizes)),
            options=self.replace(censor_count=None),
            last_failure=None if last is None else np.float64(last),
            gamma=None if gamma_shape is None else GammaQuantile.fit(float(gamma_shape)),
        )


class _LifetimeSource(RawSource):
    """The groups' `sizes` are traced, and their arrays are padded to `lengths`."""

    sizes: list[Real]
    options: Lifetimes
    #: The index of the failure at which a group's test stops.
    last_failure: Real | None
    gamma: GammaQuantile | None

    def observations(self, key: jax.Array, truth: Real) -> list[tuple[Real, Real]]:
        keys = jax.random.split(key, len(self.sizes))
        truths = _lives(self.model, truth, self.options.shape, **self.options.settings)
        truths = truths._replace(means=self.options.in_unit(truths.means))
        return [self._group(keys[at], truths, at) for at in range(len(self.sizes))]

    def summarise(self, raw: PyTree) -> Model:
        arguments: dict[str, Real] = {}
        if self.last_failure is not None or not self.options.fixes_failures:
            names = ["event"] if len(raw) == 1 else ["event1", "event2"]
            arguments = dict(zip(names, (failed for _, failed in raw), strict=True))
        arguments |= self.options.settings
        if self.options.fixes_failures and "fixed_time" in self.model.__dataclass_fields__:
            # It is known in advance, which keeps the quicker methods to d.
            arguments["fixed_time"] = FIXED_FAILURES
        times = [times for times, _ in raw]
        if self.model.reduces_as_declared():
            return self.model.from_padded_samples(self.sizes, *times, **arguments)
        return self.model.from_samples(*times, **arguments)

    def summarise_first(self, raw: PyTree, sizes: Sequence[Real]) -> Model:
        if self.last_failure is not None:
            raise ValueError(
                "censor_count cannot go with looks, since it ties each unit's end to later units"
            )
        return self.replace(sizes=list(sizes)).summarise(raw)

    def _group(self, key: jax.Array, truths: Lives, group: int) -> tuple[Real, Real]:
        """The times on test, and whether each ended in a failure."""
        options, (life_key, dropout_key) = self.options, jax.random.split(key)
        length, mean = self.lengths[group], truths.means[group]
        hazard = None if truths.hazards is None else truths.hazards[group]
        shape = options.shape if truths.shape is None else truths.shape
        lives = mean * self._standard_lives(life_key, length, mean.dtype, shape, hazard)
        end = jnp.inf if options.censor_time is None else options.censor_time
        if options.censor_rate is not None:
            dropout = -log(uniforms(dropout_key, (length,), mean.dtype)) / options.censor_rate
            end = jnp.minimum(end, dropout)
        if self.last_failure is not None:
            present = jnp.arange(length) < self.sizes[group]
            failures = jnp.sort(jnp.where(present & (lives <= end), lives, jnp.inf))
            end = jnp.minimum(end, failures[self.last_failure.astype(jnp.int32)])
        return jnp.minimum(lives, end), lives <= end

    def _standard_lives(
        self, key: jax.Array, size: int, dtype: np.dtype, shape: Real | None, hazard: Real | None
    ) -> Real:
        """From the law with mean 1, with its hazard multiplied by `hazard` if that is given."""
        by_score = self.options.law in ("gamma", "lognormal")
        if by_score and hazard is None:
            return self._at_score(normals(key, size + size % 2, dtype)[:size], shape)
        cumulative = -log(uniforms(key, (size,), dtype)) / (1 if hazard is None else hazard)
        if by_score:
            score = jnp.where(
                cumulative < 1, ndtri(-expm1(-cumulative)), -ndtri(jnp.exp(-cumulative))
            )
            # A unit beyond the gamma table's range outlives the whole of the other group anyway.
            return self._at_score(clamp(score, -8.6, 8.6), shape)
        if shape is None:
            return cumulative
        return jnp.exp(log(cumulative) / shape - gammaln(1 + 1 / shape))

    def _at_score(self, score: Real, shape: Real | None) -> Real:
        """The gamma or lognormal quantile at a normal score."""
        assert shape is not None
        return self.gamma(score) / shape if self.gamma else jnp.exp(shape * (score - shape / 2))
