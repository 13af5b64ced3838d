"""A MkDocs hook that follows the API page's tables with the docstring of each name in them."""

import re

_OPTIONS = {
    "Posterior": "{members: [density, log_density, cdf, quantile], show_if_no_docstring: true}",
    "Analysis": "{inherited_members: true}",
    "StudyDesign": "{inherited_members: true}",
    "Model": "{inherited_members: true}",
    "modelling": '{filters: ["!^_", "!^Model$"]}',
    "plot": "{members: true}",
}


def listed_names(page):
    """The names in the first column of its tables."""
    return re.findall(r"`([\w.]+)`", "".join(re.findall(r"(?m)^\|[^|]*", page)))


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "api.md":
        return markdown
    entries = [
        f"::: bayesjax.{name}\n    options: {_OPTIONS.get(name, '{}')}"
        for name in listed_names(markdown)
        if "." not in name  # a module's entry holds its members
    ]
    return "\n\n".join([markdown, "## Docstrings", *entries])
