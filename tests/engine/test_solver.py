"""The engine on a small computation whose answer NumPy gives: methods, tables and repeats."""

import functools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesjax._engine.checks import POSITIVE, Checked, quantity
from bayesjax._engine.errors import InputError, RangeError, RowError
from bayesjax._engine.methods import Answer, Failure, Method, Status, only_if
from bayesjax._engine.problems import Tabulation
from bayesjax._engine.rowwise import rowwise
from bayesjax._engine.solving import in_graph, kernels, on_host, solver

pytestmark = pytest.mark.xdist_group("engine")

NODES = np.linspace(0.01, 1, 256)
TOO_LARGE = Failure("the weight is too large", RowError)
RANDOM = np.random.default_rng(0)


class Pair(Checked):
    top: float = quantity(POSITIVE, "the numerator")
    bottom: float = quantity(POSITIVE, "the denominator")


def exact(top, bottom, weight):
    """It has a kink where the ratio is 1.3, which no table can follow."""
    ratio = np.divide(top, bottom)
    return weight * np.log1p(np.multiply.outer(ratio, NODES)).mean(-1) + np.abs(ratio - 1.3)


def _value(pair, weight):
    ratio = pair.top / pair.bottom
    return weight * jnp.log1p(ratio * NODES).mean() + jnp.abs(ratio - 1.3)


def _if_below_one(pair, weight):
    below = pair.top < pair.bottom
    return only_if(below & (weight < 100), jnp.where(below, _value(pair, weight), -1.0))


def _reduced(pair, weight):
    return pair.replace(top=pair.top / pair.bottom, bottom=1.0), weight


@rowwise(
    methods=lambda pair, weight: [Method(_if_below_one, partial=True)],
    table=Tabulation(1e-10, reductions=(_reduced,)),
)
def value(pair, weight):
    return Answer(_value(pair, weight), {TOO_LARGE: weight >= 100})


@pytest.fixture
def computed(monkeypatch):
    """The number of rows that each method or table was run on."""
    counts = []

    def counting(kind, run):
        return lambda *given: counts.append((kind, given[-1].size)) or run(*given)

    monkeypatch.setattr(on_host.Host, "run", counting("method", on_host.Host.run))
    monkeypatch.setattr(on_host.Host, "look_up", counting("table", on_host.Host.look_up))
    return counts


def by_methods(counts):
    return sum(size for kind, size in counts if kind == "method")


@pytest.mark.parametrize("rows", [None, 0, 1, 700, 5000])
def test_declined_rows_go_to_the_general_method(rows):
    top, bottom, weight = RANDOM.gamma(5, size=(3, *np.atleast_1d(rows or ()).astype(int)))
    if rows == 0:
        top = bottom = weight = np.zeros(0)
    assert_allclose(value(Pair(top, bottom), weight), exact(top, bottom, weight), rtol=1e-13)


def test_rows_that_share_all_but_one_statistic_are_looked_up(computed):
    top, bottom = RANDOM.gamma(5, size=(2, 100_000))
    assert_allclose(value(Pair(top, bottom), 3.5), exact(top, bottom, 3.5), rtol=1e-10)
    assert ("table", 100_000) in computed
    assert by_methods(computed) < 10_000


def test_a_few_distinct_sizes_get_a_table_each(computed):
    top, bottom = RANDOM.gamma(5, size=(2, 100_000))
    weight = RANDOM.choice([1.0, 2.5, 7], 100_000)
    weight[::9999] = 4  # too few for a table
    assert_allclose(value(Pair(top, bottom), weight), exact(top, bottom, weight), rtol=1e-10)
    assert sum(kind == "table" for kind, _ in computed) == 3


def test_each_distinct_row_of_counts_is_computed_once(computed):
    top, bottom = RANDOM.integers(1, 11, size=(2, 50_000))
    assert_allclose(value(Pair(top, bottom), 2), exact(top, bottom, 2), rtol=1e-13)
    assert by_methods(computed) <= 200


