"""Imports go one way, in the order of the table in docs/development.md."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/partonic"


def file_of(module):
    path = PACKAGE.joinpath(*module.split(".")[1:])
    candidates = path / "__init__.py", path.with_suffix(".py")
    return next((item.relative_to(PACKAGE) for item in candidates if item.is_file()), None)


def imports_of(file):
    """Each of our files that it imports from, also inside functions, with the name taken."""
    for node in ast.walk(ast.parse((PACKAGE / file).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            for alias in node.names:
                module = getattr(node, "module", alias.name)
                if module.partition(".")[0] == "partonic":
                    yield file_of(f"{module}.{alias.name}") or file_of(module), alias.name


def test_imports_follow_the_table():
    page = (ROOT / "docs/development.md").read_text(encoding="utf-8")
    first_column = " ".join(
        re.findall(r"^\| (`.*?) \|", page.partition("\n## Where")[0], re.MULTILINE)
    )
    order = re.findall(r"`([\w.]+)/?`", first_column)
    files = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py")]
    assert sorted(order) == sorted({file.parts[0] for file in files})

    graph = {file: set() for file in files}
    for file in files:
        for other, name in imports_of(file):
            assert order.index(file.parts[0]) <= order.index(other.parts[0]), f"{file} → {other}"
            assert not re.match("_[^_]", name), f"{file} imports {name} from {other}"
            graph[file].add(other)
    TopologicalSorter(graph).prepare()  # raises on a cycle within a folder


def test_no_two_classes_share_a_name():
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []
