"""log BF10 from bayesjax, pingouin and R's BayesFactor, beside mpmath's, as Markdown tables.

Run `python -m benchmarks.peer_accuracy`. It needs R with BayesFactor.
"""

import itertools
import subprocess
import warnings

import numpy as np
import pingouin

import bayesjax as bj
from tests.oracles import common_tests, inference, priors

WIDTH = 0.5**0.5
RANGES = {None: (-np.inf, np.inf), "greater": (0, np.inf)}
SIZES = (5, 20, 100, 1000, 100000)


def in_r(calls):
    """The value of each expression, or NaN where it stops with an error."""
    lines = [f"cat(sprintf('%.15g\\n', tryCatch({c}, error = function(e) NaN)))" for c in calls]
    program = "\n".join(["library(BayesFactor)", *lines])
    done = subprocess.run(
        ["Rscript", "-"], input=program, capture_output=True, text=True, check=True
    )
    return np.genfromtxt(done.stdout.splitlines()[-len(calls) :])


def in_pingouin(function, cases, **options):
    def attempt(case):
        try:
            return np.log(function(*case, **options))
        except (ArithmeticError, ValueError):
            return np.nan

    return np.array([attempt(case) for case in cases])


def t_tests(side):
    cases = list(itertools.product((-60, -8, -4, -1, 0.5, 2.5, 4.9, 5.1, 16, 60), SIZES))
    t, n = np.array(cases).T
    interval = "NULL" if side is None else "c(0, Inf)"
    found = {
        "bayesjax": bj.bayes_factor(bj.OneSampleT(t=t, n=n), 0, side).log_bf10,
        "BayesFactor": in_r([f"ttest.tstat({t}, {n}, 0, {interval})$bf" for t, n in cases]),
    }
    if side is None:
        found["pingouin"] = in_pingouin(pingouin.bayesfactor_ttest, cases, r=WIDTH)
    models = [common_tests.model("OneSampleT", t=t, n=n) for t, n in cases]
    return cases, found, models, priors.cauchy(0, WIDTH)


def correlations():
    cases = list(itertools.product((-0.99, -0.9, -0.5, -0.1, 0.02, 0.3, 0.6, 0.95), SIZES[:-1]))
    r, n = np.array(cases).T
    # Samples with exactly this correlation, since R's test takes no summary.
    sample = "{{d <- MASS::mvrnorm({n}, c(0, 0), matrix(c(1, {r}, {r}, 1), 2), empirical = TRUE);"
    test = " correlationBF(d[, 1], d[, 2], 1)@bayesFactor$bf[1]}"
    found = {
        "bayesjax": bj.bayes_factor(bj.Correlation(r=r, n=n), 0).log_bf10,
        "BayesFactor": in_r([sample.format(r=r, n=n) + test for r, n in cases]),
        "pingouin": in_pingouin(pingouin.bayesfactor_pearson, cases),
    }
    models = [common_tests.model("Correlation", r=r, n=n) for r, n in cases]
    return cases, found, models, priors.stretched_beta(1)


def main():
    warnings.simplefilter("ignore")
    print("| test | tool | cases | not finite | off by over 1% | worst finite error | there |")
    print("|---" * 7 + "|")
    for name, side, (cases, found, models, prior) in (
        ("t-test", None, t_tests(None)),
        ("t-test", "greater", t_tests("greater")),
        ("correlation", None, correlations()),
    ):
        exact = np.array([inference.log_bf10(each, prior, 0, [RANGES[side]]) for each in models])
        for tool, values in found.items():
            errors = np.where(np.isfinite(values), np.abs(values - exact), 0)
            worst = errors.argmax()
            print(
                f"| {name}, {side or 'two-sided'} | {tool} | {len(cases)}"
                f" | {np.sum(~np.isfinite(values))} | {np.sum(errors > 0.01)} | {errors[worst]:.2g}"
                f" | {cases[worst]}: {values[worst]:.4f} for {exact[worst]:.4f} |"
            )


if __name__ == "__main__":
    main()
