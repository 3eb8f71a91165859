"""The progress bar that all long work shows."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


def progress_bar(*, shown: bool) -> Progress:
    """On standard error, since standard output belongs to the results."""
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        disable=not shown,
    )
