"""The quick formulas for batches whose sizes differ by row, against SciPy and mpmath."""

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesjax as bj
from bayesjax._inference.posteriors.equal_tails import _by_series
from bayesjax._models.counts.edgeworth import log_bf10_against_zero
from bayesjax._models.counts.two_by_two import Cells
from bayesjax._models.lifetimes.equal_counts_polynomial import BY_POLYNOMIAL
from bayesjax._numerics.distributions.tails import (
    beta_tails,
    binomial_tails,
    gamma_tails,
    poisson_tails,
)

ROWS = 4096


def log_uniform(random, low, high, size=ROWS):
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def scores(random, size=ROWS):
    return random.normal(size=size) * random.choice([0.3, 2, 6], size)


def by_formula(function, *columns):
    """A partial method's own values, and which rows it accepts."""
    with jax.enable_x64():
        values, failures = jax.jit(jax.vmap(function))(*map(jnp.asarray, columns))
        values = np.asarray(values)
    declined = np.any(list(failures.values()), axis=0)
    return values, ~declined & np.isfinite(values).reshape(len(values), -1).all(axis=1)


def assert_p_values(data, null, lower, upper):
    expected = np.minimum(2 * np.minimum(lower, upper), 1)
    np.testing.assert_allclose(bj.p_value(data, null), expected, rtol=1e-8, atol=1e-250)


@pytest.mark.parametrize("depth", [32, 96])
def test_the_fraction_is_right_wherever_it_answers(depth):
    random = np.random.default_rng(depth)
    a, b = (log_uniform(random, 0.2, 1e7, 4 * ROWS) for _ in range(2))
    a[::7], b[::5] = np.ceil(a[::7]), np.ceil(b[::5])
    z = scores(random, len(a))
    logit, log_value = np.log(a / b) + z * np.sqrt(1 / a + 1 / b), np.log(a) + z / np.sqrt(a)
    with jax.enable_x64():
        both = jax.jit(lambda x, y, a, b: (*beta_tails(x, a, b, depth), *gamma_tails(y, a, depth)))
        found = np.array(both(*map(jnp.asarray, (logit, log_value, a, b))))
    # SciPy is given whichever of x and 1 − x keeps its digits.
    arguments = np.where(logit < 0, a, b), np.where(logit < 0, b, a), special.expit(-abs(logit))
    near, far = special.betainc(*arguments), special.betaincc(*arguments)
    expected = np.array(
        [
            np.where(logit < 0, near, far),
            np.where(logit < 0, far, near),
            special.gammainc(a, np.exp(log_value)),
            special.gammaincc(a, np.exp(log_value)),
        ]
    )
    answered = ~np.isnan(found)
    assert answered.mean(axis=1).min() > 0.5
    # SciPy's own gamma tails lose digits at larger shapes.
    answered[2:] &= a < 1e5
    np.testing.assert_allclose(np.exp(found[answered]), expected[answered], 3e-9, 1e-250)


def test_the_fraction_has_the_derivatives_of_the_tail():
    # Whole shapes end the fraction early, but not its derivative.
    cases = [(0.3, 3, 2), (-1, 5, 1), (2, 20, 0.5), (0.01, 90, 100), (4, 2, 7), (-0.2, 1, 1)]

    def exact(logit, a, b):
        return mpmath.log(mpmath.betainc(a, b, 0, 1 / (1 + mpmath.exp(-logit)), regularized=True))

    with mpmath.workdps(30):
        expected = [
            [float(mpmath.diff(exact, x, k)) for k in np.eye(3, dtype=int).tolist()] for x in cases
        ]
    with jax.enable_x64():
        slopes = jax.jit(jax.vmap(jax.grad(lambda x: beta_tails(*x, 32)[0])))
        np.testing.assert_allclose(slopes(jnp.asarray(cases, float)), expected, 1e-8, 1e-15)


