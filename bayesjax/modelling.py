"""The names that the author of a new model needs."""

from ._domains import CORRELATIONS, COUNTING_NUMBERS, EFFECTS, POSITIVES, PROBABILITIES, REALS
from ._engine.checks import (
    FINITE,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Bounds,
    Requirement,
    between,
    quantity,
)
from ._engine.methods import Method, only_if
from ._engine.precision import apply
from ._models.formulas.count_laws import BinomialLaw, PoissonLaw
from ._models.formulas.nuisance import as_nuisance_prior, integrate_out
from ._models.protocol import COUNT, SAMPLE_SIZE, ClassicalBound, Model, Parameter
from ._models.raw.arguments import observations
from ._models.raw.columns import EVENT, EXPOSURE, Column, RawData
from ._models.raw.samples import Sample
from ._models.reporting import Nuisance, Omnibus, Remedy, Wording
from ._models.studies import CountStudy, ScalarStudy, Study
from ._numerics.distributions.tails import beta_tails, gamma_tails
from ._numerics.types import Anchor

__all__ = [
    "CORRELATIONS",
    "COUNT",
    "COUNTING_NUMBERS",
    "EFFECTS",
    "EVENT",
    "EXPOSURE",
    "FINITE",
    "FRACTION",
    "NON_NEGATIVE",
    "POSITIVE",
    "POSITIVES",
    "PROBABILITIES",
    "REALS",
    "SAMPLE_SIZE",
    "Anchor",
    "BinomialLaw",
    "Bounds",
    "ClassicalBound",
    "Column",
    "CountStudy",
    "Method",
    "Model",
    "Nuisance",
    "Omnibus",
    "Parameter",
    "PoissonLaw",
    "RawData",
    "Remedy",
    "Requirement",
    "Sample",
    "ScalarStudy",
    "Study",
    "Wording",
    "apply",
    "as_nuisance_prior",
    "beta_tails",
    "between",
    "gamma_tails",
    "integrate_out",
    "observations",
    "only_if",
    "quantity",
]
