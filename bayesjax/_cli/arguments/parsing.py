"""Numbers, hypotheses and priors as they are typed."""

import ast
import inspect
import re
from typing import cast, overload

import numpy as np

from ... import priors
from ..._analysis.findings.questions import Question
from ..._hypotheses import SIDES, Interval, Side
from ..._inference.bayes_factors.bayes_factor import BayesFactorMethod
from ..._models.protocol import Model
from ..._wording import kebab

MOST_DISCRETE_VALUES = 100_000


def parse_number(name: str, text: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise ValueError(f"{name} must be a number, but is {text!r}") from None


def parse_numbers(name: str, text: str) -> np.ndarray:
    """A list such as 2,5,10."""
    return np.array([parse_number(name, part) for part in text.split(",")])


def parse_hypothesis(name: str, text: str) -> float | Interval:
    """A number, or LOW:HIGH, where an end that is left out is infinite."""
    try:
        if ":" not in text:
            return parse_number(name, text)
        low, high = (end.strip() for end in text.split(":"))
        ends = parse_number(name, low or "-inf"), parse_number(name, high or "inf")
    except ValueError:
        sides = "greater, less, " if name == "--alternative" else ""
        raise ValueError(
            f"{name} must be {sides}a number or an interval such as 0.8:1.25, but is {text!r}"
        ) from None
    if not ends[0] < ends[1]:
        raise ValueError(f"{name} must run from low to high, but is {text!r}")
    return Interval(*ends)


def parse_question(
    model: type[Model],
    null: str | None,
    alternative: str | None,
    prior: str | None,
    method: str | None,
) -> Question:
    value = None if null is None else parse_hypothesis("--null", null)
    chosen = cast(BayesFactorMethod | None, method and method.lower())  # The verb checks it.
    return Question.of(model, value, parse_alternative(alternative), parse_prior(prior), chosen)


def parse_alternative(text: str | None) -> float | Interval | Side | None:
    if text is None or text.lower() == "two-sided":
        return None
    if text.lower() in SIDES:
        return cast(Side, text.lower())
    return parse_hypothesis("--alternative", text)


@overload
def parse_prior(text: str, flag: str = ...) -> priors.Prior: ...
@overload
def parse_prior(text: None, flag: str = ...) -> None: ...
def parse_prior(text: str | None, flag: str = "--prior") -> priors.Prior | None:
    """A call such as beta-prime(1, 1, scale=2). Its arguments are read as literals, never run."""
    if text is None:
        return None
    name, _, rest = text.partition("(")
    family = _family(flag, name)
    if family is priors.Discrete and (ends := re.fullmatch(r"\s*(\d+)\s*:\s*(\d+)\s*\)\s*", rest)):
        return _equally_likely(flag, int(ends[1]), int(ends[2]))
    signature = inspect.signature(family)
    try:
        call = cast(ast.Call, ast.parse(f"prior({rest}".replace("−", "-"), mode="eval").body)
        arguments = signature.bind(
            *map(ast.literal_eval, call.args),
            **{str(each.arg): ast.literal_eval(each.value) for each in call.keywords},
        ).arguments
        if family is not priors.Discrete:
            arguments = {key: float(value) for key, value in arguments.items()}
    except (SyntaxError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        form = f"{kebab(family.__name__)}({', '.join(signature.parameters)})"
        raise ValueError(f"{flag} must be {form} with numbers, but is {text!r}") from None
    try:
        return family(**arguments)
    except ValueError as error:
        raise ValueError(f"{flag} {text}: {error}") from None


def _family(flag: str, name: str) -> type[priors.Prior]:
    python_only = ("Density", "Mixture", "Prior")
    families = {each.lower(): each for each in priors.__all__ if each not in python_only}
    found = families.get(re.sub(r"[-_\s]", "", name).lower())
    if found is None:
        known = ", ".join(map(kebab, families.values()))
        raise ValueError(
            f"{flag} must be one of {known}, with its parameters in brackets, but is {name!r}"
        )
    return getattr(priors, found)


def _equally_likely(flag: str, first: int, last: int) -> priors.Discrete:
    count = last - first + 1
    if not 0 < count <= MOST_DISCRETE_VALUES:
        raise ValueError(f"{flag} must list 1 to {MOST_DISCRETE_VALUES:,} values, not {count:,}")
    return priors.Discrete(float(first) + np.arange(count), np.ones(count))
