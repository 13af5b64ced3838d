"""Censored lifetimes of two groups, and R's `survival` package as a peer on them."""

import subprocess
import tempfile

import numpy as np

_R_LOOP = """
library(survival)
rows <- as.matrix(read.table(commandArgs(TRUE)[1]))
group <- rep(0:1, each = ncol(rows) / 4)
for (i in seq_len(nrow(rows))) {
  row <- matrix(rows[i, ], ncol = 2)
  lives <- Surv(row[, 1], row[, 2])
  cat(sprintf("%.12g\\n", ESTIMATE))
}
"""


def life_tests(rows, units):
    """Weibull lifetimes of shape 1.5, of which about a quarter are censored."""
    random = np.random.default_rng(0)
    lives = random.weibull(1.5, (2, rows, units)) * np.reshape([1, 1.3], (2, 1, 1))
    ends = random.uniform(0.5, 3, lives.shape)
    return *np.minimum(lives, ends), *(lives <= ends).astype(float)


def estimates_in_r(estimate, *arrays):
    """For each row, an R expression in `lives` and `group`, which is 1 for the second group."""
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        np.savetxt(file.name, np.hstack(arrays))
        command, script = ["Rscript", "-", file.name], _R_LOOP.replace("ESTIMATE", estimate)
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    return np.array(done.stdout.split(), float)
