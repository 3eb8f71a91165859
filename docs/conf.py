"""The manual as a site. The README's table of pages is its table of contents."""

import re
from pathlib import Path

from sphinx.application import Sphinx

README = Path(__file__).parents[1] / "README.md"

project = html_title = "partonic"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 4  # named as in a repository's own view, so that links work in both
smartquotes = False  # they would turn -- into a dash


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "index":
        rows = re.findall(r"^\| \[(.+?)\]\(docs/(.+?)\.md\)", README.read_text("utf-8"), re.M)
        entries = "\n".join(f"{title} <{name}>" for title, name in rows)
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{entries}\n```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
