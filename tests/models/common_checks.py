"""What the tests of the t-tests, the correlation and the two-count models share."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from tests.sweep.form import cases_of, run


def assert_sweeps(check, count=8):
    """A few seeded cases of one of the sweep's checks, in float64."""
    worst = run(check, "single", cases_of(check, count))[0]
    assert worst.share <= 1, worst


def unbounded_nodes_are_harmless(model, **fields):
    """Whether the likelihood and its gradients are finite wherever a quadrature may probe."""
    far = np.array([0.5, 30, 700, 1e6, 1e13, 1e28])

    def value_and_slopes(data, free):
        return jax.value_and_grad(model.log_likelihood, (0, 1))(data, free)

    kernel = jax.jit(jax.vmap(jax.vmap(value_and_slopes, (None, 0)), (0, None)))
    with jax.enable_x64():
        found = kernel(jax.tree.map(jnp.asarray, model(**fields)), np.concatenate([-far, [0], far]))
        return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(found))


def grown(study, increments, truth, size=20000):
    """Data sets for a study, drawn a few observations at a time."""

    @jax.jit
    def draw(truth):
        keys = jax.random.split(jax.random.key(0), len(parts))
        totals = [p.totals(t, key, truth, size) for (p, t), key in zip(parts, keys, strict=True)]
        return study.summarise(functools.reduce(study.combine, totals), truth)

    studies = [study.replace(**{k: float(n) for k, n in sizes.items()}) for sizes in increments]
    parts = [(each, each.tables()) for each in studies]
    with jax.enable_x64():
        return jax.tree.map(np.asarray, draw(jnp.float64(truth)))
