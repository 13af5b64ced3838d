"""Pictures of the evidence in one data set."""

from collections.abc import Sequence

import numpy as np

from .._analysis.grids import around, nulls_around, spanning, value_in_use, varied, width_name
from .._domains import is_positive
from .._hypotheses import Alternative, Hypothesis, Interval, Side, ends_of
from .._inference import estimates
from .._inference.bayes_factors.bayes_factor import bayes_factor, prior_in_use
from .._inference.criterion import losses
from .._inference.criterion.brc import Criterion, brc
from .._inference.posteriors import posterior as posteriors
from .._models.lifetimes.exponential_ratio import ExponentialRatio
from .._models.protocol import Model, as_model
from .._numerics.types import ArrayLike
from ..priors._base import PriorLike
from ..priors._conversion import as_prior
from ..priors._mixture import atoms_of
from ._axes import GROUPS, GUIDE, Axes, legend, literal, mark_level, plain_log_scale, prepared

_POINTS = 241


def intrinsic_loss(n: Sequence[float] = (1, 2, 5, 10, 20), *, ax: Axes | None = None) -> Axes:
    """The exponential ratio's loss against η₀/η, with `n` failures in each group.

    This is Figure 1 of Kang, Kim and Lee (2006).

    Args:
        n: The numbers of failures, one for each curve.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.intrinsic_loss([2, 10])
    """
    sizes, ratios = np.reshape(n, (-1, 1)), np.geomspace(0.1, 10, _POINTS)
    data = ExponentialRatio(events1=sizes, time1=1, events2=sizes, time2=1)
    curves: np.ndarray = losses.intrinsic_loss(data, 1, ratios)
    ax = prepared(ax)
    for size, loss in zip(sizes[:, 0], curves, strict=True):
        ax.plot(ratios, loss, label=f"n = {size:g}")
    plain_log_scale(ax, "x")
    ax.set(xlabel="η₀ / η", ylabel="intrinsic loss (nats)", ylim=(0, None))
    legend(ax, loc="upper center")
    return ax


def criterion(
    data: Model,
    null: Hypothesis | None = None,
    *,
    threshold: float = 5,
    nulls: ArrayLike | None = None,
    groups: Sequence[str] = GROUPS,
    ax: Axes | None = None,
) -> Axes:
    """d against the null, with the thresholds and the range that is not rejected.

    Args:
        data: A model holding one data set.
        null: A number or an `Interval` to mark.
        threshold: A null is rejected if d exceeds this.
        nulls: The values to draw, in place of the automatic grid.
        groups: The groups' names, for the labels.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> data = bj.ExponentialRatio(events1=11, time1=659.7, events2=11, time2=788.7)
    >>> ax = bj.plot.criterion(data, null=1)
    """
    kept = estimates.compatible(_one_data_set(data), threshold)
    if nulls is None:
        nulls = nulls_around(data, null, threshold, _POINTS)
    nulls = np.asarray(nulls, float)
    results = brc(data, nulls)
    ax = prepared(ax)
    ax.plot(nulls, np.where(results.ruled_out, np.nan, results.statistic), label="d")
    if not kept.empty:
        ends = np.clip([kept.lower, kept.upper], nulls.min(), nulls.max())
        ax.axvspan(*ends, color="C0", alpha=0.1, linewidth=0, label="not rejected")
    for level in sorted({2.5, 5, float(threshold)}):
        mark_level(ax, level, f"d = {level:g}")
    if isinstance(null, Interval):
        _mark_null(ax, null, nulls)
    elif null is not None:
        _mark_verdict(ax, null, brc(data, null))
    _parameter_axis(ax, data, groups, nulls, "null value of ")
    ax.set(ylabel="d, the evidence against the null", ylim=(0, None))
    legend(ax, loc="upper center")
    return ax


