"""Simulation.

Each model has a Bayes factor rule at three thresholds, with n = 26 and 10 million draws. The expert
draws the statistic from its exact law with SFC64 on every core, and compares it with critical
values that are found before the timing. It draws counts from an alias table, also made beforehand.
All entrants are checked against exact rates from SciPy, to five standard errors.
"""

import atexit
import functools
import math
import os
import subprocess
import sys
from functools import partial

import numpy as np
from scipy import integrate, optimize, special, stats

import bayesjax as bj
from benchmarks.cases import by_row
from benchmarks.harness import CONTEXT, EXPERT, LIMIT, Case, Peer, faster, scaled
from benchmarks.peers import exponential_ratio as ratio
from benchmarks.peers import simulation, t_test, tools

DRAWS, N = scaled(10**7), 26
THRESHOLDS = np.array([3.0, 10, 30])
CUTS, FREE = np.log(THRESHOLDS), np.linspace(-12, 12, 2401)


def just(draws):
    return (draws,)


def near(exact):
    def check(rates, draws):
        return np.max(
            np.abs(rates - exact) / (5 * np.sqrt(exact * (1 - exact) / draws) + 2 / draws)
        )

    return check


def experts(draw, lows, highs):
    yield Peer(EXPERT, "threaded NumPy", simulation.numpy_rates(draw, lows, highs))
    yield Peer(EXPERT, "Numba", simulation.numba_rates(draw, lows, highs))


def model_case(name, null, truth, draw, lows, highs, exact, prior=lambda: None, **settings):
    def ours(draws):
        rule = bj.BayesFactorRule(null, THRESHOLDS, prior=prior())
        design = {"truth": truth, "n": N, "draws": draws, "seed": 0}
        return bj.simulate(getattr(bj, name), rule, **design, **settings).rate

    return Case(ours, DRAWS, just, near(exact), partial(experts, draw, lows, highs), [faster(4)])


def crossings(log_bf10, centre, end, cuts=CUTS):
    """Between the statistic that most favours the null and an end, for each threshold."""
    if log_bf10(end) < cuts[0]:
        return np.full(len(cuts), math.copysign(np.inf, end - centre))
    return np.array([optimize.brentq(lambda s, c: log_bf10(s) - c, centre, end, c) for c in cuts])


def one_statistic(name, null, truth, draw, cdf, log_bf10, span, **settings):
    lows, highs = (crossings(log_bf10, span[1], end) for end in span[::2])
    exact = cdf(lows) + 1 - cdf(highs)
    return model_case(name, null, truth, draw, lows, highs, exact, **settings)


def default_log_bf10(log_likelihood):
    """For the default prior of a positive parameter whose null is 1, over its logarithm."""
    logs = log_likelihood(FREE) - log_likelihood(0) + stats.logistic.logpdf(FREE)
    return special.logsumexp(logs) + math.log(FREE[1] - FREE[0])


def exponential(name, scale):
    return one_statistic(
        name,
        1,
        1.5,
        lambda g, k: g.standard_gamma(N, k) * scale,
        stats.gamma(N, scale=scale).cdf,
        lambda s: default_log_bf10(lambda u: N * u - s * np.exp(u)),
        (3, N, 150),
    )


def student(name, df, size):
    shift = 0.4 * size**0.5
    return one_statistic(
        name,
        0,
        0.4,
        lambda g, k: (
            (g.standard_normal(k) + shift) / np.sqrt(g.standard_gamma(df / 2, k) * (2 / df))
        ),
        stats.nct(df, shift).cdf,
        lambda t: t_test.log_marginal(t_test.cauchy.py_func, t, df, size, -np.inf, np.inf),
        (-8, 0, 8),
    )


def correlation():
    """The statistic is r/√(1 − r²), which is a scaled noncentral t given the first variance."""
    slope = 0.3 / math.sqrt(1 - 0.09)
    x, weights = tools.panels([0, 12])

    def cdf(s):
        given = stats.nct.cdf(s[:, None] * math.sqrt(N - 2), N - 2, slope * x)
        return np.nan_to_num(given) @ (weights * stats.chi.pdf(x, N - 1))

    def draw(g, k):
        return (g.standard_normal(k) + slope * np.sqrt(g.chisquare(N - 1, k))) / np.sqrt(
            g.chisquare(N - 2, k)
        )

    def log_bf10(s):
        return by_row.correlation(s / math.hypot(1, s), N)

    return one_statistic("Correlation", 0, 0.3, draw, cdf, log_bf10, (-3, 0, 3))


