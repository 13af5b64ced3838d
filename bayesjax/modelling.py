"""The names that the author of a new model needs."""

from ._models.nuisance import as_nuisance_prior, integrate_out
from ._models.protocol import COUNT, SAMPLE_SIZE, ClassicalBound, Model, Parameter, Route
from ._models.samples import observations
from ._models.studies import CountStudy, ScalarStudy, Study
from ._numerics.checks import (
    FINITE,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Bounds,
    Requirement,
    between,
    quantity,
)
from ._numerics.counts import BinomialLaw, PoissonLaw
from ._numerics.domains import (
    CORRELATIONS,
    COUNTING_NUMBERS,
    EFFECTS,
    POSITIVES,
    PROBABILITIES,
    REALS,
    Anchor,
)
from ._numerics.precision import apply
from ._numerics.tails import beta_tails, gamma_tails

__all__ = [
    "CORRELATIONS",
    "COUNT",
    "COUNTING_NUMBERS",
    "EFFECTS",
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
    "CountStudy",
    "Model",
    "Parameter",
    "PoissonLaw",
    "Requirement",
    "Route",
    "ScalarStudy",
    "Study",
    "apply",
    "as_nuisance_prior",
    "beta_tails",
    "between",
    "gamma_tails",
    "integrate_out",
    "observations",
    "quantity",
]
