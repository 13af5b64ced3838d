"""Objective Bayesian hypothesis tests on JAX, for one data set or millions at once."""

import lazy_loader

from . import _forks  # noqa: F401 (it watches for a fork from now on)
from ._version import __version__ as __version__

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
