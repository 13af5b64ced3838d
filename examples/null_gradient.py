"""How fast does the evidence change with the null? The gradient of d, for a million data sets.

Verbs are JAX functions, so `jax.grad` and `jax.jit` apply to them as they are.
"""

import jax
import numpy as np

import bayesjax as bj

jax.config.update("jax_enable_x64", True)  # Under jit and grad, the precision is the caller's.

data = bj.draw(bj.ExponentialRatio, truth=2, n=11, draws=1_000_000, seed=0)
nulls = np.ones(data.shape)


@jax.jit
@jax.grad
def gradient(nulls, data):
    # Each data set has a null of its own, so the gradient of the sum holds every slope.
    return bj.brc(data, nulls).statistic.sum()


slopes = np.asarray(gradient(nulls, data))
low, median, high = np.quantile(slopes, [0.05, 0.5, 0.95])
print(f"{slopes.size:,} data sets, with 11 failures in each group and η = 2. At η₀ = 1:")
print(f"  ∂d/∂η₀ has median {median:.3f}, and 90% of its values lie from {low:.3f} to {high:.3f}.")
print(f"  Raising the null would lower d for {np.mean(slopes < 0):.1%} of the data sets.")

step = 1e-5
differences = (bj.brc(data, 1 + step).statistic - bj.brc(data, 1 - step).statistic) / (2 * step)
print(f"  Central differences agree to {np.max(np.abs(slopes - differences)):.0e}.")
