"""A report as HTML that needs no other file and runs no script."""

import base64
import functools
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from .._version import __version__
from .blocks import Block, spelt_out
from .figures import Panel, figure

if TYPE_CHECKING:
    import jinja2


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )


def _named(blocks: Iterable[Block]) -> list[tuple[str, Block]]:
    return [(type(each).__name__, each) for each in blocks if each]


def as_fragment(blocks: Iterable[Block]) -> str:
    """For a notebook, whose own styles it leaves alone."""
    return spelt_out(_templates().get_template("fragment.html").render(blocks=_named(blocks)))


def as_page(
    title: str, blocks: Sequence[Block], panels: Sequence[Panel], origin: Iterable[Block]
) -> str:
    """The pictures follow the first block, and `origin` closes the page."""
    page = _templates().get_template("page.html")
    parts = {"first": _named(blocks[:1]), "rest": _named(blocks[1:]), "origin": _named(origin)}
    pictures = list(map(_picture, panels))
    return spelt_out(page.render(title=title, pictures=pictures, version=__version__, **parts))


def _picture(panel: Panel) -> dict[str, str]:
    drawn, image = figure([panel]), io.BytesIO()
    drawn.savefig(image, format="svg", metadata={"Date": None})
    ax = drawn.axes[0]
    described = " against ".join(filter(None, (ax.get_ylabel(), ax.get_xlabel())))
    return {"svg": base64.b64encode(image.getvalue()).decode(), "described": described}
