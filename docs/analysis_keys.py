"""Writes analysis-keys.md from the classes that validate an analysis file."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from partonic import Analysis
from partonic.analysis.table import Table

PAGE = Path(__file__).with_name("analysis-keys.md")
OPENING = """\
<!-- Written by analysis_keys.py. Edit the docstrings in src/partonic/analysis, and run it. -->

# Analysis keys

Every key of an [analysis file](analysis.md). The defaults are those without `extends`.
"""
TYPES = {"string": "string", "integer": "integer", "number": "number", "boolean": "true or false"}
BOUNDS = {"exclusiveMinimum": ">", "gt": ">", "minimum": "≥", "ge": "≥", "maximum": "≤", "le": "≤"}


def page() -> str:
    return "\n".join([OPENING, *sections(Analysis, ())])


def sections(table: type[Table], path: tuple[str, ...]) -> Iterator[str]:
    """The table's own section, then those of the tables inside it."""
    schemas, meanings = table.model_json_schema()["properties"], docstrings(table)
    if path:
        kind = schemas.get("kind", {}).get("const")
        yield f"## `[{'.'.join(path)}]`" + (f", of kind `{kind}`\n" if kind else "\n")
        if table.__doc__:
            yield " ".join(table.__doc__.split()) + "\n"
    yield "| Key | Value | Default | Meaning |\n|---|---|---|---|"
    for key, field in table.model_fields.items():
        cells = [f"`{key}`", value(schemas[key]), default(field), meanings[key]]
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
    yield ""
    for key, field in table.model_fields.items():
        name = ("NAME",) if get_origin(field.annotation) is dict else ()
        for inner in tables_in(field.annotation):
            yield from sections(inner, (*path, key, *name))


def docstrings(table: type[Table]) -> dict[str, str]:
    """The text under each field. Pydantic could collect it, but then at every start."""
    return {
        field.target.id: " ".join(below.value.value.split())
        for base in table.__mro__
        if issubclass(base, Table)
        for field, below in pairwise(ast.parse(inspect.getsource(base)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def tables_in(annotation: Any) -> list[type[Table]]:
    if isinstance(annotation, type) and issubclass(annotation, Table):
        return [annotation]
    return [table for argument in get_args(annotation) for table in tables_in(argument)]


def value(schema: dict[str, Any]) -> str:
    """What a JSON schema accepts, in words."""
    if "anyOf" in schema:
        return " or ".join(value(item) for item in schema["anyOf"] if item.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(map(as_toml, schema.get("enum", [schema.get("const")])))
    if "prefixItems" in schema:
        return f"pair of {plural(schema['prefixItems'][0])}"
    if "items" in schema:
        return f"list of {plural(schema['items'])}"
    if schema.get("type") not in TYPES:
        return "table"
    bounds = [f"{sign} {schema[name]:g}" for name, sign in BOUNDS.items() if name in schema]
    return ", ".join([TYPES[schema["type"]], *bounds])


def plural(schema: dict[str, Any]) -> str:
    return value(schema) + ("" if "enum" in schema else "s")


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    is_empty = field.default in (None, "", (), {}) or isinstance(field.default, Table)
    return "" if is_empty else as_toml(field.default)


def as_toml(item: Any) -> str:
    return f"`{json.dumps(item).replace('Infinity', 'inf')}`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
