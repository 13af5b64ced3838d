"""Large batches of one size.

H is the time of the first row. The limit's table is fitted to an independent quadrature. For counts
the expert computes each distinct outcome once, and for the exponential ratio's ranges solves once
and rescales, both within the timing. Rows under `jit` have float32 arrays on the device.
"""

import functools
import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special, stats

import bayesjax as bj
from benchmarks.harness import (
    CONTEXT,
    EXPERT,
    LIMIT,
    NODES,
    Case,
    Peer,
    Target,
    against,
    columns,
    extremes_first,
    faster,
    scaled,
)
from benchmarks.peers import counts, t_test, tools
from benchmarks.peers import exponential_ratio as ratio

ROWS, NULL, T_SIZE, TRIALS = scaled(10**6), 1.15, 37, 140


def times(n1, n2, rows=ROWS):
    random = np.random.default_rng(0)
    t1, t2 = random.gamma(n1, size=rows), 1.4 * random.gamma(n2, size=rows)
    return extremes_first(t1 / t2, t1, t2)


@functools.cache
def t_values():
    random = np.random.default_rng(0)
    t = stats.nct.rvs(T_SIZE - 1, 0.3 * T_SIZE**0.5, size=ROWS, random_state=random)
    return extremes_first(t, t)[0]


def lifetimes(n1, t1, n2, t2):
    return bj.ExponentialRatio(events1=n1, time1=t1, events2=n2, time2=t2)


def larger(n):
    return lambda k: {"n": n + k}


def within(most):
    return Target(most, "H", headline)


def ratio_d(n1, n2, rows, targets):
    t1, t2 = times(n1, n2, scaled(rows))
    quad = partial(ratio.quad_d, null=NULL)

    def ours(t1, t2, n=n1):
        return bj.brc(lifetimes(n, t1, n + n2 - n1, t2), NULL).statistic

    def peers():
        ends = (t1 / t2).min(), (t1 / t2).max()
        d = lambda r: ratio.fixed_d(n1, n2, np.log(NULL * r))  # noqa: E731
        yield Peer(LIMIT, "table", tools.numba_table(d, ratio.ratio, *ends))
        loop = np.vectorize(lambda a, b: quad(n1, a, n2, b, tolerance=1e-9))
        yield Peer(CONTEXT, "`quad`", loop, rows=200)
        if n1 != n2:

            def rule(size):
                d = ratio.numba_unequal(NULL, size)
                return lambda a, b: d(np.full(len(a), 1.0 * n1), a, np.full(len(a), 1.0 * n2), b)

            yield Peer(EXPERT, "Numba", rule, NODES, rows=10**5)
            return
        rule = partial(ratio.numpy_equal, n1, NULL)
        yield Peer(EXPERT, "blocked NumPy", lambda k: tools.blocked(rule(k), block=8192), NODES)
        yield Peer(EXPERT, "threaded NumPy", lambda k: tools.threaded(rule(k)), NODES)
        yield Peer(EXPERT, "Numba", partial(ratio.numba_equal, n1, NULL), NODES)
        yield Peer(LIMIT, "series", partial(ratio.numba_series, n1, NULL), range(6, 25))

    tolerance = 1e-10 if n1 == n2 else 1e-9
    check = against(lambda a, b: quad(n1, a, n2, b), t1, t2, tolerance=tolerance)
    return Case(ours, len(t1), columns(t1, t2), check, peers, targets, larger(n1))


def headline():
    return ratio_d(13, 13, 2 * 10**6, [faster(2, "blocked NumPy"), faster(2), Target(1, LIMIT)])


def ratio_ranges(verb):
    n1, n2 = 14, 33
    t1, t2 = times(n1, n2)

    def ours(t1, t2, n=n1):
        found = verb(lifetimes(n, t1, n2, t2))
        return *([found.value] if verb is bj.estimate else []), found.lower, found.upper

    solve = ratio.standard_estimate if verb is bj.estimate else ratio.standard_compatible

    def solve_and(rescale):
        return lambda size: lambda a, b: rescale(solve(n1, n2, size), a, b)

    def exact(a, b):
        if verb is bj.estimate:
            return ratio.quad_estimate(n1, a, n2, b)
        return np.exp(ratio.critical_values(n1, n2, 5)) * b / a

    def peers():
        numpy, nodes = solve_and(lambda ends, a, b: np.multiply.outer(ends, b / a)), NODES[12:]
        yield Peer(EXPERT, "one solution, NumPy", numpy, nodes)
        yield Peer(EXPERT, "one solution, Numba", solve_and(ratio.numba_rescaled), nodes)
        yield Peer(LIMIT, "rescaling alone", partial(ratio.numba_rescaled, solve(n1, n2, 64)))

    check = against(exact, t1, t2, rows=8)
    return Case(ours, ROWS, columns(t1, t2), check, peers, [within(12), faster(2)], larger(n1))


