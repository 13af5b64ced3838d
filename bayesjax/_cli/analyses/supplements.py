"""What `bayesjax test` adds to the verbs, for the models that declare it."""

import inspect
import itertools
from collections.abc import Callable

import numpy as np

from ..._analysis.heterogeneity import heterogeneity
from ..._analysis.lifetimes import summary
from ..._engine.batches import map_rows
from ..._inference.results import Result
from ..._models.protocol import Model
from ..arguments.inputs import Input
from ..arguments.question import Question
from ..arguments.subcommands import option
from .records import ResultRecord, add_outcome, transposed
from .verbs import Settings, run_verb

#: It enters its findings in the records of the levels that were tested.
Supplement = Callable[[Input, Question, Settings, list[ResultRecord]], Result | None]

_MOST_GROUPS_IN_PAIRS = 30


def supplement_options(model: type[Model]) -> list[inspect.Parameter]:
    options, panel = [], {"rich_help_panel": "Further results"}
    if model.life_law:
        text = "Also give each group's reliability: its chance of surviving to this age."
        options.append(option("age", float | None, text, metavar="AGE", **panel))
    if "subsets" in model.analyses:
        text = "Also compare all subsets of the predictors, with this prior over the subsets."
        options.append(
            option("subsets", bool, "Also compare all subsets of the predictors.", False, **panel)
        )
        text = "For --subsets: uniform, or beta-binomial to allow for the number of predictors."
        options.append(option("model_prior", str | None, text, metavar="NAME", **panel))
    if "matrix" in model.analyses:
        text = "Test every pair of the file's columns of numbers, or of those in --value."
        options.append(option("matrix", bool, text, False, **panel))
    return options


def supplements(given: Input, settings: Settings) -> dict[str, Supplement]:
    data = given.data
    offered: dict[str, tuple[object, Supplement]] = {
        "life": (data.life_law, _add_lives),
        "mean_difference": (data.has("mean_difference"), _add_difference),
        "pairs": (data.has("pairs"), _add_pairs),
        "heterogeneity": (
            "heterogeneity" in data.analyses and len(given.groups) > 1,
            _add_heterogeneity,
        ),
        "subsets": (settings.subsets, _add_subsets),
    }
    return {name: add for name, (applies, add) in offered.items() if applies}


def _add_lives(given: Input, _: Question, settings: Settings, tested: list[ResultRecord]) -> None:
    age, level, law = settings.age, settings.level, str(given.data.life_law)
    if given.reading:
        stopped = given.stated_fields.get("fixed_time")
        found = summary.of_groups(given.reading.as_modelled, law, age, level, stopped)
    else:
        stopped = np.reshape(vars(given.data)["fixed_time"], (-1, 1))
        events, time = given.summaries.values()
        found = summary.of_totals(events, time, stopped, age, level)
    kept = [name not in given.skipped for name in given.levels or [""]]
    lives = transposed({name: x[kept] for name, x in found.to_arrays().items()})
    for group, life in zip((g for each in tested for g in each["groups"]), lives, strict=True):
        group["life"] = life


def _add_difference(
    given: Input, question: Question, settings: Settings, tested: list[ResultRecord]
) -> Result | None:
    # A t statistic by itself has no units, which is not worth a remark.
    outcome = run_verb("mean_difference", given, question, settings)._replace(reasons={})
    return add_outcome("mean_difference", outcome, tested)


def _add_pairs(given: Input, _: Question, settings: Settings, tested: list[ResultRecord]) -> None:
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
    question = Question.parse(type(pairs), None, None, None, "prior")
    odds = given.data.pair_prior_odds01() if given.data.has("pair_prior_odds01") else None
    settings = Settings(odds, settings.threshold, settings.level, None)
    names = list(itertools.combinations(given.labels, 2))
    found: list[ResultRecord] = [
        {"first": first, "second": second, "unavailable": {}}
        for first, second in names * len(tested)
    ]
    size = "mean_difference" if pairs.has("mean_difference") else "estimate"
    unnamed = Input(pairs, ["the first", "the second"])
    for verb in ("bayes_factor", size, "p_value"):
        add_outcome(verb, run_verb(verb, unnamed, question, settings), found)
    words = question.in_words(pairs, unnamed.meaning())
    for at, each in enumerate(tested):
        each["pairs"] = found[at * len(names) : (at + 1) * len(names)]
        each["pair_question"] = words | {"classical_test": pairs.classical_test}


def _add_heterogeneity(
    given: Input, question: Question, _: Settings, tested: list[ResultRecord]
) -> Result:
    found = heterogeneity(given.data, question.prior_for(given.data))  # type: ignore[arg-type]
    tested[0]["heterogeneity"] = found.to_dict()
    return found


def _add_subsets(
    given: Input, question: Question, settings: Settings, tested: list[ResultRecord]
) -> Result:
    from ..._analysis.subsets import compare_subsets

    if given.reading is None or given.levels:
        raise ValueError("--subsets needs a file of observations, and cannot go with --by")
    columns = vars(given.reading)["variables"]
    y, x = (columns[each.name] for each in sorted(given.data.variables, key=lambda x: x.several))
    found = compare_subsets(x, y, question.prior, settings.subsets)  # type: ignore[arg-type]
    best = [
        each | {"predictors": list(each["predictors"])} for each in found.best().to_dict("records")
    ]
    tested[0]["subsets"] = {
        "best": best,
        "inclusion": transposed(found.to_arrays()),
        "priors": found.priors,
    }
    return found
