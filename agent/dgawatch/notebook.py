"""Replay as one call."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

from dgawatch.engine.outputs import Refused
from dgawatch.errors import InputError
from dgawatch.payloads import Event, Forecast, Status
from dgawatch.replaying import Replay, sharing
from dgawatch.settings import Settings
from dgawatch.settings.loading import load_settings
from dgawatch.tables.reader import read_readings


@dataclass(frozen=True)
class Replayed:
    events: list[Event]
    forecasts: list[Forecast]  # empty unless they were asked for
    statuses: dict[str, Status]  # after the last reading
    notes: list[str]  # what was left out, and why


def replay(
    *files: str | PathLike[str],
    settings: Settings | str | PathLike[str] | None = None,
    forecasts: bool = False,
    refit: bool = True,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
) -> Replayed:
    """What the agent would have said over these exports. Bad input raises InputError, a ValueError."""
    if not files:
        raise InputError("no file was given to replay")
    if not isinstance(settings, Settings):
        settings = load_settings(Path(settings) if settings else None)
    table = read_readings([Path(file) for file in files], settings.timezone, date_order)
    run, result = Replay(sharing(settings, table.monitors), refit, forecasts), Replayed([], [], {}, list(table.notes))
    for output in run.run(table.readings):
        if isinstance(output, Event):
            result.events.append(output)
        elif isinstance(output, Forecast):
            result.forecasts.append(output)
        elif isinstance(output, Refused):
            result.notes.append(f"{output.transformer}: {output.reason}")
    result.statuses.update({name: run.engine.status(name) for name in run.engine.transformers()})
    return result
