"""Settings and fixtures for all tests."""

import contextlib
import gc
import os
import signal

import jax
import pytest
from hypothesis import HealthCheck, settings

from bayesjax._engine.solving.kernels import _Call, use_store
from bayesjax._jax_internals import QUICK_COMPILATION

# Seeded, and with no deadline, since the first example compiles.
settings.register_profile(
    "bayesjax",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("bayesjax")


def pytest_addoption(parser):
    text = "compile without XLA's optimiser, which takes most of the suite's time"
    parser.addoption("--quick-kernels", action="store_true", help=text)


class KernelsInMemory(dict):
    """A process keeps few kernels loaded, and the suite comes back to many that it has dropped."""

    def fetch(self, key, make):
        if isinstance(key, _Call):
            return None  # A simulation's kernel may hold a local function, which has no pickle.
        if key not in self:
            self[key] = make()
        return self[key]


def pytest_configure(config):
    gc.disable()  # Garbage is collected after each test.
    if config.getoption("--quick-kernels"):
        use_store(KernelsInMemory())
    # The workers keep every core busy, so splitting a compilation among cores only adds work.
    options = {"xla_cpu_parallel_codegen_split_count": 1}
    options |= QUICK_COMPILATION if config.getoption("--quick-kernels") else {}
    flags = (f"--{name}={str(value).lower()}" for name, value in options.items())
    os.environ.setdefault("XLA_FLAGS", " ".join(flags))


def pytest_runtest_teardown():
    """Spare later collections the millions of objects that JAX has cached so far."""
    gc.collect()
    gc.freeze()


def pytest_itemcollected(item):
    if item.path.parent.name in ("numerics", "sweep"):
        item.add_marker("optimised")


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_interrupts():
    """A background job inherits SIGINT as ignored, and the tests of Ctrl-C would never end."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def compilations():
    """A context manager whose list gains an entry for each program that JAX compiles in it."""

    @contextlib.contextmanager
    def recording():
        events = []

        def listen(event, duration, **details):
            if event.endswith("backend_compile_duration"):
                events.append(details)

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            yield events
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return recording