def test_p_values_of_means_and_correlations():
    random = np.random.default_rng(1)
    n, t = np.ceil(log_uniform(random, 2.01, 1e7)), scores(random)
    t[:4], n[:4] = (0, 1e-9, 1e12, -2e-7), 3
    assert_p_values(bj.OneSampleT(t=t, n=n), 0, special.stdtr(n - 1, t), special.stdtr(n - 1, -t))
    r = np.tanh(np.clip(t / np.sqrt(n), -9, 9))
    t = r * np.sqrt((n - 2) / ((1 - r) * (1 + r)))
    found = bj.p_value(bj.Correlation(r=r, n=n), 0, "greater")
    np.testing.assert_allclose(found, special.stdtr(n - 2, -t), rtol=1e-8)


def test_p_values_of_counts_and_lifetimes():
    random = np.random.default_rng(2)
    n, chance = np.ceil(log_uniform(random, 0.5, 1e4)), random.uniform(0.01, 0.99, ROWS)
    count = random.binomial(n.astype(int), chance)
    law = stats.binom(n, chance)
    assert_p_values(
        bj.Binomial(successes=count, trials=n), chance, law.cdf(count), law.sf(count - 1)
    )

    time, fixed_time = random.gamma(n), random.random(ROWS) < 0.5
    lower, upper = special.gammainc(n, time), special.gammaincc(n + fixed_time, time)
    assert_p_values(bj.ExponentialMean(events=n, time=time, fixed_time=fixed_time), 1, lower, upper)


def equal_counts_d(n, r):
    """n·E[log(1/W + S)] for W ~ Beta(n, ½), with W = exp(−x²/n)."""
    x = (np.arange(400) + 0.5) / 50
    u = x**2 / n[:, None]
    weights = np.exp(-(x**2)) * np.sqrt(u / -np.expm1(-u))
    logs = special.log1p(np.expm1(u) + ((r - 1) ** 2 / (4 * r))[:, None])
    return n * (weights * logs).sum(axis=1) / weights.sum(axis=1)


def test_d_at_equal_counts_that_differ_by_row():
    random = np.random.default_rng(3)
    n = np.append(random.uniform(3, 12, ROWS), log_uniform(random, 5, 2e9))
    r = np.exp(np.append(scores(random), scores(random) / np.sqrt(n[ROWS:])))
    n[:3], r[:3] = 5, (1, 17.9, 1 / 17.9)

    def data(r, n):
        return bj.ExponentialRatio.unchecked(events1=n, time1=r, events2=n, time2=1.0)

    assert by_formula(lambda r, n: BY_POLYNOMIAL.function(data(r, n), 1.0), r, n)[1].mean() > 0.75

    def d(null):
        model = bj.ExponentialRatio(events1=n, time1=r, events2=n, time2=1)
        return bj.brc(model, null).statistic

    np.testing.assert_allclose(d(1.0), equal_counts_d(n, r), rtol=3e-11)
    with jax.enable_x64():
        slopes = jax.jvp(d, (1.0,), (1.0,))[1]
    # A complex step gives the derivative with no cancellation.
    expected = equal_counts_d(n, r * (1 + 1e-30j)).imag * 1e30
    np.testing.assert_allclose(slopes, expected, rtol=1e-8, atol=1e-8)


def test_d_and_its_slope_when_both_counts_are_one_tracer():
    n, r = (x.ravel() for x in np.meshgrid([0.5, 0.6, 1, 30, 1e6], [1, 1.01, 40, 4e3, 1e7]))

    def d(n):
        return bj.brc(bj.ExponentialRatio(events1=n, time1=r, events2=n, time2=1), 1).statistic

    with jax.enable_x64():
        found, slopes = jax.jit(lambda n: jax.jvp(d, (n,), (n,)))(jnp.asarray(n))
    np.testing.assert_allclose(found, equal_counts_d(n, r), rtol=3e-11)
    expected = equal_counts_d(n * (1 + 1e-30j), r).imag * 1e30
    np.testing.assert_allclose(slopes, expected, rtol=1e-8, atol=1e-8)


