"""`CoxRatio` and its check, against R's survival 3.5 and against the definitions."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesjax as bj
from bayesjax._analysis.checks.declared import run_checks
from tests.oracles import cox

TIED = {
    "x1": [3, 5, 5, 5, 8, 8, 11, 12, 12, 15, 19, 23],
    "x2": [5, 8, 9, 12, 12, 14, 17, 20, 20],
    "event1": [1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1],
    "event2": [1, 1, 0, 1, 1, 1, 0, 1, 0],
}
LATE = TIED | {
    "entry1": [0, 0, 2, 1, 5, 0, 3, 8, 0, 6, 12, 4],
    "entry2": [1, 0, 3, 5, 9, 0, 11, 2, 15],
}
# From coxph: the log likelihood at log η = 0, −2, ½ and 3, and at its peak. Then cox.zph's p-value.
R_TIED = [-34.2136552011654, -42.4911767545058, -34.0584341023849, -42.7951893447151]
R_LATE = [-29.3052875674410, -36.8460165831024, -29.3715167390306, -38.6760546465905]
IN_R = [
    (TIED, R_TIED, -34.0156316122530, 0.353701049261928),
    (LATE, R_LATE, -29.2315009015158, 0.344803692015099),
]


def censored(rng, rows, n1, n2, ratio=2.0, late=False):
    """Rounded up, so that there are ties."""
    named = {}
    for group, n, mean in (("1", n1, 1), ("2", n2, ratio)):
        entry = np.floor(rng.uniform(0, 10 * late, (rows, n)))
        life, end = 20 * mean * rng.exponential(size=(rows, n)), rng.uniform(1, 60, (rows, n))
        named |= {f"x{group}": entry + np.ceil(np.minimum(life, end)), f"event{group}": life < end}
        named |= {f"entry{group}": entry} if late else {}
    return named


def grid_of(named, row=None, **options):
    named = named if row is None else {name: x[row] for name, x in named.items()}
    return cox.Grid(*cox.failures(**named), **options)


@pytest.mark.parametrize(("named", "likelihoods", "peak", "p_value"), IN_R)
def test_against_r(named, likelihoods, peak, p_value):
    data = bj.CoxRatio.from_samples(**named)
    found = bj.bayes_factor(data, 1, np.exp([-2, 0.5, 3])).log_bf10
    assert_allclose(found, np.subtract(likelihoods[1:], likelihoods[0]), 1e-11)
    schwarz = bj.bayes_factor(data, method="schwarz").log_bf10
    assert_allclose(schwarz, peak - likelihoods[0] - np.log(15) / 2, 1e-10)
    assert_allclose(bj.check_proportional_hazards(**named).p_value, p_value, 1e-8)


def test_the_p_value_is_the_log_rank_test():
    data = bj.CoxRatio.from_samples(**TIED)
    # From survdiff. Group 1 has more failures than expected.
    two_sided = stats.chi2.sf(0.425923691864795, 1)
    assert_allclose(bj.p_value(data), two_sided, 1e-10)
    assert_allclose(bj.p_value(data, alternative="greater"), two_sided / 2, 1e-10)


def test_levels_of_different_sizes_match_the_definitions():
    rng = np.random.default_rng(0)
    sizes = [(3, 2, 1), (4, 30, 0.3), (25, 3, 5), (12, 14, 1), (8, 8, 1e9)]
    each = [censored(rng, 1, *size, late=True) for size in sizes]
    frame = pd.concat(
        pd.DataFrame({k: named[k + group][0] for k in ("x", "event", "entry")}).assign(
            group=group, lot=lot
        )
        for lot, named in enumerate(each)
        for group in "12"
    )
    reading = bj.read(bj.CoxRatio, frame, value="x", event="event", entry="entry", by="lot")
    grids, nulls = [grid_of(named, 0) for named in each], [1, 6, 0.2, 1.5, 0.7]
    found = {
        "d": bj.brc(reading.data, nulls).statistic,
        "log_bf10": bj.bayes_factor(reading.data, nulls).log_bf10,
        "fractional": bj.bayes_factor(reading.data, nulls, method="fractional").log_bf10,
    }
    for name, values in found.items():
        exact = [getattr(grid, name)(null) for grid, null in zip(grids, nulls, strict=True)]
        assert_allclose(values, exact, 1e-6, 1e-7, err_msg=name)
    (check,) = run_checks(bj.CoxRatio, reading.rows, reading.statistics)
    alone = [bj.check_proportional_hazards(**named).p_value[0] for named in each]
    assert_allclose(check.p_value, alone, 1e-9)
    assert np.isnan(check.p_value[-1])


def test_the_estimate_minimises_d_and_its_region_holds_the_mass():
    grid, found = grid_of(TIED), bj.estimate(bj.CoxRatio.from_samples(**TIED))
    assert grid.d(found.value) < min(grid.d(found.value * k) for k in (0.999, 1.001))
    assert_allclose(grid.d(found.lower), grid.d(found.upper), 1e-5)
    below = np.cumsum(grid.weights()) - grid.weights() / 2
    ends = np.interp(np.log([found.lower, found.upper]), grid.free, below)
    assert_allclose(ends[1] - ends[0], 0.95, 1e-5)


@pytest.mark.parametrize(("n1", "n2", "rows"), [(9, 6, 300), (900, 700, 1)])
def test_traced_samples_match_the_definitions(n1, n2, rows):
    """Small samples count their risk sets by comparing, and large ones sort and use a grid."""
    named = censored(np.random.default_rng(1), rows, n1, n2, late=True)

    def log_bf10(named, null):
        return bj.bayes_factor(bj.CoxRatio.from_samples(**named), null).log_bf10

    traced = jax.jit(jax.vmap(log_bf10, (0, None)))(jax.tree.map(jnp.float32, named), 1.5)
    exact = [grid_of(named, row).log_bf10(1.5) for row in range(min(rows, 40))]
    assert_allclose(traced[: len(exact)], exact, 1e-6, 1e-6)
    assert_allclose(log_bf10(named, 1.5)[: len(exact)], exact, 1e-7, 1e-7)


def test_with_nothing_to_compare_there_is_no_evidence():
    data = bj.CoxRatio.from_samples([5, 6], [1, 2], event2=[0, 0])
    for method in ("prior", "fractional", "schwarz"):
        assert_allclose(bj.bayes_factor(data, 3, method=method).log_bf10, 0, atol=1e-9)
    with pytest.raises(ValueError, match="both groups had units at risk"):
        bj.brc(data)


def test_the_type_one_error_is_the_same_for_any_shape():
    draws, rule = 4000, bj.BRCRule(threshold=2.5)
    lifetimes = bj.Lifetimes(law="weibull", shape=[0.5, 1, 3])
    rates = bj.simulate(
        bj.CoxRatio, rule, truth=1, n=12, generator=lifetimes, draws=draws, seed=0
    ).rate
    assert_allclose(rates, 0.045, atol=4 * np.sqrt(0.045 / draws))


@pytest.mark.parametrize(("law", "shape"), [("weibull", 3), ("lognormal", 1)])
def test_the_generator_has_proportional_hazards(law, shape):
    lifetimes = bj.Lifetimes(law=law, shape=shape)
    data = bj.draw(bj.CoxRatio, truth=3, n=1, generator=lifetimes, draws=4000, seed=0)
    # Of one unit in each group, the first fails first with chance η/(1 + η).
    assert_allclose(data.compared1.mean(), 0.75, atol=4 * np.sqrt(0.75 * 0.25 / 4000))
