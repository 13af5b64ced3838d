"""Sharded arrays, forks and cloudpickle, each of which needs a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest


def run(code, stdin=b"", **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, env=os.environ | environment, timeout=300
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_sharded_rows_stay_sharded():
    run(
        """
        import jax, numpy as np, bayesjax as bj
        from jax.sharding import AxisType, NamedSharding, PartitionSpec
        from scipy import stats

        successes = np.arange(4096, dtype=np.float32) % 31
        expected = -np.log(31 * stats.binom.pmf(successes, 30, 0.3))

        def factor(successes):
            return bj.bayes_factor(bj.Binomial(successes=successes, trials=30), 0.3).log_bf10

        def check(found):
            assert found.sharding.is_equivalent_to(rows, 1), found.sharding
            np.testing.assert_allclose(found, expected, 1e-6, 1e-6)

        for kind in (AxisType.Explicit, AxisType.Auto):
            mesh = jax.make_mesh((4,), ("rows",), axis_types=(kind,))
            rows = NamedSharding(mesh, PartitionSpec("rows"))
            sharded = jax.device_put(successes, rows)
            check(factor(sharded))
            with jax.set_mesh(mesh):
                check(factor(sharded))
                check(jax.jit(jax.vmap(factor))(sharded))
                by_shard = jax.shard_map(factor, in_specs=rows.spec, out_specs=rows.spec)
                check(jax.jit(by_shard)(sharded))
                assert "all-gather" not in jax.jit(factor).lower(sharded).compile().as_text()
                try:
                    factor(sharded + 1)
                except ValueError as error:
                    assert "is 31 at index 30" in str(error), error
                else:
                    raise AssertionError("31 successes in 30 trials were accepted")
        """,
        JAX_NUM_CPU_DEVICES="4",
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_works_or_refuses_at_once():
    output = run(
        """
        import multiprocessing, bayesjax as bj

        def criterion():
            try:
                print(bj.brc(bj.NormalMean(mean=1, n=4, sigma=1), 0).statistic, flush=True)
            except RuntimeError as error:
                print(error, flush=True)

        def in_a_child():
            child = multiprocessing.get_context("fork").Process(target=criterion)
            child.start()
            child.join()

        bj.brc
        in_a_child(), criterion(), in_a_child()
        """
    )
    before, parent, after = output.decode().splitlines()
    assert before == parent == "2.5"
    assert "spawn" in after


def test_a_model_from_a_script_survives_cloudpickle():
    pickled = run(
        """
        import sys, cloudpickle, bayesjax as bj
        from bayesjax.modelling import FINITE, REALS, Anchor, Model, Parameter, quantity

        class Reading(Model):
            x: float = quantity(FINITE, "the reading")
            parameter = Parameter("μ", "mean", REALS)

            def location(self):
                return Anchor(self.x, 1.0)

            def log_likelihood(self, free):
                return -((free - self.x) ** 2) / 2

        sys.stdout.buffer.write(cloudpickle.dumps(Reading(x=[0.0, 2.0])))
        """
    )
    run(
        """
        import pickle, sys, numpy as np, bayesjax as bj

        data = pickle.load(sys.stdin.buffer)
        found = bj.bayes_factor(data, 0, 1).log_bf10
        np.testing.assert_allclose(found, [-0.5, 1.5])
        assert type(data)(x=3).x == 3
        """,
        stdin=pickled,
    )