def test_the_correlations_series_at_each_length():
    random = np.random.default_rng(4)
    r, n = random.uniform(-0.7, 0.7, 2**16), random.uniform(3, 60, 2**16)
    series = special.hyp2f1(1.5, 1.5, n / 2 + 1, r * r)
    exact = special.betaln(n / 2 + 0.5, 0.5) + np.log(series / 2) + (2 - n / 2) * np.log1p(-r * r)
    found = bj.bayes_factor(bj.Correlation(r=r, n=n), 0).log_bf10
    np.testing.assert_allclose(found, exact, rtol=0, atol=2e-10)


def tables(random, size, least):
    s1, f1, s2 = (np.ceil(log_uniform(random, least, 1e5, size)) for _ in range(3))
    s1[:4], f1[1], s2[2] = least, least, least
    f2 = np.ceil(s2 * f1 / s1 * np.exp(scores(random, size) * np.sqrt(1 / s1 + 1 / f1 + 1 / s2)))
    return np.array([s1, f1, s2, np.clip(f2, least, 1e6)])


def log_likelihood(cells, psi):
    """By the trapezium rule in β, less a constant."""
    s1, f1, s2, f2 = cells
    psi = np.asarray(psi)[..., None]
    weights = 1 / (1 / s1 + 1 / f1), 1 / (1 / s2 + 1 / f2)

    def log_f(beta):
        one, two = beta + psi / 2, beta - psi / 2
        parts = zip(
            cells, (one, -one, two, -two), (s1 + f1, s1 + f1, s2 + f2, s2 + f2), strict=True
        )
        return sum(cell * (special.log_expit(x) - np.log(cell / n)) for cell, x, n in parts)

    beta, span = np.zeros_like(psi), 30.0
    for _ in range(8):
        grid = beta + span * np.linspace(-1, 1, 11)
        beta, span = np.take_along_axis(grid, log_f(grid).argmax(-1)[..., None], -1), span / 5
    step = 0.2 / np.sqrt(sum(weights))
    return special.logsumexp(log_f(beta + step * np.arange(-120, 121)), axis=-1)


def log_bf10(cells, loc, scale):
    s1, f1, s2, f2 = cells
    precisions = 1 / (1 / cells).sum(), scale**-2
    centre = np.average([np.log(s1 * f2 / (f1 * s2)), loc], weights=precisions)
    step = 0.25 / np.sqrt(sum(precisions))
    psi = centre + step * np.arange(-80, 81)
    logs = log_likelihood(cells, psi) + stats.norm.logpdf(psi, loc, scale)
    return special.logsumexp(logs) + np.log(step) - log_likelihood(cells, 0.0)


def two_proportions(s1, f1, s2, f2, build=bj.TwoProportions):
    return build(successes1=s1, trials1=s1 + f1, successes2=s2, trials2=s2 + f2)


def test_bayes_factors_of_two_proportions():
    random = np.random.default_rng(4)
    cells = tables(random, 1024, 8)
    loc, scale = random.normal(0, 0.3, 1024), log_uniform(random, 0.03, 10, 1024)
    rows = slice(150)
    expected = np.array([*map(log_bf10, cells.T[rows], loc, scale)])
    found = bj.bayes_factor(two_proportions(*cells), prior=bj.priors.Normal(loc, scale)).log_bf10
    np.testing.assert_allclose(found[rows], expected, rtol=2e-9, atol=2e-9)

    def with_slope(cells, loc, scale):
        def at(shift):
            return log_bf10_against_zero(Cells(*(cells + shift)), loc + shift, scale + shift)

        return jax.jvp(at, (0.0,), (1.0,), has_aux=True)[1:]

    slopes, accepted = by_formula(with_slope, cells.T[:40], loc[:40], scale[:40])
    assert accepted.mean() > 0.5

    def shifted(by):
        return np.array([*map(log_bf10, cells.T[:40] + by, loc + by, scale + by)])

    differences = (8 * (shifted(1e-4) - shifted(-1e-4)) - shifted(2e-4) + shifted(-2e-4)) / 12e-4
    np.testing.assert_allclose(slopes[accepted], differences[accepted], rtol=1e-6, atol=1e-6)


