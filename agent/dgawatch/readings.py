"""The vocabulary that every part shares: gases, readings, flags, names and times."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from math import isfinite, nan
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator

from dgawatch.errors import InputError

Gas = Literal["h2", "ch4", "c2h2", "c2h4", "c2h6", "co", "co2"]
GASES: tuple[Gas, ...] = get_args(Gas)
GAS_NAMES = ("hydrogen", "methane", "acetylene", "ethylene", "ethane", "carbon monoxide", "carbon dioxide")
H2, CH4, C2H2, C2H4, C2H6, CO, CO2 = range(7)
FAULT_GASES = (H2, CH4, C2H2, C2H4, C2H6)
EXTRAS = ("o2", "n2", "moisture")

Ppm = tuple[float, ...]
"""One value for each of GASES. A gas that was not measured is NaN, never zero."""
NO_PPM: Ppm = (nan,) * len(GASES)
NO_EXTRAS = (nan,) * len(EXTRAS)

Cause = Literal["PD", "D1", "D2", "T1", "T2", "T3", "paper", "co2"]
CAUSES: tuple[Cause, ...] = get_args(Cause)
State = Literal["normal", "care", "fault", "danger"]
STATES: tuple[State, ...] = get_args(State)
NORMAL, CARE, FAULT, DANGER = range(4)
Source = Literal["monitor", "lab"]

MINUTE, HOUR, DAY = 60, 3600, 86_400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MAX_NAME_LENGTH = 64
MOST_PPM = 1_000_000


class Flag(StrEnum):
    """What screening made of a reading. The raw values are kept whatever it says."""

    OK = "ok"
    LATE = "late"
    PARTIAL = "partial"  # an invalid marker or impossible value in some gases; the others are used
    SATURATED = "saturated"  # at the top of the monitor's range: the truth is at least this
    PENDING = "pending"  # a jump that the next reading will confirm or refute
    SPIKE = "spike"
    REPEAT = "repeat"
    ZERO = "zero"
    AIR = "air"
    INVALID = "invalid"


USABLE = frozenset({Flag.OK, Flag.LATE, Flag.PARTIAL, Flag.SATURATED})


@dataclass(frozen=True, slots=True)
class Reading:
    """One measurement of one oil tank. Times are whole seconds since 1970, UTC."""

    transformer: str
    time: int
    ppm: Ppm
    extras: tuple[float, ...] = NO_EXTRAS
    source: Source = "monitor"
    arrived: int | None = None  # the box's clock; None for a reading from a file
    stamped: bool = True  # False when the monitor sent no time, so that `time` is the arrival


@dataclass(frozen=True, slots=True)
class Part:
    """Some gases of a reading that arrives as several messages. The engine puts them together."""

    reading: Reading
    expected: tuple[Gas, ...] = GASES
    within_s: int = 5 * MINUTE


def check_name(name: str) -> str:
    """A site's or transformer's name, if it can stand as one level of an MQTT topic."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name must have 1 to {MAX_NAME_LENGTH} characters, not {len(name)}")
    if not name.isprintable() or name != name.strip() or any(mark in name for mark in "/+#"):
        raise InputError(f"the name {name!r} must not hold / + #, control characters or spaces at its ends")
    return name


Name = Annotated[str, AfterValidator(check_name)]


def moment(time: int) -> datetime:
    return EPOCH + timedelta(seconds=time)


def iso(time: int) -> str:
    return moment(time).isoformat().replace("+00:00", "Z")


def known(ppm: Ppm, otherwise: Ppm) -> Ppm:
    """Each value, or the other one where it is missing."""
    return tuple([x if x == x else other for x, other in zip(ppm, otherwise)])


def by_gas(ppm: Ppm, digits: int = 2) -> dict[Gas, float]:
    """The measured gases by name, for a payload."""
    return {gas: round(value, digits) for gas, value in zip(GASES, ppm) if isfinite(value)}
