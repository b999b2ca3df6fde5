"""What goes into the engine. The same entries in the same order always give the same outputs."""

from dataclasses import dataclass

from dgawatch.commands import Command
from dgawatch.readings import Part, Reading


@dataclass(frozen=True, slots=True)
class Tick:
    """The box's time. It drives silence, overdue confirmation and expiry, and no gas decision."""

    time: int
    elapsed_s: float  # since the last tick by a monotonic clock, so that a stepped clock silences no monitor
    listening: bool = True  # False while the broker is away or its backlog is still coming in


@dataclass(frozen=True, slots=True)
class Order:
    command: Command
    arrived: int
    retained: bool = False


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A message or poll for this transformer that gave no reading."""

    transformer: str
    arrived: int
    reason: str
    configured: bool = False  # the site file names it, so it is watched even if it has never given a reading


@dataclass(frozen=True, slots=True)
class Import:
    """One transformer's past readings, oldest first. They fill the window and announce nothing."""

    transformer: str
    readings: tuple[Reading, ...]
    arrived: int


Entry = Reading | Part | Tick | Order | Unreadable | Import
