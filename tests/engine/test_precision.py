"""The precision rule: what goes in decides how a call runs and what comes out."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesjax as bj
from tests.oracles.inference import papers_integral

pytestmark = pytest.mark.xdist_group("precision")

D = papers_integral(11, 659.7, 788.7, 1)
STEPS = (-0.1, 0, 0.1)


def criterion(time1=659.7, null=1.0):
    data = bj.ExponentialRatio(events1=11, time1=time1, events2=11, time2=788.7)
    return bj.brc(data, null).statistic


def in_a_new_process(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("convert", [list, np.array, np.float32, pd.Series])
@pytest.mark.parametrize("x64", [False, True])
def test_host_input_runs_in_float64(convert, x64):
    with jax.enable_x64(x64):
        found = criterion(null=convert([1, 1]))
    assert type(found) is np.ndarray
    assert_allclose(found, D, rtol=1e-10)


def test_a_number_gives_a_numpy_scalar():
    assert type(criterion()) is np.float64


def test_jax_arrays_keep_their_type():
    single, whole = criterion(null=jnp.ones(2)), criterion(null=jnp.ones(2, int))
    with jax.enable_x64():
        double = criterion(null=jnp.ones(2, jnp.float64))
        still_single = criterion(null=jnp.ones(2, jnp.float32))
    found = single, whole, double, still_single
    assert all(isinstance(values, jax.Array) for values in found)
    assert [values.dtype for values in found] == ["float32", "float32", "float64", "float32"]
    assert_allclose(np.asarray(double), D, rtol=1e-10)
    assert_allclose(single, D, rtol=1e-5)


def test_a_concrete_prior_follows_the_data():
    data, prior = bj.NormalMean(mean=1, n=1, sigma=1), bj.priors.Normal(jnp.float32(0), 1)
    found = bj.bayes_factor(data, 0, prior=prior).log_bf10
    assert type(found) is np.float64
    assert found == pytest.approx(0.25 - np.log(2) / 2, rel=1e-12)


def test_properties_and_from_samples_obey_the_rule():
    for convert, kind, dtype in (
        (np.array, np.generic, "float64"),
        (jnp.array, jax.Array, "float32"),
    ):
        data = bj.NormalMean.from_samples(convert([0.1, 0.7]), sigma=1)
        for value in (data.mean, bj.bayes_factor(data, 0).posterior_prob0):
            assert isinstance(value, kind)
            assert value.dtype == dtype


@pytest.mark.parametrize("order", ["np.float64, jnp.float32", "jnp.float32, np.float64"])
def test_both_precisions_in_one_process_change_no_setting(order):
    output = in_a_new_process(
        "import jax, jax.numpy as jnp, numpy as np\n"
        "before = dict(jax.config.values)\n"
        "import bayesjax as bj\n"
        "data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)\n"
        f"for kind in ({order}) * 2:\n"
        "    print(float(bj.brc(data, kind(1)).statistic))\n"
        "assert {name: jax.config.values[name] for name in before} == before\n"
    )
    errors = np.abs(np.array(output.split(), float) / D - 1)
    assert errors.max() < 1e-5
    assert errors[order.startswith("jnp") :: 2].max() < 1e-10


def test_importing_starts_no_backend():
    in_a_new_process(
        "import sys, bayesjax as bj\n"
        "assert 'jax' not in sys.modules\n"
        "for name in bj.__all__: getattr(bj, name)\n"
        "import bayesjax.modelling\n"
        "from jax._src import xla_bridge\n"
        "assert not xla_bridge.backends_are_initialized()\n"
    )


def test_constants_under_a_callers_jit_stay_float64():
    seen = []

    @jax.jit
    def caller(x):
        seen.append(criterion())
        return x * seen[0]

    assert caller(2.0) == pytest.approx(2 * D)
    assert type(seen[0]) is np.float64
    assert seen[0] == pytest.approx(D, rel=1e-10)


def test_a_bad_traced_element_is_nan_alone_in_value_and_gradient():
    times = jnp.array([659.7, -1, 659.7, jnp.nan])
    nulls = jnp.array([1.0, 1, 0, 1])
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(criterion)))(times, nulls)
    assert np.isnan(values).tolist() == np.isnan(slopes).tolist() == [False, True, True, True]
    assert values[0] == pytest.approx(D, rel=1e-5)


def test_a_bad_jax_array_raises_with_its_index():
    with pytest.raises(ValueError, match=r"time1 must .* above 0, but is -1 at index 1, 0"):
        criterion(jnp.array([[1.0], [-1.0]]))


def test_new_batch_sizes_counts_and_nulls_compile_nothing(compilations):
    def run(size):
        data = bj.NormalMean(mean=np.linspace(0, 1, size), n=size + 2, sigma=1)
        return len(bj.brc(data, 1 / size).statistic)

    with compilations() as first:
        jax.jit(lambda x: x + 1)(np.float32(0))
        list(map(run, 4 ** np.arange(10)))
    with compilations() as later:
        sizes = list(map(run, (1, 3, 1000, 50_001, 333_333)))
    assert sizes == [1, 3, 1000, 50_001, 333_333]
    assert first
    assert not later


def test_under_jit_the_rows_that_a_quick_method_declines_are_redone_and_have_derivatives():
    counts = np.resize([9.0, 1, 40, -1], 3000)  # the quick method refuses 1, and −1 is bad

    def total(times, counts):
        data = bj.ExponentialRatio(events1=counts, time1=times, events2=counts, time2=788.7)
        found = bj.brc(data, 1).statistic
        return jnp.nansum(found), found

    with jax.enable_x64():
        times = jnp.full(len(counts), 659.7)
        values = np.asarray(jax.jit(total)(times, counts)[1])
        slopes = np.asarray(jax.grad(jax.jit(total), has_aux=True)(times, counts)[0])
    exact = np.array([[papers_integral(n, 659.7 + h, 788.7, 1) for n in (9, 1, 40)] for h in STEPS])
    assert_allclose(values, np.resize([*exact[1], np.nan], 3000), rtol=1e-9)
    assert_allclose(slopes[:3], (exact[2] - exact[0]) / np.ptp(STEPS), rtol=1e-6)


def test_memory_under_grad_follows_the_inputs():
    def total(times):
        data = bj.ExponentialRate(events=7, time=times)
        return bj.brc(data, 1.0).statistic.sum() + bj.bayes_factor(data, 1.0).log_bf10.sum()

    rows = 4_000_000
    compiled = jax.jit(jax.grad(total)).lower(jax.ShapeDtypeStruct((rows,), jnp.float32)).compile()
    # Keeping every node's value would take thousands of bytes for each row.
    assert compiled.memory_analysis().temp_size_in_bytes < 40 * rows
