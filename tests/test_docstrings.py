"""The public names' docstrings, which docs/api.md shows, agree with their signatures."""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest

import partonic

partonic.LearnSettings.model_rebuild()  # pydantic gives it a signature only once it is built

# Empty brackets mark a class that users get as a result, and never construct.
ENTRIES = re.findall(
    r"^\.\. auto\w+:: (\w+)(\(\))?(?:\n +:members: (.+))?",
    (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8"),
    re.MULTILINE,
)
MEMBERS = [(name, member) for name, _, members in ENTRIES for member in re.findall(r"\w+", members)]
CALLABLES = [
    *(name for name, is_result, _ in ENTRIES if not is_result),
    *(
        f"{name}.{own}"
        for name, own in MEMBERS
        if callable(getattr(getattr(partonic, name), own, 0))
    ),
]


def section(item, title):
    """The headings of a NumPy-style section. Each must have an indented text below it."""
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.cleandoc(item.__doc__), re.M | re.S)
    return re.findall(r"^(\S.*)\n    \S", found[1], re.MULTILINE) if found else []


def test_the_reference_lists_every_public_name_once():
    assert sorted(name for name, *_ in ENTRIES) == sorted(partonic.__all__)


@pytest.mark.parametrize("name", CALLABLES)
def test_a_callable_documents_exactly_its_parameters_and_its_result(name):
    item = attrgetter(name)(partonic)
    signature = inspect.signature(item)
    documented = [own for heading in section(item, "Parameters") for own in heading.split(", ")]
    assert sorted(documented) == sorted(signature.parameters.keys() - {"self"})
    has_result = not inspect.isclass(item) and signature.return_annotation is not None
    assert len(section(item, "Returns") + section(item, "Yields")) == has_result
