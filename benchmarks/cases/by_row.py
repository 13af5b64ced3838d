"""Sizes that differ by row.

Counts run from 4 to 300 and sample sizes from 12 to 600, with a million rows unless a row says
otherwise. Where a rule's nodes depend on a whole count, the expert has them for each count
beforehand. For binomial counts it may also compute each distinct outcome once.
"""

import functools
import math
from functools import partial

import numba
import numpy as np
from scipy import integrate, special, stats

import bayesjax as bj
from benchmarks.cases.batches import NULL, greater, interval, lifetimes, two_sided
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
    faster,
    scaled,
)
from benchmarks.peers import counts, t_test, tools
from benchmarks.peers import exponential_ratio as ratio

ROWS, MOST_COUNT, MOST_SIZE = scaled(10**6), 300, 600


@functools.cache
def lifetime_rows(equal=False):
    random = np.random.default_rng(1)
    n1, n2 = random.integers(4, MOST_COUNT + 1, (2, ROWS)).astype(float)
    # The hardest counts go where the checks see them.
    n1[:4], n2[:4] = (4, 4, MOST_COUNT, 5), (5, MOST_COUNT, 4, 4)
    n2 = n1 if equal else n2
    return n1, random.gamma(n1), n2, random.gamma(n2) * np.exp(random.normal(0, 0.3, ROWS))


@functools.cache
def t_rows():
    random = np.random.default_rng(2)
    n = random.integers(12, MOST_SIZE + 1, ROWS).astype(float)
    n[:2] = 12, MOST_SIZE
    shifted = random.normal(size=ROWS) + random.normal(0.1, 0.12, ROWS) * n**0.5
    return shifted / np.sqrt(random.chisquare(n - 1) / (n - 1)), n


def correlation_rows():
    t, n = t_rows()
    return t / np.sqrt(t * t + n - 2), n


def binomial_rows():
    n = t_rows()[1]
    return np.random.default_rng(3).binomial(n.astype(int), 0.43).astype(float), n


def poisson_rows():
    return binomial_rows()[0], t_rows()[1] * np.random.default_rng(4).uniform(0.9, 1.1, ROWS)


def criterion(equal):
    arrays = lifetime_rows(equal)

    def ours(n1, t1, n2, t2):
        return bj.brc(lifetimes(n1, t1, n2, t2), NULL).statistic

    def at_equal_counts(rule, wrap=lambda d: d):
        def make(size):
            d = wrap(rule(MOST_COUNT, NULL, size))
            return lambda n1, t1, n2, t2: d(n1, t1, t2)

        return make

    def peers():
        if equal:
            numpy = at_equal_counts(ratio.numpy_equal_by_row, tools.threaded)
            compiled = at_equal_counts(ratio.numba_equal_by_row)
        else:
            numpy = lambda size: tools.threaded(ratio.numpy_unequal(NULL, size), block=512)  # noqa: E731
            compiled = partial(ratio.numba_unequal, NULL)
        yield Peer(EXPERT, "threaded NumPy", numpy, NODES, None if equal else 10**5)
        yield Peer(EXPERT, "Numba", compiled, NODES)

    exact = partial(ratio.quad_d, null=NULL)
    check = against(exact, *arrays, tolerance=1e-10 if equal else 1e-9)
    return Case(ours, ROWS, columns(*arrays), check, peers, [faster(4)])


def formula(rows, ours, theirs, exact, floor=0):
    """Against a formula in `scipy.special`, on one core as SciPy runs it, and on all."""
    arrays = rows()
    peers = [
        Peer(CONTEXT, "`scipy.special`", tools.blocked(theirs), rows=3 * 10**5),
        Peer(EXPERT, "threaded `scipy.special`", tools.threaded(theirs), rows=3 * 10**5),
    ]
    if rows is binomial_rows:
        peers.append(Peer(EXPERT, "each outcome once", partial(counts.each_pair_once, theirs)))
    check, targets = against(exact, *arrays, floor=floor, rows=40), [faster(2, "`scipy.special`")]
    return Case(ours, ROWS, columns(*arrays), check, lambda: peers, [*targets, faster(2)])


def integral(function, low, high, points=None):
    return integrate.quad(function, low, high, points=points, epsabs=0, epsrel=1e-11, limit=200)[0]


def twice_the_smaller(lower, upper):
    return min(2 * lower, 2 * upper, 1)


