"""Readings and days as table rows, and back. SQLite stores NaN as NULL."""

from math import nan
from struct import Struct
from typing import Any

from dgawatch.engine.outputs import Kept
from dgawatch.readings import GASES, Flag, Reading
from dgawatch.window import Day

_N = len(GASES)
_SUMMARY = Struct(f"<{3 * _N}d")
_FLAGS = {flag.value: flag for flag in Flag}


def reading_row(kept: Kept) -> tuple[Any, ...]:
    reading = kept.reading
    return (
        *(reading.transformer, reading.source, reading.time, str(kept.flag)),
        *reading.ppm,
        *reading.extras,
        *(reading.arrived, int(reading.stamped), kept.stamp),
    )


def kept_of(row: tuple[Any, ...]) -> Kept:
    values = tuple([nan if value is None else value for value in row[4:-3]])
    reading = Reading(row[0], row[2], values[:_N], values[_N:], row[1], row[-3], bool(row[-2]))
    return Kept(reading, _FLAGS[row[3]], row[-1])


def day_row(day: Day) -> tuple[Any, ...]:
    return day.transformer, day.day, day.count, int(day.marks), _SUMMARY.pack(*day.median, *day.last, *day.scatter)


def day_of(row: tuple[Any, ...]) -> Day:
    values = _SUMMARY.unpack(row[4])
    return Day(row[0], row[1], row[2], values[:_N], values[_N : 2 * _N], values[2 * _N :], row[3])
