"""Units that enter late: in samples, in files and in the check of the exponential law."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import bayesjax as bj

TABLE = {"exit": [48, 61, 70, 52], "entry": [0, 20, 35, 10], "type": list("aabb")}


def test_time_at_risk_runs_from_entry():
    data = bj.read(bj.ExponentialRatio, TABLE, entry="entry").data
    assert (data.time1, data.time2) == (89, 77)
    assert bj.ExponentialMean.from_samples(TABLE["exit"], entry=TABLE["entry"]).time == 166


@pytest.mark.parametrize("name", ["entry", "Start", "entry_age", "tstart", "ageAtEntry", "t0"])
def test_an_unused_entry_column_stops_the_reader(name):
    table = {name if key == "entry" else key: values for key, values in TABLE.items()}
    with pytest.raises(ValueError, match=f"'{name}' may be the age.*`entry`.*`no_late_entry`"):
        bj.read(bj.ExponentialRatio, table, value="exit")
    assert bj.read(bj.ExponentialRatio, table, no_late_entry=True).data.time1 == 109


@pytest.mark.parametrize("model", [bj.ExponentialRatio, bj.CoxRatio])
def test_a_unit_that_leaves_before_it_enters_is_named(model, tmp_path):
    path = tmp_path / "lives.csv"
    path.write_text("exit,entry,type\n5,1,a\n6,2,a\n7,3,b\n8,9,b\n")
    with pytest.raises(ValueError, match=r"row 5.*leaves before it enters"):
        bj.read(model, path, entry="entry")
    with pytest.raises(ValueError, match=r"entry2 must .* index 1 leaves before it enters"):
        model.from_samples([5, 6], [7, 8], entry2=[3, 9])
    traced = jax.jit(lambda entry: model.from_samples([5, 6], [7, 8], entry2=entry))
    assert any(np.isnan(field).all() for field in jax.tree.leaves(traced(np.float32([3, 9]))))


def test_what_late_entry_rules_out():
    with pytest.raises(ValueError, match="shifted lifetimes cannot have late entry"):
        bj.ExponentialMean.from_samples([5, 6, 9], entry=[1, 2, 3], shifted=True)
    with pytest.raises(ValueError, match="fails as it enters"):
        bj.CoxRatio.from_samples([5, 6], [7, 8], entry1=[5, 0])


def test_the_exponential_check_fits_the_truncated_law():
    rng = np.random.default_rng(0)
    entry = rng.uniform(0, 1, 40) * (rng.random(40) < 0.8)
    x, event = np.sqrt(entry**2 + rng.exponential(size=40)), rng.random(40) < 0.8

    def deviance(shape):
        scale = ((x**shape - entry**shape).sum() / event.sum()) ** (1 / shape)
        law = stats.weibull_min(shape, scale=scale)
        return -2 * (np.where(event, law.logpdf(x), law.logsf(x)) - law.logsf(entry)).sum()

    best = optimize.minimize_scalar(deviance, bounds=(0.1, 10), options={"xatol": 1e-8})
    corrected = (deviance(1) - best.fun) / (1 + 1.8 / (event.sum() - 1))
    found = bj.check_exponential(x, event, entry=entry)
    assert_allclose([found.shape, found.p_value], [best.x, stats.chi2.sf(corrected, 1)], 1e-5)
