"""The Bayesian reference criterion (Bernardo, 1999; Bernardo and Rueda, 2002)."""

from collections.abc import Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._hypotheses import as_point, point_requirements
from .._models.protocol import Model, Route, as_model
from .._numerics.batches import NUMBERS, row_count
from .._numerics.checks import POSITIVE, Requirement, broadcast_shape
from .._numerics.domains import REALS
from .._numerics.elementary import value_and_slope
from .._numerics.memory import remembered
from .._numerics.precision import apply, is_traced
from .._numerics.records import Real, static
from .._numerics.series import Table
from .._numerics.tasks import Task, evaluate
from .reference import PANEL_NODES, Window
from .results import Result, grade
from .ties import exceeds

# Enough rows to repay fitting a series or a table.
MANY_ROWS = 16384
# No two floating-point numbers are further apart than this on a curved free scale.
_TABLE_REACH = 2200.0
_TABLE_COST = 16


class Criterion(Result):
    """The reference criterion's verdict on a point null."""

    statistic: Real
    threshold: Real
    ruled_out: Real
    columns = ("statistic", "threshold", "reject", "evidence")

    @property
    def reject(self) -> Real:
        """Whether d exceeds the threshold, or the data rule the null out."""
        return apply(lambda _, r: exceeds(r.statistic, r.threshold) | (r.ruled_out != 0), self)

    @property
    def evidence(self) -> Any:
        """Against the null: "none" up to 1, "weak" to 2.5, "mild" to 5, then "significant"."""
        statistic = np.where(self.ruled_out, np.inf, self.statistic)
        return grade(statistic, (1, 2.5, 5), ("none", "weak", "mild", "significant"))

    def report(self) -> str:
        if self.ruled_out:
            return f"d = {self.statistic:.4g}. The data are impossible under the null: rejected."
        strength = "no" if self.evidence == "none" else self.evidence
        return (
            f"d = {self.statistic:.4g}: {strength} evidence against the null,"
            f" which is {'rejected' if self.reject else 'not rejected'} at d > {self.threshold:g}."
        )


def brc(data: Model, null: Any, threshold: Any = 5) -> Criterion:
    """Test a point null by the Bayesian reference criterion.

    The statistic d is the posterior mean of the intrinsic loss under the reference prior: the
    information, in nats, that one expects to lose by acting as if the null were true.

    >>> import bayesjax as bj
    >>> print(bj.brc(bj.ExponentialRatio(events1=9, time1=359, events2=21, time2=182), null=1))
    d = 6.111: significant evidence against the null, which is rejected at d > 5.
    """
    null = as_point("null", null, "brc")
    threshold = POSITIVE.accept("threshold", threshold)
    statistic = evaluate(*criterion_tasks(ExpectedLoss, data, null, "brc"))
    if threshold.ndim:
        broadcast_shape(data=statistic, threshold=threshold)
    if isinstance(threshold, jax.core.Tracer):
        statistic = statistic * jnp.where(POSITIVE.contains(threshold), 1, np.nan)
    if not (data.has("support") or data.has("rules_out")):
        return Criterion(statistic, threshold, np.False_)
    return Criterion(statistic, threshold, apply(lambda _, d, n: d.rules_out(n), data, null))


class GeneralRoute(Route):
    """Gauss–Legendre panels on a sinh scale, which meet at the loss's kinks."""

    likelihood_cost: float = static()

    def __call__(self, data: Model, null: Real) -> Real:
        return Window.of(data).expected_loss(data.parameter.domain.free(null))

    def with_slope(self, data: Model, null: Real) -> tuple[Real, Real]:
        free, stretch = value_and_slope(data.parameter.domain.free, null)
        probe = Window.of(data).probe(free)
        return probe.loss, probe.slope * stretch

    def cost(self) -> float:
        return 4 * PANEL_NODES * (self.likelihood_cost + 3)


class TabulatedRoute(Route):
    """For a batch that is one posterior in many places, or one data set and many nulls."""

    table: Table

    def __call__(self, data: Model, null: Real) -> Real:
        return self.table(data.parameter.domain.free(null) - data.shift())

    def cost(self) -> float:
        return _TABLE_COST


class _PartlyTabulatedRoute(TabulatedRoute):
    partial = True


class ExpectedLoss(Task):
    data: Model
    null: Real
    route: Route

    def run(self) -> Any:
        return self.route(self.data, self.null)

    def on_host(self) -> Any:
        return self.route.on_host(self.data, self.null)

    def cost(self) -> float:
        return self.route.cost()

    @property
    def partial(self) -> bool:
        return self.route.partial

    def requirements(self) -> Iterable[Requirement]:
        yield from point_requirements("null", self.null, self.data.parameter.domain)
        yield from self.data.reference_requirements()


def criterion_tasks(kind: type[ExpectedLoss], data: Model, null: Real, verb: str) -> list[Task]:
    """The task on its fastest route, then on any that are needed for the rows it leaves."""
    as_model(data).require("loss", verb)
    single = NUMBERS.issuperset(map(type, (null, *jax.tree.leaves(data))))
    tasks: dict[type, Task] = {}
    for route in _routes(data, many=not single and row_count((data, null)) >= MANY_ROWS):
        if route is not None:
            tasks.setdefault(type(route), kind(data, null, route))
            if not route.partial:
                break
    return list(tasks.values())


def _routes(data: Model, many: bool) -> Iterator[Route | None]:
    """The fastest first."""
    if many:
        own = data.criterion_route(True)
        if own is None or own.cost() > _TABLE_COST:
            yield _tabulated(data.standard())
        yield own
    yield data.criterion_route(False)
    yield GeneralRoute(data.likelihood_cost)


def _tabulated(standard: Model) -> Route | None:
    if is_traced(standard) or any(map(np.ndim, jax.tree.leaves(standard))):
        return None
    return _fit_table(jax.tree.map(np.float64, standard))


class _OnFreeScale(Task):
    data: Model
    null: Real

    def run(self) -> Any:
        window = Window.of(self.data)
        return window.expected_loss(self.null), *window.anchor

    def cost(self) -> float:
        return GeneralRoute(self.data.likelihood_cost).cost()

    def failure(self) -> None:
        return None


@remembered
def _fit_table(data: Model) -> Route | None:
    if not all(
        np.all(each.holds) for each in (*data.requirements(), *data.reference_requirements())
    ):
        return None
    # As many nulls as a table has, so that both calls share one compiled block.
    _, centre, scale = (part[0] for part in evaluate(_OnFreeScale(data, np.zeros(4096))))
    table = Table.fit(
        lambda nulls: evaluate(_OnFreeScale(data, nulls))[0], centre, scale, _TABLE_REACH, 3e-11
    )
    whole = data.parameter.domain != REALS and table.covers(_TABLE_REACH)
    edges_allowed = any(data.parameter.domain.bounds.closed)
    return TabulatedRoute(table) if whole and not edges_allowed else _PartlyTabulatedRoute(table)
