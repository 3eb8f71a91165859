"""The command `compare`."""

from typer import Typer

app = Typer()
