"""What comes out of the engine, to be stored and published in this order, and what it needs back after a restart."""

from dataclasses import dataclass

from dgawatch.commands import Command
from dgawatch.payloads import Event, Forecast, LabResult, Reply
from dgawatch.readings import Flag, Reading
from dgawatch.window import Day


@dataclass(frozen=True, slots=True)
class Kept:
    """A raw reading and its flag. If its transformer, source and time are already stored, the first stays."""

    reading: Reading
    flag: Flag
    stamp: int | None = None  # the monitor's own stamp, where an impossible one gave way to the arrival time


@dataclass(frozen=True, slots=True)
class Reflagged:
    """A later reading settled the flag of this stored monitor reading."""

    transformer: str
    time: int
    flag: Flag


@dataclass(frozen=True, slots=True)
class Backfill:
    """An imported day, to be stored unless that day already is. A bare Day replaces the stored one."""

    day: Day


@dataclass(frozen=True, slots=True)
class Audit:
    """A command, carried out or refused."""

    time: int
    command: Command
    reply: Reply


@dataclass(frozen=True, slots=True)
class Moved:
    """Everything stored under one name now belongs to another; the old name's retained topics go.

    An archived history is no longer watched, and the old name starts afresh.
    """

    old: str
    new: str
    archived: bool = False


@dataclass(frozen=True, slots=True)
class Retired:
    """The history stays; the status, forecast and retained topics go."""

    transformer: str


@dataclass(frozen=True, slots=True)
class Retain:
    """Put an alarm's latest event on its retained topic again, as after a rename. It is no new event."""

    event: Event


@dataclass(frozen=True, slots=True)
class Refused:
    """An entry that the engine would not or could not take, for the reject table and the log."""

    transformer: str
    reason: str
    entry: object
    error: Exception | None = None


Output = Kept | Reflagged | Day | Backfill | Event | Forecast | LabResult | Audit | Moved | Retired | Retain | Refused


@dataclass(frozen=True, slots=True)
class History:
    """What a transformer's window is rebuilt from, oldest first.

    `days` are the stored days no more than WINDOW_DAYS - 1 before the newest. `recent` are the monitor readings,
    with their present flags, from the start of the UTC day before that of the newest one.
    """

    days: list[Day]
    recent: list[Kept]


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Opaque state to commit together with the outputs so far and the journal position."""

    site: bytes
    transformers: dict[str, bytes]  # from the engine, only those that changed; to the engine, all
