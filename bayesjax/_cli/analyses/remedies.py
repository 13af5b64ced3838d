"""Where the data contradict a model, the commands that test them under one that fits."""

import csv
import io
import itertools
import math
import shlex
from collections.abc import Sequence

import numpy as np

from ..._analysis.checks.base import CHECK_LEVEL
from ..._analysis.checks.declared import run_checks
from ..._engine.checks import enforce
from ..._hypotheses import Interval
from ..._models.protocol import Model
from ..._models.raw.columns import suffixes
from ..._models.raw.reduction import from_statistics
from ..._models.reporting import Remedy
from ..._tables.choices import flag, kebab
from ..._tables.row_errors import without_failed_rows
from ..arguments.inputs import Input
from ..arguments.inputs.given import Options
from ..arguments.inputs.options import offered_for_files
from ..arguments.parsing import parse_hypothesis
from ..arguments.subcommands import public_model
from .records import ResultRecord, failed_checks, failed_in_strata

_HYPOTHESES = ("null", "alternative", "prior", "prior_odds01", "bound")
_OPPOSITES = {"greater": "less", "less": "greater", "lower": "upper", "upper": "lower"}
_MOST_PAIRS = 6


def add_remedies(given: Input, found: list[ResultRecord], asked: Options) -> None:
    """`asked` has the options of the test that the user gave, beside those of the data."""
    each = given.unpooled
    failing = failed_in_strata if given.strata else failed_checks
    waiting = {at: record for at, record in enumerate(found) if failing(record)}
    for groups in _parts(each) if waiting else ():
        left = dict(waiting)
        for remedy in each.data.remedies:
            model = _model(remedy)
            parts = list(itertools.combinations(groups, model.raw_data.groups or len(groups)))
            if not left or (len(parts) > 1 and (given.strata or not each.reading)):
                continue
            levels = None if given.strata else list(left)
            suited = np.all([_suits(remedy, each, part, levels) for part in parts], 0)
            steps = [_step(remedy, each, part, asked) for part in parts]
            for at in list(itertools.compress(left, suited)):
                left.pop(at).setdefault("remedies", []).extend(steps)
    if given.strata and failed_checks(found[0]) and each.reading:
        options = asked | each.options | {"strata": None, "by": each.by}
        step = _as_step(type(each.data), "each stratum by itself", options)
        found[0].setdefault("remedies", []).append(step)


def _model(remedy: Remedy) -> type[Model]:
    model = public_model(kebab(remedy.model))
    assert model is not None
    return model


def _parts(given: Input) -> Sequence[tuple[int, ...]]:
    """Every pair of the groups or, if those are too many, each with the next."""
    groups = tuple(range(len(given.groups)))
    if len(groups) == 1:
        return [groups]
    pairs = list(itertools.islice(itertools.combinations(groups, 2), _MOST_PAIRS + 1))
    return pairs if len(pairs) <= _MOST_PAIRS else list(itertools.pairwise(groups))[:_MOST_PAIRS]


def _suits(
    remedy: Remedy, given: Input, groups: Sequence[int], levels: list[int] | None
) -> np.ndarray:
    """Whether the model takes these groups and passes its own checks.

    There is an answer for each of the rising `levels`; or, for None, one for all levels pooled.
    """
    model, pooled = _model(remedy), levels is None
    if given.reading is None:
        return np.ones(len(levels or [None]), bool)
    samples = [given.reading.rows[at] for at in groups]
    if levels is not None:
        samples = [each.data_sets(np.isin(np.arange(each.count), levels)) for each in samples]
    with np.errstate(all="ignore"):
        statistics = [model.raw_data.summary(each, {}) for each in samples]

    def build(rows: np.ndarray) -> None:
        own = [{k: x[rows] if np.ndim(x) else x for k, x in each.items()} for each in statistics]
        data = from_statistics(model, own, {})
        enforce(() if pooled else data.reference_requirements())

    count = samples[0].count
    present = np.flatnonzero(np.all([each.size >= model.raw_data.least for each in samples], 0))
    suited = np.isin(np.arange(count), without_failed_rows(build, present, lambda *_: "").rows)
    for name in set(remedy.ignores) & set(samples[0].columns):
        lowest = np.min([each.smallest(each[name]) for each in samples], 0)
        suited &= lowest == np.max([each.largest(each[name]) for each in samples], 0)
    for check in run_checks(model, samples, statistics):
        if check.holds_with_no_effect:
            continue
        p_values = vars(check)["p_value"].reshape(count, -1)
        suited &= ~(p_values < CHECK_LEVEL / (count if pooled else 1)).any(-1)
    skipped = [level in given.skipped for level in given.levels or [""]]
    return np.all(suited | skipped, keepdims=True) if pooled else suited


def _step(remedy: Remedy, given: Input, groups: Sequence[int], asked: Options) -> dict[str, str]:
    model, whole = _model(remedy), len(groups) == len(given.groups)
    if not (whole and given.data.has("parameter") and given.data.raw_data.groups):
        asked = {name: x for name, x in asked.items() if name not in _HYPOTHESES}
    elif not remedy.same_scale:
        asked = {k: x for k, x in asked.items() if k not in _HYPOTHESES or x in _OPPOSITES}
    elif remedy.reciprocal:
        asked = {k: _reciprocal(k, x) if k in _HYPOTHESES else x for k, x in asked.items()}
    known = {"files", "strata", *offered_for_files(model)}
    options = {name: x for name, x in given.options.items() if name in known}
    if given.reading is None or "files" not in options:
        options = {name: x for name, x in options.items() if name in model.raw_data.settings}
        for suffix, at in zip(suffixes(len(groups)), groups, strict=True):
            columns = given.reading.rows[at].columns if given.reading else given.statistics[at]
            options |= {k + suffix: _listed([f"{x:.15g}" for x in xs]) for k, xs in columns.items()}
    if not whole or "groups" in given.options:
        options["groups"] = _listed([given.labels[at] for at in groups])
    return _as_step(model, remedy.assumes, options | dict(remedy.settings) | asked)


def _as_step(model: type[Model], assumes: str, options: Options) -> dict[str, str]:
    words = ["bayesjax", "test", kebab(model.__name__), *map(str, options.get("files", ()))]
    for name, value in options.items():
        if name != "files" and value is not None:
            text = f"{value:.15g}" if isinstance(value, float) else str(value)
            words += [flag(name)] if value is True else [flag(name), text]
    return {"model": words[2], "allows": assumes, "command": shlex.join(words)}


def _listed(names: list[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()


def _reciprocal(name: str, value: str | float) -> str | float | None:
    """An option about a parameter, as one about its inverse. A prior does not carry over."""
    if name == "prior" or not isinstance(value, str) or value.lower() == "two-sided":
        return value if name == "prior_odds01" else None
    if value.lower() in _OPPOSITES:
        return _OPPOSITES[value.lower()]
    hypothesis = parse_hypothesis(flag(name), value)
    ends = (hypothesis.high, hypothesis.low) if isinstance(hypothesis, Interval) else (hypothesis,)
    return ":".join(f"{1 / end if end > 0 else math.inf:.10g}" for end in ends)
