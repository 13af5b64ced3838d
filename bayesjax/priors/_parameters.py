"""A prior's adjustable parameters, by name."""

from collections.abc import Iterable
from typing import Any

from .._engine.checks import FINITE, NON_NEGATIVE, Bounds
from .._numerics.types import Real
from ._base import Prior
from ._conversion import as_prior
from ._density import Density
from ._mixture import Mixture
from ._numpyro import is_numpyro
from ._unverified import CustomPrior


def parameters_of(prior: object) -> dict[str, Real]:
    """A prior's adjustable parameters by name. Those of a `Density` are "params[0]" and so on."""
    prior = prior.original if isinstance(prior, Prior) else prior
    if isinstance(prior, Mixture):
        weights = {f"weights[{at}]": weight for at, weight in enumerate(prior.weights)}
        return weights | {
            f"components[{at}].{name}": value
            for at, component in enumerate(_components(prior))
            for name, value in parameters_of(component).items()
        }
    if isinstance(prior, Density) or (isinstance(prior, CustomPrior) and not is_numpyro(prior)):
        return {f"params[{index}]": value for index, value in enumerate(prior.params)}
    known = type(prior).quantities() if isinstance(prior, Prior) else ()
    return {name: getattr(prior, name) for name in known}


def _components(mixture: Mixture) -> list[Prior]:
    return [each if isinstance(each, Prior) else as_prior(each) for each in mixture.components]


def bounds_of(prior: Prior, name: str) -> Bounds:
    """The range of one of the `parameters_of` a prior."""
    prior = prior.original
    if not isinstance(prior, Mixture):
        return type(prior).quantities().get(name, FINITE)
    if name.startswith("weights"):
        return NON_NEGATIVE
    at, _, rest = name.removeprefix("components[").partition("].")
    return bounds_of(_components(prior)[int(at)], rest)


def check_parameter_names(argument: str, names: Iterable[str], prior: object) -> None:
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
    if isinstance(prior, Prior) and prior.original is not prior:
        return prior.with_original(with_parameters(prior.original, changes))
    if isinstance(prior, Mixture):
        weights = [changes.get(f"weights[{at}]", old) for at, old in enumerate(prior.weights)]
        components = []
        for at, component in enumerate(_components(prior)):
            prefix = f"components[{at}]."
            own = {k.removeprefix(prefix): v for k, v in changes.items() if k.startswith(prefix)}
            components.append(with_parameters(component, own))
        return prior.replace(components=tuple(components), weights=tuple(weights))
    if isinstance(prior, Density | CustomPrior):
        prior = prior.replace(params=tuple({**parameters_of(prior), **changes}.values()))
        return prior.searched() if isinstance(prior, CustomPrior) else prior
    return prior.replace(**changes)
