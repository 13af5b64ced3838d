"""What an analysis adds to the verbs, for the models that declare it."""

import itertools
from collections.abc import Callable

import numpy as np

from ..._engine.batches import map_rows
from ..._inference.results import Result
from ..._wording import option_name
from ..heterogeneity import heterogeneity
from ..lifetimes import summary
from .inputs import Input
from .questions import Question, Settings
from .records import Findings, ResultRecord, add_outcome, transposed
from .verbs import run_verb, verbs_for

#: It enters what it finds in the records of the levels that were tested.
Supplement = Callable[[Findings, list[ResultRecord]], Result | None]

_MOST_GROUPS_IN_PAIRS = 30


def supplements(findings: Findings) -> dict[str, Supplement]:
    given, settings, data = findings.given, findings.settings, findings.given.data
    several = len(given.groups) > 1
    offered: dict[str, tuple[object, Supplement]] = {
        "life": (data.life_law and (settings.age or not findings.screening), _add_lives),
        "pairs": (data.has("pairs"), _add_pairs),
        "heterogeneity": ("heterogeneity" in data.analyses and several, _add_heterogeneity),
        "subsets": (settings.subsets, _add_subsets),
    }
    return {name: add for name, (applies, add) in offered.items() if applies}


def _add_lives(findings: Findings, tested: list[ResultRecord]) -> None:
    given, age, level = findings.given, findings.settings.age, findings.settings.level
    if given.rows:
        law, stopped = str(given.data.life_law), given.stated_fields.get("fixed_time")
        found = summary.of_groups(given.samples, law, age, level, stopped, given.checks)
    elif given.statistics and "time" in given.statistics[0]:
        events: np.ndarray = np.stack([each["events"] for each in given.statistics], -1)
        time: np.ndarray = np.stack([each["time"] for each in given.statistics], -1)
        stopped = np.zeros(len(events))
        stopped[given.tested] = vars(given.data)["fixed_time"]
        found = summary.of_totals(events, time, stopped[:, None], age, level)
    else:
        return
    lives = transposed({name: x[given.tested] for name, x in found.to_arrays().items()})
    for group, life in zip((g for each in tested for g in each["groups"]), lives, strict=True):
        group["life"] = life


def _add_pairs(findings: Findings, tested: list[ResultRecord]) -> None:
    given = findings.given
    try:
        if len(given.groups) > _MOST_GROUPS_IN_PAIRS:
            raise ValueError(f"there are more than {_MOST_GROUPS_IN_PAIRS} groups")
        pairs = given.data.pairs()
    except ValueError as error:
        for each in tested:
            each["unavailable"]["pairs"] = str(error)
        return
    shape = pairs.shape
    pairs = map_rows(lambda x, inner: np.broadcast_to(x, shape + inner).reshape(-1, *inner), pairs)
    odds = given.data.pair_prior_odds01() if given.data.has("pair_prior_odds01") else None
    question, unnamed = Question.of(type(pairs)), Input(pairs, ["the first", "the second"])
    verbs = verbs_for(pairs, question, Settings(odds, level=findings.settings.level))
    names = list(itertools.combinations(given.labels, 2))
    found: list[ResultRecord] = [
        {"first": first, "second": second, "unavailable": {}}
        for first, second in names * len(tested)
    ]
    size = "mean_difference" if pairs.has("mean_difference") else "estimate"
    for name in ("bayes_factor", size, "p_value"):
        add_outcome(name, run_verb(verbs[name], unnamed), found)
    words = question.in_words(pairs, unnamed.meaning())
    for at, each in enumerate(tested):
        each["pairs"] = found[at * len(names) : (at + 1) * len(names)]
        each["pair_question"] = words | {"classical_test": pairs.classical_test}


def _add_heterogeneity(findings: Findings, tested: list[ResultRecord]) -> Result:
    data = findings.given.data
    found = heterogeneity(data, findings.question.prior_for(data))  # type: ignore[arg-type]
    for each, values in zip(tested, transposed(found.to_arrays()), strict=True):
        each["heterogeneity"] = values
    return found


def _add_subsets(findings: Findings, tested: list[ResultRecord]) -> Result:
    from ..subsets import compare_subsets

    given = findings.given
    if given.levels or not given.variables or "subsets" not in given.data.analyses:
        raise ValueError(
            f"{option_name('subsets')} needs a regression's table of observations, and cannot go"
            f" with {option_name('by')}"
        )
    y, x = (given.variables[v.name] for v in sorted(given.data.variables, key=lambda v: v.several))
    found = compare_subsets(x, y, findings.question.prior, findings.settings.subsets)  # type: ignore[arg-type]
    best = [
        each | {"predictors": list(each["predictors"])} for each in found.best().to_dict("records")
    ]
    tested[0]["subsets"] = {
        "best": best,
        "inclusion": transposed(found.to_arrays()),
        "priors": found.priors,
    }
    return found
