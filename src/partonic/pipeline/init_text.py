"""Puts a file's own words into the drafted TOML, whatever characters they hold."""

from textwrap import wrap

WIDTH = 100


def quoted(text: str) -> str:
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(escaped)}"'


def comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return "".join(f"# {line}\n" for line in wrap(printable, WIDTH - 2, break_on_hyphens=False))
