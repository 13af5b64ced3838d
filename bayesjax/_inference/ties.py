"""A value within rounding of a threshold is a tie, and does not exceed it."""

from .._numerics.types import Real

#: The accuracy of d, log Bayes factors and log p-values: relative, and absolute below 1.
TIE_TOLERANCE = 1e-8


def tie_margin(cut: Real) -> Real:
    """How far on either side of a cut a value still ties with it."""
    # max(|cut|, 1), in operators that numbers, NumPy and JAX all have.
    return TIE_TOLERANCE * (abs(cut) + 1 + abs(abs(cut) - 1)) / 2


def exceeds(value: Real, cut: Real) -> Real:
    """Whether a value is above a finite cut by more than rounding."""
    return value > cut + tie_margin(cut)
