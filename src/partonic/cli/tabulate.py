"""The command `tabulate`."""

from typer import Typer

app = Typer()
