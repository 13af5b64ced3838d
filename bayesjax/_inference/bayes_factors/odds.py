"""The results of weighing two hypotheses against each other."""

import math

import numpy as np

from ..._engine.precision import apply
from ..._numerics.types import Real
from ..results import Labels, Result, grade
from ..ties import exceeds

_JEFFREYS = ("anecdotal", "substantial", "strong", "very strong", "decisive")


def exp_of(log_value: Real, sign: int = 1) -> Real:
    return apply(lambda xp, x: xp.exp(sign * x), log_value)


def _probability(log_odds: Real) -> Real:
    return apply(lambda xp, x: xp.exp(-xp.logaddexp(0, -x)), log_odds)


def _side(log_odds01: Real) -> Labels:
    log_odds01 = np.asarray(log_odds01)
    sign = np.sign(log_odds01) * exceeds(np.abs(log_odds01), 0.0)
    return grade(sign, (-0.5, 0.5), ("alternative", "neither", "null"))


def show_ratio(log_value: float, digits: int = 4) -> str:
    """A Bayes factor or odds as text, also where the number itself overflows."""
    if abs(log_value) < 700 or not math.isfinite(log_value):
        return f"{math.exp(log_value):.{digits}g}"
    exponent, fraction = divmod(log_value / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")  # 9.9999 rounds to 1.000e+01
    return f"{mantissa}e{exponent + int(carry):+.0f}"


class PriorOdds(Result):
    """What a prior says of two hypotheses before any data."""

    log_odds01: Real
    columns = ("odds01", "prob0", "favours")

    @property
    def odds01(self) -> Real:
        return exp_of(self.log_odds01)

    @property
    def prob0(self) -> Real:
        """The chance of the null, given that one of the two holds."""
        return _probability(self.log_odds01)

    @property
    def favours(self) -> Labels:
        return _side(self.log_odds01)

    def report(self) -> str:
        side = "neither side" if self.favours == "neither" else f"the {self.favours}"
        return (
            f"The prior odds of the null are {show_ratio(float(self.log_odds01))}"
            f" (probability {self.prob0:.4g}): the prior favours {side}."
        )


class BayesFactor(Result):
    """A Bayes factor, with the odds before and after the data."""

    log_bf10: Real
    log_prior_odds01: Real
    columns = (
        *("log_bf10", "bf10", "bf01", "prior_odds01", "posterior_odds01", "posterior_prob0"),
        *("favours", "evidence"),
    )

    @property
    def bf10(self) -> Real:
        """How many times more likely the data are under the alternative than under the null."""
        return exp_of(self.log_bf10)

    @property
    def bf01(self) -> Real:
        return exp_of(self.log_bf10, -1)

    @property
    def prior_odds01(self) -> Real:
        return exp_of(self.log_prior_odds01)

    @property
    def log_posterior_odds01(self) -> Real:
        return apply(lambda _, r: r.log_prior_odds01 - r.log_bf10, self)

    @property
    def posterior_odds01(self) -> Real:
        return exp_of(self.log_posterior_odds01)

    @property
    def posterior_prob0(self) -> Real:
        return _probability(self.log_posterior_odds01)

    @property
    def favours(self) -> Labels:
        """The side that the Bayes factor supports: "null", "alternative" or "neither"."""
        return _side(-np.asarray(self.log_bf10))

    @property
    def evidence(self) -> Labels:
        """The strength of that support on Jeffreys's scale, cut at 3, 10, 30 and 100."""
        cuts = np.log([3, 10, 30, 100]).tolist()
        return grade(np.abs(np.asarray(self.log_bf10)), cuts, _JEFFREYS)

    def report(self) -> str:
        log_bf10 = float(self.log_bf10)
        verdict = f"{self.evidence} evidence for the {self.favours}"
        after = _side(self.log_posterior_odds01)
        clash = {after, self.favours} == {"null", "alternative"}
        return (
            f"BF10 = {show_ratio(log_bf10)}, BF01 = {show_ratio(-log_bf10)}:"
            f" {'no evidence either way' if self.favours == 'neither' else verdict}."
            f" With prior odds of {show_ratio(float(self.log_prior_odds01))}, the null has"
            f" posterior probability {self.posterior_prob0:.4g}"
            f"{f', so the {after} is still the more probable' if clash else ''}."
        )
