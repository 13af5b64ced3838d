"""Other ways to the Bayes factors of the t-test and the correlation."""

import math
import subprocess

import numba
import numpy as np
from scipy import integrate, stats


@numba.njit(parallel=True, fastmath=True)
def numba_default_t(t, n, nodes, weights):
    """The package's own rule for one sample and the default prior, node for node."""
    result = np.empty(len(t))
    for row in numba.prange(len(t)):
        half_k, square, rate = n[row] / 2, t[row] ** 2 / (n[row] - 1), n[row] / 4
        drop = 26 + math.log1p(1 / rate) / 2
        growth = math.expm1(min(drop / max(half_k - 1, 1e-3), 60.0))
        end = math.log1p((1 + square) / (rate / 24 + max(square / growth - 1, 0.0)))
        total, inverse = 0.0, 1 / (1 + square)
        for node in range(len(nodes)):
            # At these sizes exp and log are accurate enough, and quicker than expm1 and log1p.
            stretch = math.exp(end * nodes[node])
            u = (stretch - 1) * inverse
            shrink = 1 / (1 + u)
            height = math.exp(-rate * u - half_k * math.log(stretch * shrink))
            total += weights[node] * height * stretch * math.sqrt(shrink)
        scale = end * math.sqrt(rate / math.pi)
        result[row] = (half_k - 1) * math.log1p(square) + math.log(total * scale)
    return result


def _window(t, n):
    """Where a positive effect's likelihood lives."""
    centre, error = t / math.sqrt(n), math.sqrt((1 + t * t / (2 * n)) / n)
    return max(centre - 8 * error, 0), max(centre, 0) + 8 * error


def _greater(integral, t, n, prior):
    def joint(effect):
        return stats.nct.pdf(t, n - 1, effect * math.sqrt(n)) * prior.pdf(effect)

    return math.log(integral(joint, *_window(t, n))[0] / prior.sf(0) / stats.t.pdf(t, n - 1))


def scipy_quad_greater(t, n, prior):
    """log BF10 for a positive effect under a frozen SciPy prior, by adaptive quadrature."""
    return _greater(lambda *args: integrate.quad(*args, epsabs=0, epsrel=1e-8), t, n, prior)


def scipy_fixed_greater(t, n, prior):
    """The same by one vectorised rule, which has no check on its error."""
    return _greater(lambda *args: integrate.fixed_quad(*args, n=80), t, n, prior)


_R_PROGRAM = """
suppressMessages(library(BayesFactor))
data <- read.table("rows.txt")
input <- file("stdin", "r")
while (length(readLines(input, 1))) {
  cat(suppressMessages(mapply(function(t, n) ttest.tstat(t, n, nullInterval = c(0, Inf))$bf,
                              data[[1]], data[[2]])), "\\n")
  flush(stdout())
}
"""


def r_greater(folder, t, n):
    """Start R, and return it with a function that has it test every row, without its start-up."""
    np.savetxt(folder / "rows.txt", np.column_stack([t, n]))
    (folder / "greater.R").write_text(_R_PROGRAM)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen(["Rscript", "greater.R"], cwd=folder, **pipes)

    def run():
        print(file=process.stdin, flush=True)
        return np.array(process.stdout.readline().split(), float)

    return process, run
