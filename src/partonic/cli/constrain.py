"""The command `constrain`."""

from typer import Typer

app = Typer()