def prior_and_posterior(
    data: Model,
    null: Hypothesis | None = None,
    prior: PriorLike | None = None,
    *,
    groups: Sequence[str] = GROUPS,
    ax: Axes | None = None,
) -> Axes:
    """The prior of the Bayes factor and its posterior. A positive parameter is drawn in logs.

    At a point null, the prior's height over the posterior's is the two-sided BF10.

    Args:
        data: A model holding one data set.
        null: As in `bayes_factor`.
        prior: As in `bayes_factor`.
        groups: The groups' names, for the labels.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> data = bj.NormalMean(mean=2, n=1, sigma=1)
    >>> ax = bj.plot.prior_and_posterior(data, null=0, prior=bj.priors.Normal(0, 1))
    """
    null = as_model(data).parameter.no_effect if null is None else null
    if null is None and prior is None:
        raise ValueError(
            "null or prior must be given, since the default prior is centred on the null"
        )
    ax = _posterior(ax, _one_data_set(data), prior_in_use(data, null, prior), null, groups)
    legend(ax, loc="upper right")
    return ax


def estimate(
    data: Model,
    level: float = 0.95,
    prior: PriorLike | None = None,
    side: Side | None = None,
    *,
    null: Hypothesis | None = None,
    groups: Sequence[str] = GROUPS,
    ax: Axes | None = None,
) -> Axes:
    """An estimate and its region, on the posterior that they come from.

    Args:
        data: A model holding one data set.
        level: As in `bayesjax.estimate`.
        prior: As in `bayesjax.estimate`.
        side: As in `bayesjax.estimate`.
        null: A number or an `Interval` to mark.
        groups: The groups' names, for the labels.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.estimate(bj.NormalMean(mean=2, n=1, sigma=1), prior=bj.priors.Normal(0, 1))
    """
    found = estimates.estimate(_one_data_set(data), level, prior, side)
    if prior is None and not data.has_reference_prior():
        prior = prior_in_use(data, None)
    ax = _posterior(ax, data, prior, null, groups)
    ends, height = np.clip([found.lower, found.upper], *ax.get_xlim()), 0.04 * ax.get_ylim()[1]
    label = f"{found.value:.3g}, with its {100 * level:g}% region"
    ax.plot(ends, [height, height], "k", linewidth=2)
    ax.plot(found.value, height, "ko", label=label)
    legend(ax, loc="upper right")
    return ax


def _one_data_set(data: Model) -> Model:
    if as_model(data).shape:
        raise ValueError(f"data must hold one data set for a plot, but has shape {data.shape}")
    return data


def _posterior(
    ax: Axes | None,
    data: Model,
    prior: PriorLike | None,
    null: Hypothesis | None,
    groups: Sequence[str],
) -> Axes:
    """With its prior or, for None, the reference posterior alone."""
    bounds = data.parameter.domain.bounds
    if prior is None:
        after = posteriors.reference_posterior(data)
    else:
        after = posteriors.posterior(data, prior)
    reach = [*after.quantile([0.0005, 0.9995]), *ends_of(null)]
    values = spanning(reach, bounds, 2 * _POINTS, margin=0.25)
    jacobian = values if is_positive(bounds) else 1
    ax = prepared(ax)
    if prior is not None:
        before = posteriors.posterior(None, prior).density(values) * jacobian
        ax.plot(values, before, "C1--", label=f"prior {literal(as_prior(prior))}")
    heights = after.density(values) * jacobian
    ax.plot(values, heights, "C0", label="reference posterior" if prior is None else "posterior")
    ax.fill_between(values, heights, color="C0", alpha=0.1, linewidth=0)
    _mark_atoms(ax, after, values)
    if null is not None:
        _mark_null(ax, null, values)
    _parameter_axis(ax, data, groups, values)
    scale = f" of log {data.parameter.symbol}" if is_positive(bounds) else ""
    ax.set(ylabel=f"density{scale}", ylim=(0, 1.45 * heights.max()))
    return ax


def _mark_atoms(ax: Axes, posterior: posteriors.Posterior, values: np.ndarray) -> None:
    """A mixture's single values have no density, so each is a line labelled with its chance."""
    for atom in atoms_of(posterior.prior) if posterior.prior else ():
        if values[0] <= atom <= values[-1]:
            below, upto = posterior.cdf([np.nextafter(atom - 1e-300, -np.inf), atom])
            ax.axvline(atom, color="C0", label=f"posterior chance {upto - below:.3g} at {atom:.4g}")


