"""The counts are the same on any number of threads, devices and workers. Ctrl-C keeps them."""

import itertools
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import bayesjax as bj
from bayesjax._cli import runs
from bayesjax.modelling import FINITE, Model, quantity

pytestmark = pytest.mark.xdist_group("scaling")

RULE = bj.BRCRule(null=0, threshold=[1, 2.5])
DESIGN = {"truth": 0.3, "n": 16, "sigma": 1, "draws": 3_000_001, "seed": 7}
ON_FOUR_DEVICES = f"""
import jax
import bayesjax as bj
from bayesjax._design.simulation.scheduler import Run

assert jax.local_device_count() == 4
with jax.default_device(jax.devices()[2]):
    assert Run.of(1, 0, float, None).devices == (jax.devices()[2],)
print(bj.simulate(bj.NormalMean, bj.BRCRule(0, [1, 2.5]), **{DESIGN}).count.tolist())
"""


def counts(**changes):
    return bj.simulate(bj.NormalMean, RULE, **DESIGN | changes).count.tolist()


@pytest.mark.parametrize("threads", [1, 3])
def test_any_executor(threads):
    with ThreadPoolExecutor(threads) as executor:
        assert counts(executor=executor) == counts() == counts(device="cpu")


def test_four_devices():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", ON_FOUR_DEVICES]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True, timeout=300)
    assert json.loads(done.stdout) == counts()


def own_model():
    """Classes that no worker can import, like those of a script or a notebook."""

    class Scores(Model):
        z: np.ndarray = quantity(FINITE, "the scores", axes=1)

        def omnibus_log_bf10(self):
            return (self.z**2 / 4 - np.log(2) / 2).sum()

    def generator(key, truth, n):
        return Scores(z=truth + jax.random.normal(key, (n,)))

    return Scores, generator


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGKILL")
def test_a_dask_cluster(monkeypatch):
    """One cluster meets each fault in turn, since it takes seconds to start."""
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster, timeout=2) as client,
    ):
        remote = {"executor": client.get_executor()}
        draws, killed_at, victim = 100_000_001, [], min(client.run(os.getpid).values())

        def kill_one(done, total):
            if not killed_at:
                killed_at.append(done / total)
                os.kill(victim, signal.SIGKILL)

        assert counts(draws=draws, **remote, progress=kill_one) == counts(draws=draws)
        assert victim not in client.run(os.getpid).values()
        assert 0 < killed_at[0] < 0.9

        model, generator = own_model()
        design = {"truth": 1, "n": 3, "generator": generator, "draws": 50_000, "seed": 0}
        here, there = (
            bj.simulate(model, bj.BayesFactorRule(), **design, **x) for x in ({}, remote)
        )
        assert here.count == there.count > 0

        def close_scheduler(done, total):
            if done > 10**6 and cluster.scheduler.status.name == "running":
                cluster.sync(cluster.scheduler.close)

        with pytest.raises(bj.ExecutorLost, match="scheduler") as lost:
            counts(draws=10**13, **remote, progress=close_scheduler)
        # Or closing the cluster would try for half a minute to reach the scheduler.
        timeouts = pytest.importorskip("dask").config.get("distributed.comm.timeouts")
        monkeypatch.setitem(timeouts, "connect", 1)
    assert lost.value.partial.partial
    assert lost.value.partial.draws[0] > 10**6


@pytest.mark.parametrize("module", ["bayesjax", "bayesjax._design.simulation.jobs"])
def test_workers_of_another_version_are_refused(monkeypatch, module):
    """The first is the question asked before a run, and the second is each chunk's own check."""
    counts(draws=1)
    monkeypatch.setattr(f"{module}.__version__", "0.0.1")
    with (
        ThreadPoolExecutor(1) as executor,
        pytest.raises(ValueError, match=r"a worker has bayesjax 0\.0\.1"),
    ):
        counts(executor=executor)


def test_the_command_reports_a_lost_executor_once_and_keeps_its_draws(monkeypatch, capsys):
    class Failing(ThreadPoolExecutor):
        taken = itertools.count()

        def submit(self, *call):
            if next(self.taken) > 12:
                self.shutdown()
            return super().submit(*call)

    monkeypatch.setattr(runs, "_executor", lambda address: Failing(1))
    result = runs.run_simulation(bj.simulate, "unused", model=bj.NormalMean, rule=RULE, **DESIGN)
    assert result.partial
    assert 0 < result.draws[0] < DESIGN["draws"]
    assert capsys.readouterr().err.count("were lost") == 1


IN_A_FORK = """
import multiprocessing
import bayesjax as bj

model, rule, design = bj.NormalMean, bj.BRCRule(0), {"truth": 1, "sigma": 1}
drawing = design | {"draws": 10, "seed": 0}
CALLS = [
    lambda: bj.simulate(model, rule, n=5, **drawing),
    lambda: bj.sequential(model, rule, looks=[5], **drawing),
    lambda: bj.draw(model, n=5, **drawing),
    lambda: bj.power(model, rule, n=5, **design),
    lambda: bj.power(model, rule, n=5, sigma=1, truth=bj.priors.Normal(0, 1)),
    lambda: bj.power(bj.Binomial, bj.PValueRule(0.5), n=5, truth=0.3),
    lambda: bj.calibrate(model, rule, n=5, sigma=1),
    lambda: bj.sample_size(model, rule, **design),
]

def call_all():
    for call in CALLS:
        try:
            call()
        except RuntimeError as error:
            print(error, flush=True)

bj.draw(model, n=5, **drawing)
child = multiprocessing.get_context("fork").Process(target=call_all, daemon=True)
child.start()
child.join(120)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_refused_by_every_design_verb():
    done = subprocess.run([sys.executable, "-c", IN_A_FORK], capture_output=True, timeout=300)
    assert done.stdout.count(b"spawn") == 8, done.stderr.decode()


def test_ctrl_c_keeps_the_draws_that_finished():
    def interrupt(done, total):
        if done > 200_000:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(bj.Interrupted) as stopped:
        counts(draws=10**13, progress=interrupt)
    partial = stopped.value.partial
    assert partial.partial
    assert "Partial" in str(partial)
    assert 200_000 < partial.draws[0] < 10**10
    whole = np.divide(counts(), DESIGN["draws"])
    np.testing.assert_array_less(np.abs(partial.rate - whole), 5 * partial.stderr + 0.002)
