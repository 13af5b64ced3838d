"""Prepare docstrings for the API page: show records' fields, and set doctests as code."""

import dataclasses
import inspect
import re

import griffe

import bayesjax as bj
from bayesjax._engine.records import Record
from bayesjax._inference.results import Result


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if not obj.is_alias and obj.docstring:
            doctest = r"(?m)^>>> .*(\n.+)*"
            obj.docstring.value = re.sub(doctest, "```pycon\n\\g<0>\n```", obj.docstring.value)

    def on_package(self, *, pkg, **_):
        # Records become dataclasses as they are defined, which the source alone does not show.
        for module, page in ((bj, pkg), (bj.priors, pkg["priors"])):
            for name in module.__all__:
                record = getattr(module, name)
                if isinstance(record, type) and issubclass(record, Record):
                    describe(record, page[name].final_target)


def describe(record, page):
    """Results list what they hold. The others get their constructor and its arguments."""
    fields = dataclasses.fields(record)
    if issubclass(record, Result):
        properties = inspect.getmembers(record, lambda member: isinstance(member, property))
        names = [field.name for field in fields] + [name for name, _ in properties]
        public = [f"`{name}`" for name in names if not name.startswith("_")]
        page.docstring.value += f"\n\nFields and properties: {', '.join(public)}."
        return
    parameters = map(as_parameter, inspect.signature(record.__init__).parameters.values())
    page["__init__"] = griffe.Function("__init__", parameters=griffe.Parameters(*parameters))
    meanings = [f"    {x.name}: {x.metadata['meaning']}" for x in fields if "meaning" in x.metadata]
    if meanings and "Args:" not in page.docstring.value:
        page.docstring.value += "\n\nArgs:\n" + "\n".join(meanings)


def as_parameter(parameter):
    return griffe.Parameter(
        parameter.name,
        annotation=getattr(parameter.annotation, "__name__", str(parameter.annotation)),
        kind=griffe.ParameterKind[parameter.kind.name.lower()],
        default=None if parameter.default is parameter.empty else repr(parameter.default),
    )
