"""Refuses an option that is given twice, of which the parser would keep only the last value."""

from collections import Counter
from typing import Any

from typer.core import TyperGroup


class StrictGroup(TyperGroup):
    """As the outermost group, it checks every command below it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)


def _refuse_repeats(context: Any, args: list[str]) -> None:
    command = context.command
    _, rest, given = command.make_parser(context).parse_args(list(args))
    for option, count in Counter(given).items():
        # A plain flag means the same twice, but one such as --log-x/--linear-x may not.
        if count > 1 and not option.multiple and (not option.is_flag or option.secondary_opts):
            names = " / ".join([*option.opts, *option.secondary_opts])
            context.fail(f"{names} is given {count} times, and takes one value here. Give it once")
    if (
        rest
        and isinstance(command, TyperGroup)
        and (inner := command.get_command(context, rest[0]))
    ):
        _refuse_repeats(
            inner.context_class(inner, context, rest[0], **inner.context_settings), rest[1:]
        )