def test_estimates_of_two_proportions():
    cells = tables(np.random.default_rng(5), 128, 10)
    found = bj.estimate(two_proportions(*cells), prior=bj.priors.Cauchy(0, 1))

    def accepts(cells):
        data = two_proportions(*cells, build=bj.TwoProportions.unchecked)
        (median, *_), failures = _by_series(data, bj.priors.Cauchy(0, 1), jnp.asarray(0.95), None)
        return median, failures

    assert by_formula(accepts, cells.T)[1].mean() > 0.8
    for row, table in enumerate(cells.T[:24]):
        median, spread = found.value[row], np.sqrt((1 / table).sum())

        def mass(end, table=table, start=median - 16 * spread):
            def density(psi):
                return np.exp(log_likelihood(table, psi)) * stats.cauchy.pdf(psi)

            return integrate.fixed_quad(density, start, end, n=100)[0]

        masses = [*map(mass, (found.lower[row], median, found.upper[row], median + 16 * spread))]
        np.testing.assert_allclose(np.divide(masses[:3], masses[3]), [0.025, 0.5, 0.975], atol=1e-9)


def test_estimates_under_a_conjugate_prior_and_their_derivatives():
    random = np.random.default_rng(6)
    s, f = (np.floor(log_uniform(random, 0.5, 1e6, 256)) + k for k in (0, 1))
    level = 1 - log_uniform(random, 1e-6, 0.9, 256)

    def ends(a):
        found = bj.estimate(
            bj.Binomial(successes=s, trials=s + f), level, bj.priors.Beta(a, 3), "less"
        )
        return found.lower, found.upper

    def exact(a):
        return special.betaincinv(s + a, f + 3, level)

    assert not ends(2.0)[0].any()
    np.testing.assert_allclose(ends(2.0)[1], exact(2), rtol=1e-8)

    def slope(s, f, level):
        def upper(a):
            data = bj.Binomial.unchecked(successes=s, trials=s + f)
            values, failures = _by_series(data, bj.priors.Beta(1, 3).replace(a=a), level, "less")
            return values[2], failures

        return jax.jvp(upper, (2.0,), (1.0,), has_aux=True)[1:]

    slopes, accepted = by_formula(slope, s, f, level)
    assert accepted.sum() > 30
    differences = (exact(2.003) - exact(1.997)) / 0.006
    np.testing.assert_allclose(slopes[accepted], differences[accepted], rtol=1e-5, atol=1e-11)


def test_count_tails_at_the_edges():
    cases = [(0, 0), (0, 7), (7, 0), (1, 1), (3, 900), (900, 3), (40, 40)]
    s, f, logit = np.array([(*x, at) for x in cases for at in (-300, -9, 0, 0.4, 9, 300)], float).T

    def exact(s, f, logit):
        p, q, mean = (
            1 / (1 + mpmath.exp(-logit)),
            1 / (1 + mpmath.exp(logit)),
            mpmath.exp(logit / 30),
        )
        n, s = int(s + f), int(s)
        terms = [mpmath.binomial(n, k) * p**k * q ** (n - k) for k in range(n + 1)]
        no_more = mpmath.gammainc(s + 1, mean, regularized=True)
        no_fewer = mpmath.gammainc(s, 0, mean, regularized=True) if s else 1
        return [
            float(mpmath.log(x)) for x in (sum(terms[: s + 1]), sum(terms[s:]), no_more, no_fewer)
        ]

    with jax.enable_x64():
        both = jax.jit(
            jax.vmap(lambda s, f, x: (*binomial_tails(s, f, x), *poisson_tails(s, x / 30)))
        )
        found = np.transpose(both(*map(jnp.asarray, (s, f, logit))))
    np.testing.assert_allclose(found, [*map(exact, s, f, logit)], rtol=1e-11, atol=1e-9)
