"""A model's data from the command line: files of observations, or one option for each summary."""

from .given import Input
from .loading import load_input
from .options import data_options, strata_options

__all__ = ["Input", "data_options", "load_input", "strata_options"]
