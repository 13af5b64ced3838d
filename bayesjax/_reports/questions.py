"""How reports put the hypotheses, the priors and what was read."""

from collections.abc import Mapping

import numpy as np

from .._analysis.findings.assumptions import DESIGN_MEANINGS
from .._analysis.findings.inputs import Input
from .._analysis.findings.questions import Question, show_hypothesis
from .._design.design_priors import is_prior
from .._design.plans import Truth
from .._domains import EFFECTS
from .._engine.arguments import as_real
from .._engine.batches import batch_shape
from .._inference.posteriors.posterior import posterior
from .._models.protocol import Model
from .._numerics.types import Real
from .._wording import kebab, listed, option_name, rounded
from ..priors._base import PriorError, PriorLike
from ..priors._conversion import as_prior
from .blocks import Fields


def question_fields(question: Question, data: Model, meaning: str) -> Fields:
    """`meaning` is that of the parameter."""
    words = question.in_words(data, meaning)
    if question.uses_prior or (question.prior is not None and not question.method):
        default = ", the default" * (question.prior is None)
        words["prior"] += default + _middle_half(question, question.prior_for_estimate(data))
    if "nuisance_prior" in words:
        words["nuisance_prior"] += f", for {question.model.nuisance.meaning}"
    if "design" in words:
        words["design"] += f": {DESIGN_MEANINGS[words['design']]}"
    return [(heading.capitalize().replace("_", " "), text) for heading, text in words.items()]


def _middle_half(question: Question, prior: PriorLike | None) -> str:
    if prior is None or batch_shape(as_prior(prior)):
        return ""
    try:
        low, high = posterior(None, prior).quantile(np.array([0.25, 0.75]))
    except PriorError:  # An improper prior has no quartiles.
        return ""
    ends = [rounded(end, high - low) for end in (low, high)]
    if low == high:
        return f". At least half its weight is at {ends[0]}"
    whole = question.point_null and question.alternative is None
    cut = "" if whole or not question.is_test else ", before it is cut to fit each hypothesis"
    return f". Half its weight is between {ends[0]} and {ends[1]}{cut}"


def asked_of(question: Question, given: Input) -> Fields:
    asked = dict(question_fields(question, given.data, given.meaning()))
    if "Null" in asked and question.model.has("parameter"):
        in_sds = f" (in standard deviations; {option_name('mu')} compares in the data's own units)"
        asked["Null"] += in_sds * (question.model.parameter.domain == EFFECTS)
    if given.unpooled.design_is_assumed:
        asked["Design"] += f". This is assumed: give {option_name('fixed_time')} if it was not so."
    return list(asked.items())


def what_was_read(given: Input) -> Fields:
    each = given.unpooled
    notes = [("Note", note) for note in each.notes]
    if not each.reading or "files" not in each.options:
        return notes
    used = (f"{role} {listed(names)}" for role, names in each.reading.columns.items())
    return [("Columns", "; ".join(used)), *notes]


def preamble(question: Question, given: Input) -> Fields:
    return what_was_read(given) + asked_of(question, given)


def planned_words(question: Question, fields: Mapping[str, object]) -> dict[str, str]:
    """For a study with no data yet. `fields` are those of the model that are known."""
    name = kebab(question.model.__name__)
    return {"model": name} | question.in_words(*_before_data(question.model, fields))


def planned_fields(question: Question, fields: Mapping[str, object]) -> Fields:
    return question_fields(question, *_before_data(question.model, fields))


def _before_data(model: type[Model], fields: Mapping[str, object]) -> tuple[Model, str]:
    """A default prior depends on no more of the data than a setting, such as sigma."""
    return model.unchecked(**fields), model.parameter.describe()


def numeric_settings(settings: Mapping[str, Real]) -> dict[str, Real]:
    """Reports give a nuisance prior with the other priors, so it is left out here."""
    return {name: value for name, value in settings.items() if not is_prior(value)}


def truth_as_json(truth: Truth) -> float | str:
    return str(truth) if is_prior(truth) else float(as_real("truth", truth))


def show_truth(model: type[Model], truth: Truth) -> str:
    symbol, value = model.parameter.symbol, truth_as_json(truth)
    return f"{symbol} ~ {value}" if isinstance(value, str) else show_hypothesis(symbol, value)