def on_t(verb, exact, most, experts=tuple, **checking):
    t = t_values()

    def peers():
        yield Peer(LIMIT, "table", tools.numba_signed_table(exact, t.min(), t.max()))
        yield from experts()

    def ours(t, n=T_SIZE):
        return verb(bj.OneSampleT(t=t, n=n))

    check = against(exact, t, **{"rows": 24} | checking)
    return Case(ours, ROWS, columns(t), check, peers, [within(most), faster(2)], larger(T_SIZE))


def posterior(t):
    return t_test.Posterior(t, T_SIZE)


def t_d():
    def experts():
        yield Peer(EXPERT, "Numba", partial(t_test.numba_d, T_SIZE), t_test.NODE_PAIRS, 10**5)

    return on_t(lambda data: bj.brc(data, 0).statistic, lambda t: posterior(t).d(0.0), 4, experts)


def t_p_value():
    def p_value(t):
        return 2 * special.stdtr(T_SIZE - 1, -np.abs(t))

    def exact(t):
        return special.betainc((T_SIZE - 1) / 2, 0.5, (T_SIZE - 1) / (T_SIZE - 1 + t * t))

    def peers():
        # The tail is smooth in |t|, and a table of it needs no exponential afterwards.
        table = tools.numba_table(lambda x: p_value(x - 16), _moved_size, 16, 16 + abs(t).max())
        yield Peer(LIMIT, "table", table)
        yield Peer(EXPERT, "threaded `stdtr`", tools.threaded(p_value), rows=2 * 10**5)

    t, case = t_values(), on_t(lambda data: bj.p_value(data, 0), exact, 4)
    case.peers = peers
    return case


@tools.inline
def _moved_size(t, _):
    return abs(t) + 16.0


def t_bayes_factor(arguments, prior, combine):
    """`combine` makes log BF10 from a function that gives the log marginal between two ends."""

    def exact(t):
        return combine(partial(t_test.log_marginal, prior.py_func, t, T_SIZE - 1, T_SIZE))

    def rule(nodes):
        marginal = partial(t_test.numba_log_marginal, prior, T_SIZE, nodes)
        return lambda t: combine(partial(marginal, t, np.full(len(t), float(T_SIZE))))

    def experts():
        if combine is not two_sided:
            yield Peer(EXPERT, "Numba", rule, t_test.NODE_PAIRS, 5 * 10**4)
            return

        def single(size):
            return lambda t: t_test.numba_default(size)(t, np.full(len(t), float(T_SIZE)))

        yield Peer(EXPERT, "Numba", single, NODES, 2 * 10**5)

    def verb(data):
        return bj.bayes_factor(data, **arguments()).log_bf10

    return on_t(verb, exact, 4, experts, floor=1)


def two_sided(marginal):
    return marginal(-math.inf, math.inf)


def greater(mass):
    return lambda marginal: marginal(0.0, math.inf) - math.log(mass)


def interval(end, mass):
    def combine(marginal):
        outside = np.logaddexp(marginal(-math.inf, -end), marginal(end, math.inf))
        return outside - marginal(-end, end) + special.logit(mass)

    return combine


def t_ranges(name, fields, *arguments, **checking):
    def verb(data):
        found = getattr(bj, name)(data, *arguments)
        return [getattr(found, field) for field in fields]

    def exact(t):
        return getattr(posterior(t), name)(*arguments)

    return on_t(verb, exact, 12, floor=1, rows=8, **checking)


def binomial_d():
    k = np.random.default_rng(0).binomial(TRIALS, 0.41, ROWS).astype(float)
    (k,), null = extremes_first(k, k), 0.35

    def ours(k, n=TRIALS):
        return bj.brc(bj.Binomial(successes=k, trials=n), null).statistic

    def rule(size):
        return partial(counts.binomial_d, n=TRIALS, null=null, size=size)

    def by_unique(size):
        def d(k):
            distinct, places = np.unique(k, return_inverse=True)
            return rule(size)(distinct)[places]

        return d

    def peers():
        yield Peer(EXPERT, "`np.unique`", by_unique, NODES)
        label = "each count once, Numba"
        yield Peer(EXPERT, label, lambda size: partial(counts.each_count_once, rule(size)), NODES)
        table = rule(64)(np.arange(TRIALS + 1.0))
        yield Peer(LIMIT, "look-up alone", tools.filling(counts.gather, table))

    check = against(lambda k: counts.quad_binomial_d(k, TRIALS, null), k, rows=16)
    return Case(ours, ROWS, columns(k), check, peers, [within(4), faster(2)], larger(TRIALS))


