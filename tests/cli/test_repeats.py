"""No command drops a value of an option that is given twice."""

import pytest
from typer import Option, Typer
from typer.main import get_command
from typer.testing import CliRunner

from partonic.cli.main import app
from partonic.cli.repeats import StrictGroup


def options_below(command, path=()):
    for parameter in command.params:
        if parameter.param_type_name == "option":
            yield path, parameter
    for name, inner in getattr(command, "commands", {}).items():
        yield from options_below(inner, (*path, name))


def test_every_option_of_every_command_collects_its_values_or_refuses_a_second(capsys):
    root, refused = get_command(app), set()
    for path, option in options_below(root):
        if option.multiple or (option.is_flag and not option.secondary_opts):
            continue
        first, last = option.opts[0], [*option.opts, *option.secondary_opts][-1]
        values = [] if option.is_flag else ["1"] * option.nargs
        with pytest.raises(SystemExit, match="2"):
            root.main([*path, first, *values, last, *values], "partonic")
        assert f"{last} is given 2 times" in capsys.readouterr().err
        refused.add(" ".join([*path, last]))
    assert refused > {"grid -c", "predict -m", "learn events --seed", "plot map --linear-z"}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--name a --tag x --tag y --loud --loud", 0),
        ("--name --name --tag x", 0),  # the second is the first's value
        ("--name=a --name=b --tag x", 2),
        ("--name a --tag x --name b", 2),
    ],
)
def test_a_new_command_needs_nothing_of_its_own(arguments, status):
    outer, inner = Typer(cls=StrictGroup), Typer()
    outer.add_typer(inner, name="inner")

    @inner.command()
    def new(name: str = "", tag: list[str] | None = None, loud: bool = Option(False, "--loud")):
        print(name, *tag)

    assert CliRunner().invoke(outer, ["inner", "new", *arguments.split()]).exit_code == status
