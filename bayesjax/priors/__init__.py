"""Priors for the parameter of interest. All are pytrees, differentiable in their parameters."""

from ._base import Prior
from ._density import Density
from ._discrete import Discrete
from ._families import (
    Beta,
    BetaPrime,
    Cauchy,
    Exponential,
    Gamma,
    InverseGamma,
    LogNormal,
    Normal,
    StretchedBeta,
    StudentT,
    Uniform,
    ZellnerSiow,
)
from ._mixture import Mixture

__all__ = [
    "Beta",
    "BetaPrime",
    "Cauchy",
    "Density",
    "Discrete",
    "Exponential",
    "Gamma",
    "InverseGamma",
    "LogNormal",
    "Mixture",
    "Normal",
    "Prior",
    "StretchedBeta",
    "StudentT",
    "Uniform",
    "ZellnerSiow",
]