def uniform_bound():
    """The statistic is −n·log(maximum/truth), which is exponential."""

    def log_bf10(s):
        least = 0.9 * math.exp(-s / N)
        return math.log(integrate.quad(lambda x: x**-N / (1 + x) ** 2, least, 9)[0])

    draw = lambda g, k: g.standard_exponential(k)  # noqa: E731
    return one_statistic("UniformBound", 1, 0.9, draw, stats.expon.cdf, log_bf10, (-1, 0, 30))


def discrete_bound():
    """The same statistic, for the real number whose ceiling is the maximum."""
    bounds = np.arange(1, 101)
    factors = np.cumsum(np.where(bounds == 50, 0, (50 / bounds) ** N / 99)[::-1])[::-1]
    highs = np.array([-N * math.log(bounds[factors > each].max() / 44) for each in THRESHOLDS])
    return model_case(
        "DiscreteUniformBound",
        50,
        44,
        lambda g, k: g.standard_exponential(k),
        np.full(3, -np.inf),
        highs,
        np.exp(-highs),
        prior=lambda: bj.priors.Discrete(bounds, np.ones(100)),
    )


def by_alias(law):
    outcomes = np.arange(150)
    return simulation.alias_draw(law.pmf(outcomes), outcomes)


def two_counts(name, null, truth, laws, table):
    outcomes = np.arange(len(table))
    chances = np.outer(*(law.pmf(outcomes) for law in laws))
    draw = simulation.alias_draw(chances, table)
    exact = np.array([chances[table > cut].sum() for cut in CUTS])
    return model_case(name, null, truth, draw, np.full(3, -np.inf), CUTS, exact, baseline=0.5)


def poisson_ratio():
    a, b = np.ogrid[:100, :100]
    table = special.betaln(a + 1, b + 1) + (a + b) * math.log(2)
    laws = stats.poisson(N), stats.poisson(N / 2)
    return two_counts("PoissonRatio", 1, 2, laws, table)


def two_proportions():
    x = np.arange(-30, 30, 0.1)
    each = np.exp(np.outer(np.arange(N + 1), x) - N * np.logaddexp(0, x))
    table = np.log(each @ stats.norm.pdf(x[:, None] - x) @ each.T * 0.1 / (each @ each.T))
    laws = stats.binom(N, 0.75), stats.binom(N, 0.5)
    return two_counts("TwoProportions", 0, math.log(3), laws, table)


def null_ratio(n1, n2, thresholds):
    """The critical values of t1/t2 for d, and the chance of passing them when the null is true."""
    lows, highs = np.exp([ratio.critical_values(n1, n2, each) for each in thresholds]).T
    law = stats.betaprime(n1, n2)
    return lows, highs, law.cdf(lows) + law.sf(highs)


def criterion(n1, n2):
    thresholds = [1, 2, 2.42, 3, 4, 5, 6, 7, 9]
    lows, highs, exact = null_ratio(n1, n2, thresholds)

    def ours(draws):
        design = {"truth": 1, "n": n1, "n2": n2, "draws": draws, "seed": 0}
        return bj.simulate(bj.ExponentialRatio, bj.BRCRule(1, thresholds), **design).rate

    def peers():
        yield from experts(
            lambda g, k: g.standard_gamma(n1, k) / g.standard_gamma(n2, k), lows, highs
        )
        table = tools.fit_table(lambda x: ratio.fixed_d(n1, n2, x - 96), 90, 102)
        label = "our generator, series and table"
        yield Peer(LIMIT, label, simulation.numba_ratio_rates(n1, n2, table, thresholds))

    return Case(ours, 2 * DRAWS, just, near(exact), peers, [faster(4)])