def t_tail(t, df):
    constant = special.betaln(0.5, df / 2) + math.log(df) / 2
    return (
        2
        * integral(lambda x: (1 + x * x / df) ** (-df / 2 - 0.5), abs(t), np.inf)
        / math.exp(constant)
    )


def ratio_tail(n1, t1, n2, t2):
    """The expert evaluates only the tail that lies away from the mean."""
    x = t1 / (t1 + t2)
    low = x < n1 / (n1 + n2)
    tail = special.betainc(np.where(low, n1, n2), np.where(low, n2, n1), np.where(low, x, 1 - x))
    return 2 * np.minimum(tail, 1 - tail)


def summed_tails(law, k, most):
    chances = law.pmf(np.arange(most + 1))
    return twice_the_smaller(chances[: int(k) + 1].sum(), chances[int(k) :].sum())


def ratio_exact(n1, t1, n2, t2):
    chances = stats.binom.pmf(np.arange(n1 + n2), n1 + n2 - 1, t1 / (t1 + t2))
    return twice_the_smaller(chances[: int(n1)].sum(), chances[int(n1) :].sum())


def binomial_tail(k, n):
    low = k < 0.4 * n
    a, b = np.where(low, n - k, k), np.where(low, k, n - k) + 1
    return np.minimum(2 * special.betainc(a, b, np.where(low, 0.6, 0.4)), 1)


def poisson_tail(k, exposure):
    mean, tail = 0.4 * exposure, np.empty(len(k))
    low = k < mean
    tail[low] = special.gammaincc(k[low] + 1, mean[low])
    tail[~low] = special.gammainc(k[~low], mean[~low])
    return np.minimum(2 * tail, 1)


def beta_binomial(k, n):
    marginal = special.betaln(k + 2, n - k + 3) - special.betaln(2, 3)
    return marginal - k * math.log(0.4) - (n - k) * math.log(0.6)


def gamma_poisson(k, exposure):
    marginal = special.gammaln(k + 2) - (k + 2) * np.log(exposure + 3)
    return 2 * math.log(3) + marginal - k * math.log(0.4) + 0.4 * exposure


def correlation(r, n):
    series = special.hyp2f1(1.5, 1.5, n / 2 + 1, r * r)
    return special.betaln(n / 2 + 0.5, 0.5) + np.log(series / 2) + (2 - n / 2) * np.log1p(-r * r)


def correlation_exact(r, n):
    def likelihood(rho):
        logs = (n - 1) / 2 * math.log1p(-rho * rho) + (1.5 - n) * math.log1p(-rho * r)
        return math.exp(logs) * special.hyp2f1(0.5, 0.5, n - 0.5, (1 + rho * r) / 2)

    return math.log(integral(likelihood, -1, 1, [r]) / 2 / likelihood(0))


def ratio_bayes_factor(arguments, log_prior, combine):
    arrays = lifetime_rows()

    def ours(*data):
        return bj.bayes_factor(lifetimes(*data), **arguments()).log_bf10

    def in_python(u):
        return (
            u - 2 * math.log1p(math.exp(u))
            if log_prior is ratio.default_prior
            else log_prior.py_func(u)
        )

    def exact(*row):
        return combine(partial(ratio.quad_log_marginal, in_python, *row))

    def rule(size):
        return lambda *data: combine(partial(ratio.numba_log_marginal, log_prior, size, *data))

    peers = [
        Peer(EXPERT, "Numba", rule, NODES, 2 * 10**5),
        Peer(CONTEXT, "`quad`", np.vectorize(exact), rows=200),
    ]
    check = against(exact, *arrays, floor=1)
    return Case(ours, ROWS, columns(*arrays), check, lambda: peers, [faster(2)])


def t_bayes_factor(arguments, prior, combine):
    arrays = t_rows()

    def ours(t, n):
        return bj.bayes_factor(bj.OneSampleT(t=t, n=n), 0, **arguments()).log_bf10

    def exact(t, n):
        return combine(partial(t_test.log_marginal, prior.py_func, t, n - 1, n))

    def rule(nodes):
        return lambda t, n: combine(
            partial(t_test.numba_log_marginal, prior, MOST_SIZE, nodes, t, n)
        )

    def peers():
        if combine is not two_sided:
            yield Peer(EXPERT, "Numba", rule, t_test.NODE_PAIRS, 5 * 10**4)
            return
        import pingouin

        yield Peer(EXPERT, "Numba", t_test.numba_mixture, NODES)
        yield Peer(LIMIT, "Numba", t_test.numba_default, NODES)
        loop = np.vectorize(lambda t, n: pingouin.bayesfactor_ttest(t, int(n), r=t_test.WIDTH))
        yield Peer(CONTEXT, "pingouin", lambda t, n: np.log(loop(t, n)), rows=200, check=rough)

    check, rough = (against(exact, *arrays, floor=1, tolerance=each) for each in (1e-8, 1e-4))
    return Case(ours, ROWS, columns(*arrays), check, peers, [faster(2)])


