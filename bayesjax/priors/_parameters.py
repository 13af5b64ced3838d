"""A prior's adjustable parameters, by name."""

from collections.abc import Iterable
from typing import Any

from .._numerics.records import Real
from ._base import Prior
from ._conversion import is_numpyro
from ._custom import Density, Unverified


def parameters_of(prior: Any) -> dict[str, Real]:
    """A prior's adjustable parameters by name. Those of a `Density` are "params[0]" and so on."""
    if isinstance(prior, Density) or (isinstance(prior, Unverified) and not is_numpyro(prior)):
        return {f"params[{index}]": value for index, value in enumerate(prior.params)}
    known = type(prior).quantities() if isinstance(prior, Prior) else ()
    return {name: getattr(prior, name) for name in known}


def check_parameter_names(argument: str, names: Iterable[str], prior: Any) -> None:
    known = parameters_of(prior)
    for name in names:
        if name not in known:
            raise ValueError(
                f"{argument} must name a parameter of the prior"
                f" ({', '.join(known) or 'which has none to adjust'}), but names {name!r}"
            )


def with_parameters(prior: Any, changes: dict[str, Real]) -> Any:
    """The prior with some of its `parameters_of` changed, unchecked."""
    if not changes:
        return prior
    if isinstance(prior, Density | Unverified):
        return prior.replace(params=tuple({**parameters_of(prior), **changes}.values()))
    return prior.replace(**changes)
