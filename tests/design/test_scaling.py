"""The counts are the same on any number of threads, devices and workers. Ctrl-C keeps them."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayesjax as bj

pytestmark = pytest.mark.xdist_group("scaling")

RULE = bj.BRCRule(null=0, threshold=[1, 2.5])
DESIGN = {"truth": 0.3, "n": 16, "sigma": 1, "draws": 3_000_001, "seed": 7}
ON_FOUR_DEVICES = f"""
import jax
import bayesjax as bj

assert jax.local_device_count() == 4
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


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGKILL")
def test_a_dask_cluster_that_loses_a_worker():
    distributed = pytest.importorskip("distributed")
    draws, killed_at = 100_000_001, []
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())

        def kill_one(done, total):
            if not killed_at:
                killed_at.append(done / total)
                os.kill(victim, signal.SIGKILL)

        found = counts(draws=draws, executor=client.get_executor(), progress=kill_one)
        assert victim not in client.run(os.getpid).values()
    assert 0 < killed_at[0] < 0.9
    assert found == counts(draws=draws)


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
