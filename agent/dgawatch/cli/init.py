"""`dgawatch init` and `dgawatch schema`."""

import json
import os
import re
import shlex
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from dgawatch.cli.common import Config
from dgawatch.errors import InputError, explain
from dgawatch.settings import Settings

app = typer.Typer()


@app.command()
def init(
    path: Annotated[Path | None, typer.Argument(help="Where to write it. Default: site.toml.")] = None,
    site: Annotated[str, typer.Option(help="The site's name in topics and alarms.")] = "north",
    timezone: Annotated[str, typer.Option(help="For stamps without a zone, such as Europe/London.")] = "UTC",
    data_dir: Annotated[str, typer.Option(help="Where the history is kept.")] = "data",
    password_file: Annotated[str | None, typer.Option(help="Log in to the broker as dgawatch with this.")] = None,
    monitor: Annotated[bool, typer.Option("--monitor", help="Write a Modbus register profile instead.")] = False,
    config: Config = None,
) -> None:
    """Write a commented site file. An existing file is left alone."""
    if monitor:
        _write_new(path := path or Path("monitor.toml"), _example("monitor"))
        print(f"Wrote {path}. Fill it in from the monitor's manual.")
        return
    values = {"site": _quoted(site), "timezone": _quoted(timezone), "data_dir": _quoted(data_dir)}
    if password_file:
        values |= {"username": _quoted("dgawatch"), "password": f"{{ file = {_quoted(password_file)} }}"}

    def filled(line: re.Match[str]) -> str:
        return f"{line[1]} = {values[line[1]]}"

    text = re.sub(rf'(?m)^#?({"|".join(values)}) = ("[^"]*"|\{{[^}}]*\}})', filled, _example("site"))
    try:
        Settings.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise InputError(explain(error)) from None
    _write_new(path := path or config or Path("site.toml"), text)
    print(f"Wrote {path}. List the transformers in it, then run: dgawatch check -c {shlex.quote(str(path))}")


@app.command()
def schema(
    name: Annotated[str, typer.Argument(help="site, reading, event, forecast, status, agent, command or reply.")],
    config: Config = None,
) -> None:
    """Print the JSON Schema of the site file or of a payload."""
    from dgawatch.schemas import json_schema

    print(json.dumps(json_schema(name), indent=1, ensure_ascii=False))


def _example(name: str) -> str:
    return (files("dgawatch_config") / f"{name}.example.toml").read_text(encoding="utf-8")


def _quoted(text: str) -> str:
    # TOML's basic strings have JSON's escapes, and also want DEL escaped.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not for all to read, since a site file may come to hold passwords.
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o640)) as file:
            file.write(text)
    except FileExistsError as error:
        raise InputError(f"{error.filename} exists and was left as it is") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
