"""The command line. Each module adds its commands; heavy imports wait inside them, to keep the agent small."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from dgawatch import __version__
from dgawatch.errors import InputError

MODULES = "demo init check run status operate replay diagnose report store backtest train rebuild password".split()  # noqa: SIM905


def _version(asked: bool) -> None:
    if asked:
        print(f"dgawatch {__version__}")
        raise typer.Exit


def _options(version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False) -> None:
    """Watch the gases dissolved in power transformers' oil."""


def application() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in MODULES:
        app.add_typer(import_module(f"{__name__}.{name}").app)
    return app


def main() -> None:
    # Our matrices are small: a pool of BLAS threads only spins, and slows every command many times over.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    try:
        application()()
    except (InputError, OSError, UnicodeEncodeError) as error:  # also a full disk, or an argument that is not text
        print(f"dgawatch: {error}", file=sys.stderr)
        sys.exit(2)