def prior_sensitivity(
    data: Model,
    null: Hypothesis | None,
    alternative: Alternative | None = None,
    prior: PriorLike | None = None,
    *,
    parameter: str | None = None,
    values: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """BF10 against one parameter of the prior. The value in use is marked.

    Args:
        data: A model holding one data set.
        null: As in `bayes_factor`.
        alternative: As in `bayes_factor`.
        prior: As in `bayes_factor`.
        parameter: Its name. By default the scale or, for a beta or beta prime prior, the
            "concentration" a + b.
        values: By default, from a tenth to ten times the one in use.
        ax: The Axes to draw on. By default, those of a new figure.

    Returns:
        The Axes.

    >>> import bayesjax as bj
    >>> ax = bj.plot.prior_sensitivity(bj.NormalMean(mean=2, n=1, sigma=1), null=0)
    """
    prior = prior_in_use(_one_data_set(data), null, prior)
    parameter = parameter or width_name(prior)
    if parameter is None:
        raise ValueError(f"parameter must say what to vary, since {prior} has no scale")
    used = value_in_use(prior, parameter)
    values = around(used, 61) if values is None else np.asarray(values, float)
    priors = varied(prior, parameter, np.append(values, used))
    decades = bayes_factor(data, null, alternative, priors).log_bf10 / np.log(10)
    ax = prepared(ax)
    ax.plot(values, decades[:-1])
    ax.plot(used, decades[-1], "o", color="C3", label=f"in use: {literal(prior)}")
    if values.min() > 0:
        plain_log_scale(ax, "x")
    _bayes_factor_axis(ax, decades)
    ax.set(xlabel=f"{parameter} of the prior")
    legend(ax)
    return ax


def _bayes_factor_axis(ax: Axes, decades: np.ndarray) -> None:
    """The axis holds log₁₀ BF10, which cannot overflow, and is labelled with BF10."""
    from matplotlib.ticker import MaxNLocator

    finite = decades[np.isfinite(decades)]
    low, high = finite.min(initial=-0.5) - 0.1, finite.max(initial=0.5) + 0.1
    ax.set(ylim=(low, high), ylabel="BF10, the evidence for the alternative")
    ax.axhline(0, **GUIDE)
    if not finite.size:
        ax.text(0.5, 0.7, "The data rule out one hypothesis.", ha="center", transform=ax.transAxes)
    if high - low > 4 or max(-low, high) > 3:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        ax.yaxis.set_major_formatter(lambda power, _: f"$10^{{{power:g}}}$")
        return
    steps = (3, 10, 30, 100, 300, 1000)
    ticks = {np.log10(x): f"{x}" for x in (1, *steps)} | {-np.log10(x): f"1/{x}" for x in steps}
    shown = sorted(tick for tick in ticks if low <= tick <= high)
    ax.set_yticks(shown, [ticks[tick] for tick in shown])
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)


def _mark_null(ax: Axes, null: Hypothesis, values: np.ndarray) -> None:
    if isinstance(null, Interval):
        ends = np.clip(ends_of(null), values.min(), values.max())
        ax.axvspan(*ends, color="C3", alpha=0.12, linewidth=0, label="null")
    else:
        ax.axvline(float(null), label=f"null {null:g}", **GUIDE)


def _mark_verdict(ax: Axes, null: float, result: Criterion) -> None:
    if result.ruled_out:
        ax.axvline(null, color="C3", label=f"null {null:g}: the data are impossible")
    else:
        d = float(result.statistic)
        ax.plot(null, d, "o", color="C3", label=f"null {null:g}: d = {d:.3g}")


def _parameter_axis(
    ax: Axes, data: Model, groups: Sequence[str], values: np.ndarray, prefix: str = ""
) -> None:
    meaning = literal(data.parameter.describe(*groups))
    ax.set(xlabel=f"{prefix}{data.parameter.symbol} = {meaning}", xlim=(values.min(), values.max()))
    if is_positive(data.parameter.domain.bounds):
        plain_log_scale(ax, "x")
