"""`dgawatch password`."""

import json
import sys
from typing import Annotated

import typer

from dgawatch.errors import InputError

app = typer.Typer()
MIN_LENGTH = 8


@app.command()
def password(name: Annotated[str, typer.Argument(help="The operator, as actions will record it.")]) -> None:
    """Ask for a console password, or read it from a pipe, and print the line for the site file's console.users."""
    from dgawatch.console.logins import hash_password

    if sys.stdin.isatty():
        secret = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        secret = sys.stdin.readline().rstrip("\r\n")
    if len(secret) < MIN_LENGTH:
        raise InputError(f"a password needs at least {MIN_LENGTH} characters")
    print(f'{json.dumps(name, ensure_ascii=False)} = "{hash_password(secret)}"')
