"""What a device's number, quality flag, unit and stamp mean."""

import re
from datetime import datetime
from math import isinf, nan
from reprlib import repr as brief
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from dgawatch.gases import fold
from dgawatch.plugins import LAST_STAMP
from dgawatch.readings import EXTRAS, GASES, Gas
from dgawatch.tables.numbers import meanings

Channel = Literal[Gas, "o2", "n2", "moisture"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)
assert CHANNELS == GASES + EXTRAS

_GOOD = re.compile(r"good.*|ok|valid|true|192|216|00[01]{11,14}")  # OPC DA codes; IEC 61850 bit strings
_BAD = re.compile(r"(bad|invalid|uncertain|questionable|err|fail|stale).*|false|(01|1[01])[01]{11,14}")
_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[-/.]\d\d?[-/.]")
_PPM_PER_UNIT = {"": 1.0, "ppm": 1.0, "ppmv": 1.0, "ul/l": 1.0, "μl/l": 1.0, "mg/kg": 1.0, "ppb": 1e-3, "%": 1e4}


def number(value: object) -> float:
    """A concentration, or NaN if the device says that it has none."""
    if value is None:
        return nan
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        try:
            parsed = float(value)
        except OverflowError:
            pass
        except ValueError:
            possible = set(meanings(str(value)).values()) if len(str(value)) < 64 else set()
            if len(possible) == 1:
                return possible.pop()
            if possible:
                raise ValueError(f"{value!r} could be {min(possible):g} or {max(possible):g}") from None
        else:
            if not isinf(parsed):
                return parsed
    raise ValueError(f"{brief(value)} is not a number")


def flag_text(flag: object) -> str:
    """One spelling for 0, 0.0 and "0", and for true and "True"."""
    return str(flag).strip().lower().removesuffix(".0")


def is_good(flag: object, good: frozenset[str]) -> bool:
    """Whether a quality flag vouches for its value. Nothing is assumed of 0, which is bad to OPC DA and good to UA."""
    if flag is None or flag == "":
        return True
    text = flag_text(flag)
    if good:
        return text in good
    if _GOOD.fullmatch(text):
        return True
    if _BAD.fullmatch(text):
        return False
    raise ValueError(f"the quality flag {brief(flag)} could mean good or bad; list the good ones under `good`")


def disowns(status: object) -> bool:
    """A status is no quality flag: "fault" or "bad" there may well be said of the transformer."""
    return isinstance(status, str) and status.strip().lower() in ("invalid", "error")


def is_unit(text: object) -> bool:
    """Beside the gases, `unit` is as likely to be the number of a generating set."""
    return isinstance(text, str) and fold(text[:32]) in _PPM_PER_UNIT


def ppm_per_unit(unit: object, channel: str) -> float:
    text = fold(str(unit or "")[:32])
    if channel == "moisture" and text.startswith(("%", "aw")):
        return nan  # relative saturation is another quantity
    if text not in _PPM_PER_UNIT:
        raise ValueError(f"the unit {brief(unit)} is unknown; give this gas a `scale`")
    return _PPM_PER_UNIT[text]


def stamp(value: object, zone: ZoneInfo, time_format: str | None, arrived: int) -> int:
    """Seconds since 1970. An impossible time is passed on: the engine reports the clock."""
    try:
        if time_format:
            moment = datetime.strptime(str(value), time_format)  # noqa: DTZ007
        elif isinstance(value, str) and not value.lstrip("-").replace(".", "", 1).isdigit():
            moment = _from_text(value.strip(), zone)
        else:
            return _from_count(value, zone, arrived)
        seconds = moment.timestamp() if moment.tzinfo else _from_local(moment, zone, arrived)
        return min(max(int(seconds), 0), LAST_STAMP)
    except (ValueError, OverflowError):
        fix = (
            f"does not fit {time_format!r}"
            if time_format
            else "is not a time, or could be read two ways; set `time_format`"
        )
        raise ValueError(f"{brief(value)} {fix}") from None


def _from_text(text: str, zone: ZoneInfo) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # 14/01/2027 is refused too: it would pass commissioning, and fail on the first twelve days of each month.
        if len(text) > 64 or _DAY_OR_MONTH_FIRST.match(text):
            raise
    from dgawatch.tables.dates import read_stamps  # most agents never need the date parser in memory

    return read_stamps([text], zone, None)[text]


def _from_count(value: object, zone: ZoneInfo, arrived: int) -> int:
    count = int(number(value))
    if 2e13 <= count < 2.1e13:  # 20270104080000; as milliseconds it would be in the 27th century
        return stamp(count, zone, "%Y%m%d%H%M%S", arrived)
    while count >= 10**11:  # as seconds, past the year 5000: so milliseconds or finer
        count //= 1000
    return max(count, 0)


def _from_local(moment: datetime, zone: ZoneInfo, arrived: int) -> float:
    first, second = (moment.replace(tzinfo=zone, fold=repeat).timestamp() for repeat in (0, 1))
    # In autumn's repeated hour, the second pass is meant once it has come (give or take a fast clock).
    return second if first < second <= arrived + 300 else first
