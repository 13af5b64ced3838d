"""Pictures of planned and sequential studies."""

import math
from collections.abc import Callable

import numpy as np

from .._design.design_priors import is_prior
from .._design.exact.power import power
from .._design.plans import Truth
from .._design.rules import BayesFactorRule, RuleLike, as_rule
from .._design.sequential.running_evidence import RunningEvidence
from .._design.sequential.sequential import Sequential
from .._domains import is_positive
from .._engine.arguments import as_real
from .._hypotheses import ends_of
from .._models.protocol import Model
from .._numerics.types import ArrayLike, PyTree, Real
from ._axes import GUIDE, Axes, legend, literal, mark_level, plain_log_scale, prepared

_MOST_CURVES = 20


def power_curves(
    model: type[Model],
    rule: RuleLike,
    *,
    truth: Truth,
    n: ArrayLike,
    n2: ArrayLike | None = None,
    target: float | None = None,
    ax: Axes | None = None,
    **settings: ArrayLike,
) -> Axes:
    """Exact power against `truth`, with a curve for each `n`, or against `n` if that is the longer.

    Args:
        model: A model class, such as `ExponentialRatio`.
        rule: As in `power`.
        truth: True values of the parameter, or a prior to average over.
        n: Sample sizes.
        n2: As in `power`.
        target: A power to mark.
        ax: The Axes to draw on. By default, those of a new figure.
        **settings: As in `power`.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> rule = bj.BRCRule(null=1, threshold=[2.5, 5])
    >>> ax = bj.plot.power_curves(bj.ExponentialRatio, rule, truth=[2, 3], n=10)
    """
    rule, symbol = as_rule(rule), model.parameter.symbol
    sizes: np.ndarray = np.ravel(n)
    truths: PyTree = [truth] if is_prior(truth) else np.ravel(as_real("truth", truth))
    second: np.ndarray | None = None if n2 is None else np.ravel(n2)
    grid = truth if is_prior(truth) else np.reshape(truths, (-1, 1))
    if min(len(sizes), len(truths)) * len(rule.labels) > _MOST_CURVES:
        raise ValueError(f"truth, n and the thresholds must make at most {_MOST_CURVES} curves")
    chances = power(model, rule, truth=grid, n=sizes, n2=second, **settings)
    chances = np.reshape(chances, (len(truths), len(sizes), len(rule.labels)))
    ax = prepared(ax)
    if len(truths) > len(sizes):
        _curves(ax, truths, chances.swapaxes(0, 1), [f"n = {x:,g}" for x in sizes], rule.labels)
        for end in ends_of(getattr(rule, "null", None)):
            if min(truths) <= end <= max(truths):
                ax.axvline(end, **GUIDE)
        if is_positive(model.parameter.domain.bounds):
            plain_log_scale(ax, "x")
        ax.set_xlabel(f"true {symbol} = {model.parameter.describe()}")
    else:
        names = [f"{symbol} ~ {x}" if is_prior(x) else f"{symbol} = {x:g}" for x in truths]
        _curves(ax, sizes, chances, names, rule.labels)
        ax.set_xlabel(f"n ({model.study.unit})")
    if target is not None:
        mark_level(ax, target, f"power {target:g}")
    fired = rule.labels[0] if len(rule.labels) == 1 else "firing"
    ax.set(ylabel=f"chance of {literal(fired)}", ylim=(0, 1.02))
    legend(ax)
    return ax


def _curves(
    ax: Axes, x: ArrayLike, chances: np.ndarray, names: list[str], rules: list[str]
) -> None:
    order = np.argsort(x)
    for name, columns in zip(names, chances, strict=True):
        for rule, curve in zip(rules, columns.T, strict=True):
            label = name if len(rules) == 1 else f"{name}, {rule}"
            ax.plot(np.asarray(x)[order], curve[order], label=literal(label))


def sample_sizes(result: Sequential, *, ax: Axes | None = None) -> Axes:
    """The share of simulated sequential studies that end at each look, by how they end.

    Args:
        result: From `sequential`, for one design.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> rule = bj.BayesFactorRule(null=0.5, threshold=6)
    >>> result = bj.sequential(bj.Binomial, rule, truth=1, looks=[5, 10, 20], draws=1000, seed=0)
    >>> ax = bj.plot.sample_sizes(result)
    """
    if np.ndim(result.draws):
        raise ValueError(f"result must be of one design, but has shape {np.shape(result.draws)}")
    ax, looks = prepared(ax), result.looks
    endings = {
        "for the alternative": (result.stopped_for_alternative / result.draws, "C3"),
        "for the null": (result.stopped_for_null / result.draws, "C0"),
        "undecided": ((looks == looks[-1]) * result.undecided, "0.65"),
    }
    width = 0.85 * (np.diff(looks).min() if len(looks) > 1 else looks[0])
    below = np.zeros(len(looks))
    for name, (shares, colour) in endings.items():
        ax.bar(looks, shares, width, below, color=colour, label=f"{name}: {shares.sum():.1%}")
        below = below + shares
    ax.axvline(result.mean_n, **GUIDE, label=f"mean n = {result.mean_n:.1f}")
    ax.set(xlabel="n at which the study ends", ylabel="share of studies")
    ax.set_ylim(0, 1.08 * below.max())
    legend(ax)
    return ax


def running_evidence(result: RunningEvidence, *, ax: Axes | None = None) -> Axes:
    """The evidence as the observations came in, with the bounds and their first crossing.

    Args:
        result: From `running_evidence`.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> rule = bj.BayesFactorRule(null=0.5, threshold=10)
    >>> ax = bj.plot.running_evidence(bj.running_evidence(bj.Binomial, rule, [1] * 12))
    """
    ax, name = prepared(ax), result.score_name
    # A Bayes factor is easier to read than its logarithm, as long as it fits on an axis.
    in_ratios = name == BayesFactorRule.score_name and not (np.abs(result.score) > 200).any()
    shown: Callable[[Real], Real] = np.exp if in_ratios else np.asarray
    ax.plot(result.looks, shown(result.score), marker="." if len(result.looks) <= 60 else "")
    for side, bound in (("alternative", result.upper), ("null", result.lower)):
        if math.isfinite(bound):
            mark_level(ax, float(shown(bound)), f"stop for the {side}")
    if (first := result.first_crossing) is not None:
        height = shown(result.score[result.looks == first])
        ax.plot(first, height, "o", color="C3")
        ax.set_title(f"First crossing at n = {first:,}", fontsize="medium", color="C3")
    if in_ratios:
        plain_log_scale(ax, "y")
    ax.margins(y=0.1)
    ax.set(xlabel="n so far", ylabel="BF10" if in_ratios else literal(name))
    return ax