def sequential():
    looks = np.arange(20, 301, 10)

    def bounds(n):
        def log_bf10(t):
            return t_test.log_marginal(t_test.cauchy.py_func, t, 2 * n - 2, n / 2, 0, np.inf)

        return crossings(log_bf10, -12, 8, np.log([0.1 / 2, 10 / 2]))

    lows, highs = np.transpose([bounds(n) for n in looks]).copy()
    # The check is a simulation of raw observations.
    raw = np.random.default_rng(0).normal(size=(2, 20_000, looks[-1]))
    totals, squares = (np.cumsum(raw**power, -1)[..., looks - 1] for power in (1, 2))
    within = (squares - totals**2 / looks).sum(0)
    t = (totals[0] - totals[1] + 0.5 * looks) / np.sqrt(within * looks / (looks - 1))
    sizes = looks[((t < lows) | (t > highs) | (looks == looks[-1])).argmax(1)]

    def check(mean, draws):
        return abs(mean - sizes.mean()) / (5 * sizes.std() * math.sqrt(1 / draws + 1 / len(sizes)))

    def ours(draws):
        rule = bj.BayesFactorRule(0, 10, alternative="greater")
        return bj.sequential(
            bj.TwoSampleT, rule, truth=0.5, looks=looks, draws=draws, seed=0
        ).mean_n

    def peers():
        yield Peer(EXPERT, "Numba", simulation.numba_sequential(0.5, 1.0 * looks, lows, highs))

    return Case(ours, DRAWS // 10, just, check, peers, [faster(4)])


MEMORY = """
import sys, bayesjax as bj
rule = bj.BRCRule(null=1, threshold=5)
result = bj.simulate(bj.ExponentialRatio, rule, truth=1, n=12, draws=int(sys.argv[1]), seed=0)
print(result.rate, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def billion():
    def ours(draws):
        printed = subprocess.check_output([sys.executable, "-c", MEMORY, str(draws)])
        return [float(each) for each in printed.split()]

    def check(found, draws):
        return near(null_ratio(12, 12, [5])[2])(found[0], draws)

    def remark(found):
        return f"{found[1] / 1024:.0f} MB at the peak"

    return Case(ours, 100 * DRAWS, just, check, remark=remark)


@functools.cache
def dask_workers():
    from distributed import Client

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    atexit.register(client.close)
    addresses = list(client.nthreads())
    for address, core in zip(addresses, sorted(os.sched_getaffinity(0)), strict=False):
        client.run(os.sched_setaffinity, 0, {core}, workers=[address])
    return client, addresses


def cluster():
    def on(workers, draws):
        client, addresses = dask_workers()
        design = {"truth": 1, "n": 12, "draws": draws, "seed": 0}
        executor = client.get_executor(workers=addresses[:workers])
        return bj.simulate(bj.ExponentialRatio, bj.BRCRule(1), **design, executor=executor).rate

    peers = [Peer(CONTEXT, "one worker", partial(on, 1))]
    check = near(null_ratio(12, 12, [5])[2])
    return Case(partial(on, 2), 20 * DRAWS, just, check, lambda: peers, [faster(1.7, "one worker")])


CASES = {
    "exponential ratio, d at 9 thresholds, n = 12": partial(criterion, 12, 12),
    "the same with counts of 8 and 19": partial(criterion, 8, 19),
    "`ExponentialRatio`": partial(
        one_statistic,
        "ExponentialRatio",
        1,
        1.5,
        lambda g, k: 1.5 * g.standard_gamma(N, k) / g.standard_gamma(N, k),
        stats.betaprime(N, N, scale=1.5).cdf,
        lambda s: default_log_bf10(lambda u: -N * u - 2 * N * np.log1p(s * np.exp(-u))),
        (0.1, 1, 10),
    ),
    "`ExponentialRate`": partial(exponential, "ExponentialRate", 1 / 1.5),
    "`ExponentialMean`": partial(exponential, "ExponentialMean", 1.5),
    "`NormalMean`": partial(
        one_statistic,
        "NormalMean",
        0,
        0.4,
        lambda g, k: g.standard_normal(k),
        stats.norm.cdf,
        lambda z: ((z + 0.4 * N**0.5) ** 2 * N / (N + 1) - math.log(N + 1)) / 2,
        (-12, -0.4 * N**0.5, 12),
        sigma=1,
    ),
    "`UniformBound`": uniform_bound,
    "`DiscreteUniformBound`": discrete_bound,
    "`OneSampleT`": partial(student, "OneSampleT", N - 1, N),
    "`TwoSampleT`": partial(student, "TwoSampleT", 2 * N - 2, N / 2),
    "`Correlation`": correlation,
    "`Binomial`": partial(
        one_statistic,
        "Binomial",
        0.5,
        0.7,
        by_alias(stats.binom(N, 0.7)),
        stats.binom(N, 0.7).cdf,
        lambda s: special.betaln(s + 1, N - s + 1) + N * math.log(2),
        (0, N / 2, N),
    ),
    "`PoissonRate`": partial(
        one_statistic,
        "PoissonRate",
        1,
        1.5,
        by_alias(stats.poisson(1.5 * N)),
        stats.poisson(1.5 * N).cdf,
        lambda s: default_log_bf10(lambda u: s * u - N * np.exp(u)),
        (0, N, 150),
    ),
    "`PoissonRatio`": poisson_ratio,
    "`TwoProportions`": two_proportions,
    "sequential t-test, 29 looks, a million studies": sequential,
}
if sys.platform == "linux":
    CASES["a billion data sets, in a process of their own"] = billion
    CASES["two Dask workers, a core each"] = cluster