def estimates(rows, draw_counts):
    random, rows = np.random.default_rng(5), scaled(rows)
    n1, n2 = draw_counts(random, (2, rows)).astype(float)
    arrays = n1, random.gamma(n1), n2, random.gamma(n2)

    def ours(*data):
        found = bj.estimate(lifetimes(*data))
        return found.value, found.lower, found.upper

    def once_for_each_pair(n1, t1, n2, t2):
        pairs, places = np.unique(n1 + 1j * n2, return_inverse=True)
        solved = np.transpose([ratio.standard_estimate(z.real, z.imag, 40) for z in pairs.tolist()])
        return solved[:, places] * (t2 / t1)

    distinct = len(np.unique(n1 + 1j * n2))
    # With no repeats, a few rows give the time of each.
    peers = [
        Peer(
            CONTEXT,
            "SciPy for each distinct pair",
            once_for_each_pair,
            rows=200 if distinct == rows else None,
        )
    ]
    return Case(
        ours, rows, columns(*arrays), against(ratio.quad_estimate, *arrays, rows=8), lambda: peers
    )


@tools.parallel
def _t_statistics(x, t):
    for row in numba.prange(len(x)):
        n, total, squares = x.shape[1], 0.0, 0.0
        for k in range(n):
            total += x[row, k]
        for k in range(n):
            squares += (x[row, k] - total / n) ** 2
        t[row] = total / math.sqrt(squares * n / (n - 1))


def from_samples():
    x = np.random.default_rng(6).normal(0.7, 1.3, (scaled(400_000), 30))

    def numpy(x):
        return x.mean(1) / np.sqrt(x.var(1, ddof=1) / 30)

    peers = [
        Peer(CONTEXT, "NumPy's `mean` and `var`", numpy),
        Peer(EXPERT, "threaded NumPy", tools.threaded(numpy, block=2048)),
        Peer(EXPERT, "Numba", tools.filling(_t_statistics)),
    ]
    check = against(lambda row: stats.ttest_1samp(row, 0).statistic, x, floor=1, rows=20)
    targets = [faster(2, peers[0].label), faster(2)]
    return Case(
        lambda x: bj.OneSampleT.from_samples(x).t, len(x), columns(x), check, lambda: peers, targets
    )


def two_proportions(estimate):
    random, rows = np.random.default_rng(7), scaled(2000 if estimate else 200_000)
    n1, n2 = random.integers(120, 5000, (2, rows))
    n1[0] = n2[0] = 120
    chance = random.uniform(0.15, 0.5, rows)
    arrays = np.array(
        [random.binomial(n1, 1.1 * chance), n1, random.binomial(n2, chance), n2], float
    )

    def ours(s1, n1, s2, n2):
        data = bj.TwoProportions(successes1=s1, trials1=n1, successes2=s2, trials2=n2)
        if not estimate:
            return bj.bayes_factor(data, 0).log_bf10
        found = bj.estimate(data)
        return found.value, found.lower, found.upper

    def exact(*row):
        table = counts.TwoProportions(*row)
        return table.estimate() if estimate else table.log_bf10()

    check = against(exact, *arrays, floor=1, rows=6 if estimate else 100)
    peers = [] if estimate else [Peer(EXPERT, "Numba", counts.numba_two_proportions, NODES)]
    targets = [Target(30 if estimate else 0.5, "µs"), faster(2)]
    return Case(ours, rows, columns(*arrays), check, lambda: peers, targets)


def marginal(likelihood, prior, high, peak):
    return math.log(integral(lambda x: likelihood(x) * prior(x), 0, high, [peak]) / likelihood(0.4))


