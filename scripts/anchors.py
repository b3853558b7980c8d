"""A Sphinx extension: a link may name a heading as JupyterLab does, which follows no other form.

JupyterLab keeps a heading's capitals and punctuation, and MyST drops them.
"""

import re

from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.application import Sphinx

ANCHOR = re.compile(r"(\]\([\w./-]*#)([^)\s]+)")


def respell(app: Sphinx, page: str, source: list[str]) -> None:
    if page.startswith("notebooks/"):
        source[0] = ANCHOR.sub(lambda link: link[1] + default_slugify(link[2]), source[0])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", respell)
    return {"parallel_read_safe": True}
