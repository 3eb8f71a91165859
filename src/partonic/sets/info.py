"""The keys of an LHAPDF6 info file or header.

They are a flat table in YAML, but published sets bend its rules, so no YAML library reads them.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

# Numbers need no space between them, and CT14qed_proton has some without.
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_KEY = r"[ \t]*\w+[ \t]*:"
_ENTRY = re.compile(
    rf"""^[ \t]*(?P<key>\w+)[ \t]*:\s*?
    (?: "(?P<double>(?:[^"\\]|\\[\s\S])*)"(?=[ \t]*(?:\#|$))
      | '(?P<single>(?:[^']|'')*)'(?=[ \t]*(?:\#|$))
      | \[(?P<flow>[^\]]*)\]
      | (?P<block>(?:\n[ \t]*-[ \t].*)+)
      | (?<=[ \t:])(?P<plain>\S.*(?:\n(?!{_KEY})[ \t]+\S.*)*)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_COMMENT = re.compile(r"#.*")


def read_keys(text: str) -> dict[str, Any]:
    """Each value is a number, a text, or a list of those."""
    keys: dict[str, Any] = {}
    for entry in _ENTRY.finditer(text):
        kind = str(entry.lastgroup)
        value = entry[kind]
        if kind == "single":
            keys[entry["key"]] = _scalar(value.replace("''", "'"))
        elif kind == "double":
            with suppress(ValueError):
                value = json.loads(f'"{value}"')
            keys[entry["key"]] = _scalar(value)
        elif kind == "plain":
            keys[entry["key"]] = _scalar(_COMMENT.sub("", value))
        else:
            items = re.split(r",|\n[ \t]*-[ \t]", _COMMENT.sub("", value))
            keys[entry["key"]] = [_scalar(item) for item in items if item.strip()]
    return keys


def keys_text(keys: Mapping[str, Any]) -> str:
    """One line for each key, which is how LHAPDF reads them."""
    return "".join(f"{key}: {_value_text(value)}\n" for key, value in keys.items())


def _value_text(value: Any) -> str:
    """Quoted only if need be, since simple readers keep the quotes."""
    if isinstance(value, str) and re.fullmatch(r"\w(?:[^\n#:]|:(?=\w))*", value):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda item: item.tolist())


def _scalar(text: str) -> int | float | str:
    text = " ".join(text.split())
    if not NUMBER.fullmatch(text):
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)
