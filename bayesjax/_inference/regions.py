"""The least of d and its level sets, found as roots so that they can be differentiated."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri

from .._models.protocol import Model
from .._numerics.checks import FRACTION, POSITIVE, Requirement
from .._numerics.domains import Anchor, Domain
from .._numerics.elementary import arcsinh, at_least, log
from .._numerics.precision import by_precision
from .._numerics.records import Real, static
from .._numerics.roots import find_root
from .._numerics.tasks import Task, evaluate
from .newton import newton_region
from .posteriors import value_of
from .reference import Window, free_support


def solve(task: "_OnStandard", data: Model) -> Any:
    """Solve for the standard data set, which a batch often shares, and then shift the answer."""
    return evaluate(_Shifted(data, evaluate(*task.attempts()), task.may_be_empty))


class _Shifted(Task):
    data: Model
    free: tuple[Real, ...]
    may_be_empty: bool = static()

    def run(self) -> Any:
        domain, (low, high) = self.data.parameter.domain, self.data.support()
        values = [value_of(domain, free + self.data.shift()) for free in self.free]
        return tuple(jnp.where(v < low, low, jnp.where(v > high, high, v)) for v in values)

    def cost(self) -> float:
        return 30

    def failure(self) -> str | None:
        return None if self.may_be_empty else super().failure()


class _OnStandard(Task):
    data: Model
    argument: Real
    may_be_empty = False

    def attempts(self) -> list[Task]:
        return [self]

    def cost(self) -> float:
        return 3000 * (self.data.likelihood_cost + 3)


def _loss_at(position: Real, window: Window) -> Real:
    return window.expected_loss(window.free(position))


def _slope(position: Real, window: Window) -> Real:
    return window.probe(window.free(position)).slope


def _least_loss(window: Window) -> Real:
    guess = Anchor(jnp.zeros_like(window.first), jnp.full_like(window.first, 0.25))
    return find_root(_slope, window, guess, window.first, window.last)


def _tail_excess(outward: Real, given: tuple[Window, Real, Real]) -> Real:
    window, sign, log_mass = given
    position = sign * outward
    low, high = (
        jnp.where(sign < 0, window.first, position),
        jnp.where(sign < 0, position, window.last),
    )
    return log_mass - log(at_least(window.mass(low, high), 0.0))


def _cut(window: Window, sign: Real, tail: Real) -> Real:
    """The position that leaves the share `tail` beyond it, on the left (−1) or right (+1)."""
    log_mass = log(tail * window.mass(window.first, window.last))
    inner, outer = (sign * jnp.where(sign * way < 0, window.first, window.last) for way in (-1, 1))
    guess = Anchor(arcsinh(-ndtri(tail)), jnp.full_like(tail, 0.05))
    return sign * find_root(_tail_excess, (window, sign, log_mass), guess, inner, outer)


def _region(split: Real, window: Window, level: Real) -> Real:
    """The ends of the region of mass `level` whose two tails have this log ratio."""
    signs = jnp.array([-1, 1], split.dtype)
    return jax.vmap(_cut, (None, 0, 0))(window, signs, (1 - level) / (1 + jnp.exp(signs * split)))


def _imbalance(split: Real, given: tuple[Window, Real]) -> Real:
    at_lower, at_upper = jax.vmap(_loss_at, (0, None))(_region(split, *given), given[0])
    return at_upper - at_lower


class IntrinsicRegion(_OnStandard):
    side: str | None = static()

    def attempts(self) -> list[Task]:
        if self.side or self.data.has("support"):
            return [self]
        return [_NewtonRegion(self.data, self.argument, None), self]

    def run(self) -> Any:
        window, level = Window.of(self.data), self.argument
        if self.side is None:
            far = jnp.full_like(level, by_precision(level, 24.0, 10.0))
            guess = Anchor(jnp.zeros_like(level), jnp.full_like(level, 0.5))
            split = find_root(_imbalance, (window, level), guess, -far, far)
            lower, upper = window.free(_region(split, window, level))
            open_below, open_above = split == -far, split == far
        else:
            open_below, open_above = self.side == "less", self.side == "greater"
            sign = jnp.full_like(level, 1 if open_below else -1)
            lower = upper = window.free(_cut(window, sign, 1 - level))
        return (
            window.free(_least_loss(window)),
            jnp.where(open_below, -jnp.inf, lower),
            jnp.where(open_above, jnp.inf, upper),
        )

    def requirements(self) -> Iterable[Requirement]:
        yield FRACTION.requirement("level", self.argument)
        yield from self.data.reference_requirements()


class _NewtonRegion(IntrinsicRegion):
    partial = True

    def run(self) -> Any:
        return newton_region(Window.of(self.data), self.argument)

    def cost(self) -> float:
        return super().cost() / 2


def _loss_excess(outward: Real, given: tuple[Window, Real, Real]) -> Real:
    window, sign, threshold = given
    return log(_loss_at(sign * outward, window) / threshold)


class CompatibleEnds(_OnStandard):
    may_be_empty = True

    def run(self) -> Any:
        window, threshold = Window.of(self.data), self.argument
        best = jax.lax.stop_gradient(_least_loss(jax.lax.stop_gradient(window)))
        # On a curved scale, values further out than this cannot be told from the domain's end.
        flat = type(self.data.parameter.domain) is Domain
        size = jnp.abs(window.anchor.centre)
        curved = at_least(size + by_precision(best, 100.0, 20.0), by_precision(best, 300.0, 40.0))
        far = size + 1e9 * window.anchor.scale if flat else curved

        def end(sign: Real, limit: Real) -> Real:
            outermost = sign * window.position(sign * jnp.minimum(sign * limit, far))
            guess = Anchor(arcsinh(jnp.sqrt(2 * threshold)), jnp.full_like(best, 0.1))
            root = find_root(_loss_excess, (window, sign, threshold), guess, sign * best, outermost)
            return jnp.where(root == outermost, sign * jnp.inf, window.free(sign * root))

        signs = jnp.array([-1, 1], best.dtype)
        ends = jax.vmap(end)(signs, jnp.stack(free_support(self.data, best)))
        return tuple(jnp.where(_loss_at(best, window) > threshold, jnp.nan, ends))

    def requirements(self) -> Iterable[Requirement]:
        yield POSITIVE.requirement("threshold", self.argument)
        yield from self.data.reference_requirements()

    def failure(self) -> None:
        return None
