"""Drafts the table `[variations]` from the groups of weights that a file declares."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import indent
from typing import Any

from partonic.pipeline.init_text import WIDTH, comment, quoted
from partonic.read.formats.declared import DeclaredGroup, StoredWeight

OPEN_RULE = "?"
"""It is refused, so that no rule is used that nobody chose."""


def variation_of(group: DeclaredGroup) -> dict[str, Any]:
    """Its entry under `[variations]`."""
    confidence = {"confidence": group.confidence} if group.confidence else {}
    return {"weights": list(_weights(group)), "combine": group.combine or OPEN_RULE} | confidence


def _weights(group: DeclaredGroup) -> Iterator[str]:
    """Whole weights go by their names, and neighbours in a list are taken together."""
    if not (group.centre or group.are_ratios):
        yield from (member.column for member in group.members)
        return
    divisor = f" / {_operand([group.centre])}" if group.centre else ""

    def run(item: tuple[int, StoredWeight]) -> tuple[str, int]:
        """What neighbours in a list share."""
        place, (column, position) = item
        return column, place if position is None else position - place

    for _, items in groupby(enumerate(group.members), run):
        yield f"weight * {_operand([member for _, member in items])}{divisor}"


def _operand(neighbours: Sequence[StoredWeight]) -> str:
    column, first = neighbours[0]
    if first is None:
        return f"`{column}`"
    stop = f":{first + len(neighbours)}" if neighbours[1:] else ""
    return f"{column}[{first}{stop}]"


def draft_variations(groups: Sequence[DeclaredGroup], todo: list[str]) -> str:
    """A group in doubt is written as a comment, and its doubt is added to `todo`."""
    text = ""
    for group in groups:
        entry = variation_of(group)
        table = f"[variations.{group.name}]\ncombine = {quoted(entry['combine'])}\n"
        if group.confidence:
            table += f"confidence = {group.confidence:g}\n"
        table += _listed("weights", entry["weights"])
        meaning = f"{group.meaning}."
        if group.centre:
            meaning += " The divisor is the unvaried member, which differs from the central weight."
        if group.doubt:
            todo.append(f"The variation {group.name} is commented out. {group.doubt}")
        text += f"\n{comment(meaning)}{indent(table, '# ') if group.doubt else table}"
    return text


def _listed(key: str, texts: Sequence[str]) -> str:
    items = list(map(quoted, texts))
    short = f"{key} = [{', '.join(items)}]" if items[1:] else f"{key} = {items[0]}"
    if len(short) <= WIDTH - 2:
        return f"{short}\n"
    lines = [""]
    for item in items:
        if lines[-1] and len(f"#  {lines[-1]} {item},") > WIDTH:
            lines.append("")
        lines[-1] += f" {item},"
    return f"{key} = [\n" + "".join(f" {line}\n" for line in lines) + "]\n"