@pytest.mark.parametrize("rows", [3000, 40_000])
def test_traced_rows_are_retried_and_tabulated_in_float64(rows):
    top, bottom = RANDOM.gamma(5, size=(2, rows)).astype(np.float32)
    both = jax.value_and_grad(lambda weight, *pair: value(Pair(*pair), weight))
    found, slope = jax.jit(jax.vmap(both, (None, 0, 0)))(3.0, top, bottom)
    at = functools.partial(exact, top.astype(float), bottom.astype(float))
    assert found.dtype == slope.dtype == np.float32
    assert_allclose(found, at(3), rtol=2.0**-23)
    assert_allclose(slope, at(1) - at(0), rtol=2.0**-22)


@pytest.mark.parametrize("shape", [(), (1,), (5,)])
def test_a_few_traced_rows_that_are_slow_try_the_quick_method_too(shape, monkeypatch):
    retries, with_retry = [], in_graph.Graph.with_retry
    monkeypatch.setattr(solver, "_SLOW_WORK", 1)
    monkeypatch.setattr(
        in_graph.Graph, "with_retry", lambda *x: retries.append(x) or with_retry(*x)
    )
    jitted = jax.jit(lambda top: value(Pair(top, 1.0), 3.0))
    for first in (0.25, 2.0):
        top = np.resize(np.float32([first, 0.5, 3]), shape)
        assert_allclose(jitted(top), exact(top.astype(float), 1, 3), rtol=2.0**-23)
    assert retries


def test_errors_say_which_rows_failed_and_why():
    with pytest.raises(RowError, match=r"too large \(first at index 1\)") as failure:
        value(Pair(1, 2), np.array([1.0, 200, 3, 300]))
    assert_array_equal(failure.value.failed, [False, True, False, True])
    with pytest.raises(InputError) as invalid:
        value(Pair(1, 2).replace(top=np.array([1.0, -2])), 1.0)
    copy = pickle.loads(pickle.dumps(invalid.value))
    assert (copy.name, copy.index) == ("top", (1,))
    assert str(copy) == "top must be a finite number above 0, but is -2 at index 1"
    with pytest.raises(RangeError):
        value(Pair(1, 2), np.nan)


@pytest.mark.parametrize("copies", [1, 20_000])
def test_answers_hold_a_status_for_each_row(copies):
    top, weight = np.tile([[1.0, -2, 1], [1, 1, 200]], copies) + RANDOM.random((2, 3 * copies)) / 2
    found = value.answers(Pair(1, 2).replace(top=top), weight)
    assert found.status.tolist() == [Status.OK, Status.INVALID, Status.FAILED] * copies
    assert np.isnan(found.values).tolist() == [False, True, True] * copies


class Sample(Checked):
    x: np.ndarray = quantity(POSITIVE, "the observations", axes=1)
    power: float = quantity(POSITIVE, "a power")


@rowwise()
def shares(sample):
    return sample.x**sample.power / jnp.sum(sample.x**sample.power)


def test_fields_and_results_have_axes_of_their_own():
    x, power = RANDOM.gamma(2, size=(5, 1, 3)), np.array([1.0, 2])
    expected = x ** power[:, None] / (x ** power[:, None]).sum(-1, keepdims=True)
    assert_allclose(shares(Sample(x, power)), expected)
    mapped = jax.vmap(lambda x: shares(Sample(x, power)))(x)
    assert_allclose(mapped, expected, rtol=1e-6)
    slopes = jax.jacfwd(lambda x: shares(Sample(x, 1.0)))(x[0, 0])
    assert_allclose(slopes, (np.eye(3) - expected[0, 0, :, None]) / x[0, 0].sum(), rtol=1e-5)
    with pytest.raises(ValueError, match="x must be a list"):
        Sample(1.0, 1.0)


def test_the_kernels_that_are_kept_are_bounded():
    assert kernels.compiled.cache_info().maxsize * 450 < 65_530


def _folded(pair, weight):
    return pair.replace(top=weight * pair.top / pair.bottom, bottom=weight), weight


@rowwise(table=Tabulation(1e-10, reductions=(_folded,)))
def folded(pair, weight):
    return _value(pair, weight)


@pytest.mark.parametrize("function", [value, folded])
def test_a_derivative_is_right_whether_or_not_its_number_enters_the_statistic(function):
    top, bottom = RANDOM.gamma(5, size=(2, 5000))
    slope = jax.grad(lambda weight: function(Pair(top, bottom), weight).mean())(3.0)
    assert slope == pytest.approx(np.mean(exact(top, bottom, 1) - exact(top, bottom, 0)), rel=1e-6)
