"""A model's data from the command line: files of observations, or one option for each summary."""

from .loading import load_input
from .options import data_options, strata_options

__all__ = ["data_options", "load_input", "strata_options"]
