"""The manual as a site. The groups and pages of contents.md are its menu."""

import re
from pathlib import Path

from sphinx.application import Sphinx

CONTENTS = Path(__file__).with_name("contents.md")

project = html_title = "partonic"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 4  # named as in a repository's own view, so that links work in both
smartquotes = False  # they would turn -- into a dash


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    if page != "index":
        return
    for section in CONTENTS.read_text("utf-8").split("\n## ")[1:]:
        group = section.partition("\n")[0]
        rows = re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", section, re.M)
        entries = "\n".join(f"{title} <{name}>" for title, name in rows)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {group}\n\n{entries}\n```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
