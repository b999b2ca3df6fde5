"""Options and output that the commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer
from pydantic_core import to_json

T = TypeVar("T")

Config = Annotated[Path | None, typer.Option("--config", "-c", envvar="DGAWATCH_CONFIG", help="The site file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option("--date-order", help="For dates such as 01/02/2024 that fit both."),
]


def emit(value: object) -> None:
    """Print a model or a dictionary as one line of strict JSON."""
    print(to_json(value, inf_nan_mode="null").decode())


def tell(notes: Iterable[str]) -> None:
    """Print remarks on how files were read, apart from the command's own output."""
    for note in notes:
        print(note, file=sys.stderr)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """The same items, with a progress bar on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    # Rich would otherwise move what is printed meanwhile to stderr, even when stdout is a file.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=description)
