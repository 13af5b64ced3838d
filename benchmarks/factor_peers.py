"""Other ways to Bayes factors, estimates and power: SciPy and parallel Numba."""

import math

import numba
import numpy as np
from scipy import integrate, optimize, special

from benchmarks.engine_peers import jit, parallel, quad_d


def scipy_beta_binomial(k, n, null, a, b):
    marginal = special.betaln(k + a, n - k + b) - special.betaln(a, b)
    return marginal - k * math.log(null) - (n - k) * math.log1p(-null)


def scipy_gamma_poisson(count, exposure, null, shape, rate):
    constant = shape * math.log(rate) - special.gammaln(shape)
    marginal = special.gammaln(count + shape) - (count + shape) * np.log(exposure + rate)
    return constant + marginal - count * math.log(null) + null * exposure


def _log_likelihood(u, n1, n2, log_ratio):
    x = u + log_ratio
    return n1 * x - (n1 + n2) * math.log(1 + math.exp(x))


def default_prior(u):
    return u - 2 * math.log(1 + math.exp(u))


def log_normal_prior(u):
    return -u * u / 2 - math.log(2 * math.pi) / 2


def quad_log_marginal(n1, t1, n2, t2, log_prior, low, high, tolerance=1.49e-8):
    """log ∫ likelihood × prior over log η in [low, high], less the log likelihood at η = 1."""
    log_ratio = math.log(t1 / t2)
    centre, error = math.log(n1 / n2) - log_ratio, math.sqrt(1 / n1 + 1 / n2)
    peak = min(max(centre, low), high)
    height = _log_likelihood(peak, n1, n2, log_ratio)

    def integrand(u):
        x = u + log_ratio
        return math.exp(n1 * x - (n1 + n2) * math.log(1 + math.exp(x)) - height + log_prior(u))

    ends = max(low, peak - 7 * error - 16 / n1), min(high, peak + 7 * error + 16 / n2)
    total = integrate.quad(integrand, *ends, epsabs=0, epsrel=tolerance)[0]
    return math.log(total) + height - _log_likelihood(0, n1, n2, log_ratio)


def pinched_rule(size=32, pinch=0.35):
    t, weights = np.polynomial.legendre.leggauss(size)
    return (1 - pinch) * t + pinch * t**3, weights * (1 - pinch + 3 * pinch * t**2)


def numba_log_marginal(log_prior):
    """The same on the package's nodes: one panel over a window that bisection finds."""
    log_prior, log_likelihood = jit(log_prior), jit(_log_likelihood)

    @parallel
    def marginals(n1, t1, n2, t2, low, high, nodes, weights):
        result = np.empty(len(t1))
        for row in numba.prange(len(t1)):
            a, b, log_ratio = n1[row], n2[row], math.log(t1[row] / t2[row])
            peak = min(max(math.log(a / b) - log_ratio, low), high)
            height = log_likelihood(peak, a, b, log_ratio) + log_prior(peak)
            ends = [0.0, 0.0]
            for side in range(2):
                reach = (2 * side - 1) * 128 * math.sqrt(1 / a + 1 / b)
                for factor in (0.0442, 0.2102, 0.4585, 0.6771, 0.8229, 0.9071):
                    u = peak + reach * factor
                    if log_likelihood(u, a, b, log_ratio) + log_prior(u) < height - 24:
                        reach *= factor
                ends[side] = min(max(peak + reach, low), high)
            middle, half = (ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2
            lean, total = min(max((peak - middle) / half, -0.3), 0.3), 0.0
            for k in range(len(nodes)):
                u = middle + half * (nodes[k] + lean * (1 - nodes[k] ** 2))
                value = log_likelihood(u, a, b, log_ratio) + log_prior(u) - height
                total += half * weights[k] * (1 - 2 * lean * nodes[k]) * math.exp(value)
            result[row] = math.log(total) + height - log_likelihood(0.0, a, b, log_ratio)
        return result

    return marginals


def scipy_estimate(n1, t1, n2, t2, level=0.95):
    """The intrinsic estimate and region, by `quad` inside a minimiser and inside `brentq`."""

    def d(log_null):
        return quad_d(n1, t1, n2, t2, math.exp(log_null), tolerance=1e-10)

    def quantile(chance):
        return special.logit(special.betaincinv(n1, n2, chance)) + math.log(t2 / t1)

    def imbalance(below):
        return d(quantile(below + level)) - d(quantile(below))

    best = optimize.minimize_scalar(d, (quantile(0.3), quantile(0.7)), tol=1e-7).x
    below = optimize.brentq(imbalance, 0.1 * (1 - level), 0.9 * (1 - level), xtol=1e-9)
    return np.exp([best, quantile(below), quantile(below + level)])


def scipy_power(truth, n, threshold=5):
    """Equal counts: one root of d, then two tails of the F distribution."""
    error = math.sqrt(2 / n)
    critical = optimize.brentq(
        lambda x: quad_d(n, math.exp(x), n, 1) - threshold, error, 7 * error, xtol=1e-9
    )
    lower, upper = (special.expit(-critical + sign * np.log(truth)) for sign in (-1, 1))
    return special.betainc(n, n, lower) + special.betainc(n, n, upper)


def scipy_sample_size(truth, power):
    return math.ceil(optimize.brentq(lambda n: scipy_power(truth, n) - power, 2, 2000, xtol=0.01))
