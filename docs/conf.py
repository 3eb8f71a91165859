"""The manual as a site. The groups and pages of contents.md are its menu."""

import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from partonic import LearnSettings

CONTENTS = Path(__file__).with_name("contents.md")

project = html_title = "partonic"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 4  # named as in a repository's own view, so that links work in both
smartquotes = False  # they would turn -- into a dash

default_role = "py:obj"  # a name in backticks is code, and links to its entry if it has one
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the aliases expand to long unions, and the docstrings say it in words
napoleon_attr_annotations = napoleon_use_param = napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"
LearnSettings.model_rebuild()  # pydantic gives it a signature only once it is built


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    if page != "index":
        return
    for section in CONTENTS.read_text("utf-8").split("\n## ")[1:]:
        group = section.partition("\n")[0]
        rows = re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", section, re.M)
        entries = "\n".join(f"{title} <{name}>" for title, name in rows)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {group}\n\n{entries}\n```\n"


def shorten_defaults(*arguments: Any) -> tuple[str, str] | None:
    """A default such as `Runner()` would be printed with all of its own defaults."""
    *_, signature, result = arguments
    return (re.sub(r"(=[A-Z]\w+)\(.*?\)", r"\1()", signature), result) if signature else None


def set_dashes(app: Sphinx, document: nodes.document) -> None:
    """Sphinx puts -- after a parameter's name, and counts on smartquotes to make it a dash."""
    for field in document.findall(nodes.field_body):
        for text in list(field.findall(nodes.Text)):
            text.parent.replace(text, nodes.Text(text.replace(" -- ", " – ")))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-signature", shorten_defaults)
    app.connect("doctree-read", set_dashes)
