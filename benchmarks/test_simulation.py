"""Simulation of every model, sequential designs, and clusters.

The peers use the package's method: draw the statistic from its exact law, then look its score up
in a table made beforehand. Their tables are made outside the timing, and the package's inside it.
"""

import math
import os

import numpy as np
import pytest
from scipy import integrate, stats

import bayesjax as bj
from benchmarks import engine_peers as peers

DRAWS, N = 10**7, 30
THRESHOLDS = np.array([3.0, 10, 30])
CUTS = np.log(THRESHOLDS)


def t_values(generator, size, df, shift):
    return (generator.standard_normal(size) + shift) / np.sqrt(generator.chisquare(df, size) / df)


def correlations(generator, size):
    slope = 0.3 / math.sqrt(1 - 0.09) * np.sqrt(generator.chisquare(N - 1, size))
    return np.arcsinh(
        (generator.standard_normal(size) + slope) / np.sqrt(generator.chisquare(N - 2, size))
    )


def pairs(draw):
    return lambda generator, size: draw(generator, 0, size) * 100 + draw(generator, 1, size)


# The null, the truth and settings; a draw of the statistic; its range; and the data at a statistic.
CONTINUOUS = {
    bj.ExponentialRatio: (
        (1, 1.5, {}),
        lambda g, k: np.log(1.5 * g.standard_gamma(N, k) / g.standard_gamma(N, k)),
        (-3, 3),
        lambda s: {"events1": N, "time1": 1, "events2": N, "time2": np.exp(s)},
    ),
    bj.ExponentialRate: (
        (1, 1.5, {}),
        lambda g, k: g.standard_gamma(N, k) / 1.5,
        (2, 70),
        lambda s: {"events": N, "time": s},
    ),
    bj.ExponentialMean: (
        (1, 1.5, {}),
        lambda g, k: g.standard_gamma(N, k) * 1.5,
        (5, 150),
        lambda s: {"events": N, "time": s},
    ),
    bj.NormalMean: (
        (0, 0.4, {"sigma": 1}),
        lambda g, k: g.normal(0.4, N**-0.5, k),
        (-2, 2),
        lambda s: {"mean": s, "n": N, "sigma": 1},
    ),
    bj.UniformBound: (
        (1, 0.9, {}),
        lambda g, k: math.log(0.9) - g.standard_exponential(k) / N,
        (-1.5, -0.01),
        lambda s: {"maximum": np.exp(s), "n": N},
    ),
    bj.OneSampleT: (
        (0, 0.4, {}),
        lambda g, k: t_values(g, k, N - 1, 0.4 * N**0.5),
        (-20, 20),
        lambda s: {"t": s, "n": N},
    ),
    bj.TwoSampleT: (
        (0, 0.4, {}),
        lambda g, k: t_values(g, k, 2 * N - 2, 0.4 * (N / 2) ** 0.5),
        (-20, 20),
        lambda s: {"t": s, "n1": N, "n2": N},
    ),
    bj.Correlation: ((0, 0.3, {}), correlations, (-2, 2), lambda s: {"r": np.tanh(s), "n": N}),
}
SERIALS = bj.priors.Discrete(np.arange(1, 101), np.ones(100))
COUNTS = {
    bj.Binomial: (
        (0.5, 0.7, {}),
        lambda g, k: g.binomial(N, 0.7, k),
        (0, N + 1),
        lambda s: {"successes": s, "trials": N},
    ),
    bj.PoissonRate: (
        (1, 1.5, {}),
        lambda g, k: g.poisson(1.5 * N, k),
        (0, 150),
        lambda s: {"count": s, "exposure": N},
    ),
    bj.DiscreteUniformBound: (
        (50, 44, {}),
        lambda g, k: (44 * np.exp(g.standard_exponential(k) / -N)).astype(np.intp),
        (0, 44),
        lambda s: {"maximum": s + 1, "n": N},
    ),
    bj.PoissonRatio: (
        (1, 2, {"baseline": 0.5}),
        pairs(lambda g, group, k: g.poisson((N, N / 2)[group], k)),
        (0, 10**4),
        lambda s: {"count1": s // 100, "exposure1": N, "count2": s % 100, "exposure2": N},
    ),
    bj.TwoProportions: (
        (0, math.log(3), {"baseline": 0.5}),
        pairs(lambda g, group, k: g.binomial(N, (0.75, 0.5)[group], k)),
        (0, 100 * N + N + 1),
        lambda s: {
            "successes1": s // 100,
            "trials1": N,
            "successes2": np.minimum(s % 100, N),
            "trials2": N,
        },
    ),
}
ENTRANTS = [(model, name) for model in CONTINUOUS | COUNTS for name in ("bayesjax", "NumPy")]


@pytest.mark.parametrize(
    ("model", "entrant"),
    [*ENTRANTS, (bj.OneSampleT, "Numba")],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_every_model(race, model, entrant):
    (null, truth, settings), draw, ends, fields = (CONTINUOUS | COUNTS)[model]
    prior = SERIALS if model is bj.DiscreteUniformBound else None
    rule = bj.BayesFactorRule(null, THRESHOLDS, prior=prior)
    design = {"truth": truth, "n": N, **settings}

    def log_bf10(statistic):
        return bj.bayes_factor(model(**fields(statistic)), null, prior=prior).log_bf10

    def entrants():
        yield "bayesjax", lambda: bj.simulate(model, rule, **design, draws=DRAWS, seed=0).rate
        if model in COUNTS:
            score = log_bf10(np.arange(*ends)).take
        else:
            table = peers.cubic_table(log_bf10, *ends, pieces=1000)

            def score(statistic):
                return peers.numpy_look_up(statistic, *table)

        yield "NumPy", lambda: peers.numpy_simulate(draw, score, CUTS, DRAWS)
        compiled = peers.numba_simulator(
            lambda df, shift: (np.random.randn() + shift) / math.sqrt(np.random.chisquare(df) / df)
        )
        yield "Numba", lambda: compiled(N - 1.0, truth * N**0.5, *table, CUTS, DRAWS)

    function = next(function for name, function in entrants() if name == entrant)
    rate = race(f"simulate, {model.__name__}", entrant, function, rows=DRAWS, target=2, rounds=2)
    other = bj.simulate(model, rule, **design, draws=DRAWS, seed=1)
    assert np.all(np.abs(rate - other.rate) <= 7 * other.stderr + 1e-6)


def scipy_sequential(studies, looks):
    """Two samples, effect 0.5, one-sided default prior: the size at which each study stops."""
    generator, sizes = np.random.default_rng(0), []

    def bf10(t, n):
        def joint(effect):
            prior = 2 * stats.cauchy.pdf(effect, 0, 0.5**0.5)
            return stats.nct.pdf(t, 2 * n - 2, effect * (n / 2) ** 0.5) * prior

        centre, error = t / (n / 2) ** 0.5, (2 / n) ** 0.5
        ends = max(centre - 9 * error, 0), max(centre, 0) + 9 * error
        return integrate.fixed_quad(joint, *ends, n=48)[0] / stats.t.pdf(t, 2 * n - 2)

    for _ in range(studies):
        x, y = generator.normal([[0.5], [0]], size=(2, looks[-1]))
        for n in looks:
            t = (x[:n].mean() - y[:n].mean()) / math.sqrt((x[:n].var() + y[:n].var()) / (n - 1))
            if not 0.1 < bf10(t, n) < 10:
                break
        sizes.append(n)
    return np.mean(sizes)


@pytest.mark.parametrize("entrant", ["bayesjax", "SciPy loop"])
def test_sequential_t_test(race, entrant):
    rule, looks = bj.BayesFactorRule(0, 10, alternative="greater"), range(20, 301, 10)

    def ours(draws):
        return bj.sequential(
            bj.TwoSampleT, rule, truth=0.5, looks=looks, draws=draws, seed=0
        ).mean_n

    function, studies = (ours, 10**6) if entrant == "bayesjax" else (scipy_sequential, 200)
    arguments = (studies,) if entrant == "bayesjax" else (studies, looks)
    name = "sequential t-test, 29 looks"
    mean = race(name, entrant, lambda: function(*arguments), rows=studies, target=1000, rounds=2)
    assert mean == pytest.approx(67, abs=5 * 50 * math.sqrt(1 / studies + 1 / 1000))


@pytest.mark.skipif(len(getattr(os, "sched_getaffinity", str)(0)) < 2, reason="pins two cores")
@pytest.mark.parametrize(("entrant", "workers"), [("bayesjax", 2), ("one worker", 1)])
def test_two_workers(race, entrant, workers):
    from distributed import Client

    draws, rule = 4 * 10**8, bj.BRCRule(null=1)
    with Client(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        for address, core in zip(client.nthreads(), sorted(os.sched_getaffinity(0)), strict=False):
            client.run(os.sched_setaffinity, 0, {core}, workers=[address])
        design = {"truth": 1, "n": 10, "draws": draws, "seed": 0, "executor": client.get_executor()}
        result = race(
            "simulate on two Dask workers, a core each",
            entrant,
            lambda: bj.simulate(bj.ExponentialRatio, rule, **design),
            rows=draws,
            target=1.7,
            rounds=1,
        )
    assert result.rate == pytest.approx(0.0025310271, abs=5 * result.stderr)
