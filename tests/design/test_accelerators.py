"""Plans for a GPU, checked on a CPU: the work computed, the memory, and lowering for CUDA."""

import dataclasses
import math
import re

import jax
import numpy as np
import pytest

import bayesjax as bj
from bayesjax._design.simulation import jobs
from bayesjax._design.simulation.scheduler import Run
from bayesjax._engine.solving import transformations
from bayesjax._engine.solving.blocks import block_size

pytestmark = pytest.mark.xdist_group("design")


@dataclasses.dataclass(frozen=True)
class Gpu:
    memory: int = 2**34
    platform: str = "gpu"

    def memory_stats(self):
        return {"bytes_limit": self.memory}


class Planned(Exception):
    """Carries a simulation's first job out, before anything is compiled for it."""


def job_of(monkeypatch, verb, *arguments, **design):
    def count(self, cells, build):
        raise Planned(cells[0])

    monkeypatch.setattr(Run, "count", count)
    with pytest.raises(Planned) as planned:
        verb(*arguments, **design, draws=1000, seed=0)
    return jax.tree.map(lambda leaf: np.asarray(leaf, float), planned.value.args[0])


def for_cuda(function, *arguments):
    return jax.jit(function).trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()


def largest_array(text):
    shapes = set(re.findall(r"tensor<((?:\d+x)+)", text))
    return 8 * max(math.prod(map(int, shape.split("x")[:-1])) for shape in shapes)


def test_a_batch_computes_at_most_a_quarter_more_than_it_is_asked():
    for rows in np.geomspace(4097, 1e9, 200).astype(int):
        for work in (30, 10**4, 10**7):
            size = block_size(rows, work, Gpu())
            assert math.ceil(rows / size) * size <= 1.25 * rows
            assert 8 * work * size <= Gpu().memory
    assert block_size(1, 30, Gpu()) <= 4096


@pytest.mark.parametrize("devices", [1, 4])
def test_a_simulation_computes_at_most_a_quarter_more_than_it_is_asked(devices):
    class Job:
        size = jobs.BLOCK

    for draws in np.geomspace(1, 1e10, 60).astype(int).tolist():
        run, computed = Run(draws, 0, np.dtype(float), (Gpu(),) * devices, None, None), 0
        for _, chunk in run._chunks([Job], {0: 1e9}):
            blocks = math.ceil((chunk.stop - chunk.start) / Job.size)
            width = jobs.blocks_at_once(blocks // devices, Gpu())
            shares = np.diff(np.linspace(0, blocks, devices + 1).astype(int))
            computed += np.ceil(shares / width).sum() * width * Job.size
        assert draws <= computed <= 1.25 * draws + Job.size
    assert width == jobs.ACCELERATOR_WIDTH


@pytest.mark.parametrize(
    ("verb", "model", "rule", "design"),
    [
        (bj.simulate, bj.TwoProportions, bj.BayesFactorRule(0), {"n": 5000, "baseline": 0.3}),
        (
            bj.simulate,
            bj.ExponentialMean,
            bj.PValueRule(1),
            {"n": 10**6, "generator": bj.Lifetimes()},
        ),
        (bj.sequential, bj.NormalMean, bj.BRCRule(0), {"looks": [5, 10], "sigma": 1}),
    ],
)
def test_a_simulation_lowers_for_cuda_and_fits_the_device(monkeypatch, verb, model, rule, design):
    job, gpu = job_of(monkeypatch, verb, model, rule, truth=1, **design), Gpu(2**30)
    monkeypatch.setattr(transformations, "default_device", lambda: gpu)
    plan = (gpu,), jobs.ACCELERATOR_WIDTH
    arguments = job, jobs.seed_words(0), np.zeros(1, np.uint32), np.ones(1, np.int32)
    with jax.enable_x64(True):
        text = for_cuda(lambda *given: jobs._count_on(plan, *given), *arguments)
    assert largest_array(text) <= gpu.memory / 4


RULE = bj.BRCRule(1)
VERBS = {
    "brc": lambda data: bj.brc(data, 1).statistic,
    "intrinsic_loss": lambda data: bj.intrinsic_loss(data, 2, 1),
    "bayes_factor": lambda data: bj.bayes_factor(data, 1).log_bf10,
    "p_value": lambda data: bj.p_value(data, 1),
    "estimate": lambda data: bj.estimate(data).value,
    "compatible": lambda data: bj.compatible(data).lower,
    "posterior": lambda data: bj.posterior(data, bj.priors.Gamma(2, 1)).quantile(0.1),
    "reference_posterior": lambda data: bj.reference_posterior(data).cdf(1),
    "sensitivity": lambda data: bj.sensitivity(data, 1),
    "power": lambda data: bj.power(type(data), RULE, truth=2, n=data.time),
    "calibrate": lambda data: bj.calibrate(type(data), RULE, n=data.time),
}


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_lowers_for_cuda_without_the_host(monkeypatch, verb):
    monkeypatch.setattr(transformations, "default_device", Gpu)
    times = np.full(100, 3, np.float32)
    text = for_cuda(lambda time: VERBS[verb](bj.ExponentialMean(events=time, time=time)), times)
    assert "xf64>" in text
    assert "callback" not in text