def traced(model, how):
    """The sizes and the null are arguments of the compiled function, and so are traced too."""
    if model == "ratio":
        n, null, arrays = 19, NULL, times(19, 19)
        build = lambda n, a, b: lifetimes(n, a, n, b)  # noqa: E731
        d = lambda null, a, b: ratio.quad_d(19, a, 19, b, null)  # noqa: E731
    else:
        n, null, arrays = T_SIZE, 0.15, [t_values()]
        build = lambda n, t: bj.OneSampleT(t=t, n=n)  # noqa: E731
        d = lambda null, t: posterior(t).d(null)  # noqa: E731
    arrays = [jnp.asarray(each, jnp.float32) for each in arrays]

    def one(null, n, *row):
        return bj.brc(build(n, *row), null).statistic

    def exact(*row):
        return (
            tools.stencil(lambda x: d(x, *row), null, 0.004)[:2] if how == "grad" else d(null, *row)
        )

    whole = jax.jit(lambda data, null: bj.brc(data, null).statistic)
    axes = (None, None, *[0] * len(arrays))
    mapped = jax.jit(jax.vmap(jax.value_and_grad(one) if how == "grad" else one, axes))

    def ours(*arrays, n=n):
        if how == "argument":
            return whole(build(float(n), *arrays), null)
        return mapped(null, float(n), *arrays)

    check = against(exact, *arrays, tolerance=1e-4, floor=how == "grad", rows=16)
    targets = [within(8 if how == "grad" else 4)]
    return Case(ours, ROWS, columns(*arrays), check, targets=targets, fresh=larger(n))


def many_nulls():
    nulls, (n1, n2) = np.geomspace(0.1, 10, ROWS), (8, 19)
    (nulls,), data = extremes_first(nulls, nulls), lifetimes(n1, 659.7, n2, 1788.7)

    def ours(nulls):
        found = bj.sensitivity(data, nulls)
        return found.statistic, found.gradient, found.curvature

    def exact(null):
        return tools.stencil(partial(ratio.quad_d, n1, 659.7, n2, 1788.7), null, null / 100)

    check = against(exact, nulls, tolerance=1e-6, floor=1, rows=8)
    return Case(ours, ROWS, columns(nulls), check, targets=[within(12)])


CASES = {
    "**H**: exponential ratio's d, 2 million rows, n = 13": headline,
    "d, a million rows, n = 6": partial(ratio_d, 6, 6, 10**6, [within(4), faster(2)]),
    "d, counts of 14 and 33": partial(ratio_d, 14, 33, 10**6, [within(4), faster(2)]),
    "t-test d, n = 37": t_d,
    "binomial d, 140 trials": binomial_d,
    "t-test p-value": t_p_value,
    "t-test Bayes factor": partial(t_bayes_factor, lambda: {"null": 0}, t_test.cauchy, two_sided),
    "t-test Bayes factor, one-sided": partial(
        t_bayes_factor, lambda: {"null": 0, "alternative": "greater"}, t_test.cauchy, greater(0.5)
    ),
    "t-test Bayes factor, interval null": partial(
        t_bayes_factor,
        lambda: {"null": bj.Interval(-0.15, 0.15)},
        t_test.cauchy,
        interval(0.15, 2 / math.pi * math.atan(0.15 / t_test.WIDTH)),
    ),
    "t-test `estimate`": partial(t_ranges, "estimate", ("value", "lower", "upper")),
    "t-test `compatible`": partial(t_ranges, "compatible", ("lower", "upper")),
    # Differences of d check the derivatives, and cannot do so more closely.
    "t-test `sensitivity`": partial(
        t_ranges, "sensitivity", ("statistic", "gradient", "curvature"), 0.15, tolerance=1e-6
    ),
    "exponential ratio's `estimate`": lambda: ratio_ranges(bj.estimate),
    "exponential ratio's `compatible`": lambda: ratio_ranges(bj.compatible),
    "exponential ratio's `sensitivity`, a million nulls": many_nulls,
    "exponential ratio's d under `jit(vmap(…))`, n = 19": partial(traced, "ratio", "vmap"),
    "exponential ratio's d, the model as `jit`'s argument": partial(traced, "ratio", "argument"),
    "exponential ratio's d with `grad` in the null": partial(traced, "ratio", "grad"),
    "t-test d under `jit(vmap(…))`": partial(traced, "t", "vmap"),
    "t-test d with `grad` in the null": partial(traced, "t", "grad"),
}
