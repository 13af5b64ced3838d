"""What was found, in the user's words and units."""

import math
from typing import NamedTuple

from ..._models.reporting import Wording
from ..._wording import quoted, rounded
from ..findings.records import Findings, ResultRecord
from ..lifetimes.summary import show_figure
from ..rates import show_chance

_MOST_LIVES = 4


class Claim(NamedTuple):
    """A sentence with no full stop, and the interval that goes with it."""

    text: str
    interval: str | None = None
    #: The key of the result that the interval is from.
    source: str | None = None
    #: Whether the groups are the other way round from that result's.
    turned: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})." if self.interval else f"{self.text}."


class _Figure(NamedTuple):
    value: float
    lower: float
    upper: float

    @classmethod
    def of(cls, result: ResultRecord) -> "_Figure":
        return cls(result["value"], result["lower"], result["upper"])

    def show(self, number: float) -> str:
        return rounded(number, self.upper - self.lower)

    def ends(self, least: float = -math.inf) -> str:
        if math.isinf(self.upper):
            return "unbounded" if self.lower <= least else f"{self.show(self.lower)} or more"
        upper = self.show(self.upper)
        return f"up to {upper}" if self.lower <= least else f"{self.show(self.lower)} to {upper}"


def claim(findings: Findings, record: ResultRecord) -> Claim | None:
    """It is None if the data give no estimate."""
    given, data = findings.given, findings.given.data
    if "rates" in record:
        return _of_rates(findings, record["rates"])
    if data.has("pattern"):
        return Claim(data.pattern(record["data"], given.names))
    if "mean_difference" in record and findings.question.prior is None:
        return _of_means(findings, record["mean_difference"])
    source = estimate_to_quote(record)
    if source is None:
        return None
    result, meaning = record[source], given.meaning(record["level"])
    figure, share = _Figure.of(result), f"{100 * result['level']:g}%"
    quantity = given.names.quantity if len(given.groups) == 1 else None
    subject = f"For {quoted(quantity)}, the {meaning}" if quantity else f"The {meaning}"
    subject += "," * ("," in meaning)
    if result["classical"]:
        if figure.lower == 0 and math.isinf(figure.upper):
            return None
        side, bound = ("least", figure.lower) if figure.lower else ("most", figure.upper)
        return Claim(
            f"{subject} is at {side} {rounded(bound)}", f"{share} confidence bound", source
        )
    text, least, turned = f"{subject} is {figure.show(figure.value)}", -math.inf, False
    if data.wording.comparison and len(given.groups) == 2 and not given.settings.get("mu"):
        text, figure, turned = _compared(data.wording, figure, given.groups)
        least = -math.inf if data.wording.scale == "difference" else 0
        text += f", at equal {given.strata.by}" if given.strata else ""
    own = source == "estimate_under_prior" or findings.question.prior is not None
    interval = f"{share} credible region {figure.ends(least)}{' under the prior' * own}"
    return Claim(text, interval, source, turned)


def estimate_to_quote(record: ResultRecord) -> str | None:
    """Its key. An estimate follows the user's prior, if there is one."""
    return next((key for key in ("estimate_under_prior", "estimate") if record.get(key)), None)


def _compared(wording: Wording, figure: _Figure, groups: list[str]) -> tuple[str, _Figure, bool]:
    """The sentence with the greater group first, the figure to match, and if it was turned."""
    if wording.scale == "log ratio":
        figure = _Figure(*(math.exp(x) if x < 700 else math.inf for x in figure))
    more, less = groups[wording.rises_with], groups[1 - wording.rises_with]
    ratio = wording.scale != "difference"
    if turned := figure.value < (1 if ratio else 0):
        value, upper, lower = ((1 / x if x else math.inf) if ratio else -x for x in figure)
        figure, more, less = _Figure(value, lower, upper), less, more
    size = figure.show(figure.value)
    if ratio and math.isinf(figure.upper) and figure.lower > 1:
        # As when one group has no failures: the data then give a bound, and no size.
        size = f"at least {figure.show(figure.lower)}"
    text = str(wording.comparison).format(more=more, less=less, size=size)
    return text, figure, turned


def _of_means(findings: Findings, result: ResultRecord) -> Claim:
    groups = findings.given.groups
    figure, subject = _Figure.of(result), findings.given.names.the_mean
    text, turned = f"{subject} is {figure.show(figure.value)}", False
    if len(groups) == 2:
        wording = Wording(
            comparison=" is {size} higher in {more} than in {less}", scale="difference"
        )
        text, figure, turned = _compared(wording, figure, groups)
        text = subject + text
    interval = f"{100 * result['level']:g}% confidence interval {figure.ends()}"
    return Claim(text, interval, "mean_difference", turned)


def _of_rates(findings: Findings, rates: ResultRecord) -> Claim:
    (first, second), quantity = findings.given.groups, findings.given.names.quantity
    difference, lift = (
        _Figure(*(100 * rates[name + end] for end in ("", "_lower", "_upper")))
        for name in ("difference21", "lift21")
    )
    one, two = (difference.show(100 * rates[name]) for name in ("rate1", "rate2"))
    size, share = difference.show(abs(difference.value)), f"{100 * rates['level']:g}%"
    subject = f"The rate of {quoted(quantity)}" if quantity else "The rate"
    if turned := difference.value < 0:
        difference = _Figure(-difference.value, -difference.upper, -difference.lower)
    change = "lower" if turned else "higher"
    text = f"{subject} is {size} points {change} in {second}, at {two}%, than in {first}, at {one}%"
    interval = f"{share} confidence interval {difference.ends()} points"
    if rates["rate1"]:
        interval += f"; lift {lift.show(lift.value)}%, {lift.ends()}%"
    chance = f"P({second} > {first}) {show_chance(rates['prob2_higher'])}"
    return Claim(text, f"{interval}; {chance}", "rates", turned)


def mean_lives(findings: Findings, record: ResultRecord, *, limits: bool = False) -> str | None:
    """A sentence on each group's mean life, if the data give them all."""
    lives = [group.get("life") for group in record["groups"]]
    needed = "mean_life_lower" if limits else "mean_life"
    if not 0 < len(lives) <= _MOST_LIVES or any(not x or math.isnan(x[needed]) for x in lives):
        return None
    given = findings.given
    figures = [show_figure(x, "mean_life") if limits else rounded(x["mean_life"]) for x in lives]
    if len(lives) > 1:
        figures = [f"{x} for {name}" for x, name in zip(figures, given.groups, strict=True)]
    unit = f" ({given.names.quantity})" if given.names.quantity else ""
    return f"The mean life{unit} is {' and '.join(figures)}."
