"""A model's fields that are assumptions, not data: a life test's design, and a nuisance prior."""

import dataclasses

import numpy as np

from ..._models.combined.pool import Pool
from ..._models.protocol import Model

DESIGNS = {False: "fixed failures", True: "fixed time"}
_MIXED = "differs by level"
DESIGN_MEANINGS = {
    DESIGNS[False]: "each group ran to the end or stopped at a failure",
    DESIGNS[True]: "failures are judged as Poisson counts, except by Bayes factors",
    _MIXED: "fixed failures or fixed time",
}


def has_field(model: type[Model] | Model, name: str) -> bool:
    return any(field.name == name for field in dataclasses.fields(model))


def assumptions_in_words(data: Model) -> dict[str, str]:
    """Under their names in JSON."""
    words, data = {}, data.studies if isinstance(data, Pool) else data
    if has_field(data, "nuisance_prior"):
        prior = data.nuisance_prior  # type: ignore[attr-defined]
        words["nuisance_prior"] = str(prior or data.nuisance.default or "flat")
    if has_field(data, "fixed_time"):
        flags = np.asarray(data.fixed_time)  # type: ignore[attr-defined]
        words["design"] = DESIGNS[bool(flags.any())] if flags.any() == flags.all() else _MIXED
    return words