CASES = {
    "d, equal counts": partial(criterion, True),
    "d, unequal counts": partial(criterion, False),
    "p-value, t-test": partial(
        formula,
        t_rows,
        lambda t, n: bj.p_value(bj.OneSampleT(t=t, n=n), 0),
        lambda t, n: 2 * special.stdtr(n - 1, -np.abs(t)),
        lambda t, n: t_tail(t, n - 1),
    ),
    "p-value, correlation": partial(
        formula,
        correlation_rows,
        lambda r, n: bj.p_value(bj.Correlation(r=r, n=n), 0),
        lambda r, n: 2 * special.stdtr(n - 2, -np.abs(r) * np.sqrt((n - 2) / (1 - r * r))),
        lambda r, n: t_tail(r * math.sqrt((n - 2) / (1 - r * r)), n - 2),
    ),
    "p-value, exponential ratio": partial(
        formula,
        lifetime_rows,
        lambda *data: bj.p_value(lifetimes(*data), 1),
        ratio_tail,
        ratio_exact,
    ),
    "p-value, binomial": partial(
        formula,
        binomial_rows,
        lambda k, n: bj.p_value(bj.Binomial(successes=k, trials=n), 0.4),
        binomial_tail,
        lambda k, n: summed_tails(stats.binom(n, 0.4), k, n),
    ),
    "p-value, Poisson": partial(
        formula,
        poisson_rows,
        lambda k, e: bj.p_value(bj.PoissonRate(count=k, exposure=e), 0.4),
        poisson_tail,
        lambda k, e: summed_tails(stats.poisson(0.4 * e), k, 1000),
    ),
    "`from_samples`, 400,000 rows of 30": from_samples,
    "`TwoProportions` Bayes factor, 200,000 rows": partial(two_proportions, False),
    "`TwoProportions` estimate, 2,000 rows": partial(two_proportions, True),
    "Bayes factor, beta and binomial": partial(
        formula,
        binomial_rows,
        lambda k, n: (
            bj.bayes_factor(
                bj.Binomial(successes=k, trials=n), 0.4, prior=bj.priors.Beta(2, 3)
            ).log_bf10
        ),
        beta_binomial,
        lambda k, n: marginal(
            lambda p: p**k * (1 - p) ** (n - k), lambda p: 12 * p * (1 - p) ** 2, 1, k / n
        ),
        floor=1,
    ),
    "Bayes factor, gamma and Poisson": partial(
        formula,
        poisson_rows,
        lambda k, e: (
            bj.bayes_factor(
                bj.PoissonRate(count=k, exposure=e), 0.4, prior=bj.priors.Gamma(2, 3)
            ).log_bf10
        ),
        gamma_poisson,
        lambda k, e: marginal(
            lambda x: math.exp(k * math.log(x) - e * x),
            lambda x: 9 * x * math.exp(-3 * x),
            8,
            k / e,
        ),
        floor=1,
    ),
    "Bayes factor, correlation": partial(
        formula,
        correlation_rows,
        lambda r, n: bj.bayes_factor(bj.Correlation(r=r, n=n), 0).log_bf10,
        correlation,
        correlation_exact,
        floor=1,
    ),
    "Bayes factor, exponential ratio, one-sided": partial(
        ratio_bayes_factor,
        lambda: {"null": 1, "alternative": "greater"},
        ratio.default_prior,
        greater(0.5),
    ),
    "Bayes factor, exponential ratio, interval null": partial(
        ratio_bayes_factor,
        lambda: {"null": bj.Interval(0.8, 1.25)},
        ratio.default_prior,
        interval(math.log(1.25), 1 / 9),
    ),
    "Bayes factor, exponential ratio, lognormal prior": partial(
        ratio_bayes_factor,
        lambda: {"null": 1, "prior": bj.priors.LogNormal(0, 1)},
        ratio.log_normal_prior,
        two_sided,
    ),
    "Bayes factor, default t-test": partial(t_bayes_factor, dict, t_test.cauchy, two_sided),
    "Bayes factor, one-sided t-test": partial(
        t_bayes_factor, lambda: {"alternative": "greater"}, t_test.cauchy, greater(0.5)
    ),
    "Bayes factor, informed t-test": partial(
        t_bayes_factor,
        lambda: {"alternative": "greater", "prior": bj.priors.StudentT(3, 0.35, 0.102)},
        t_test.informed,
        greater(stats.t.sf(0, 3, 0.35, 0.102)),
    ),
    "`estimate`, 100,000 rows, counts from 6 to 40": partial(
        estimates, 10**5, lambda random, shape: random.integers(6, 41, shape)
    ),
    "`estimate`, 20,000 rows, no two counts alike": partial(
        estimates, 20_000, lambda random, shape: random.uniform(6, 300, shape)
    ),
}
