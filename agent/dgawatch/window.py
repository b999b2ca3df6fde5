"""The rolling window: one summary a UTC day for each transformer."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntFlag
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dgawatch.readings import GASES, Ppm

WINDOW_DAYS = 400

Array = NDArray[np.float64]


class Mark(IntFlag):
    BASELINE = 1  # degassed or recalibrated: this day and later ones cannot be compared with earlier ones
    GASSING = 2
    DOUBTFUL = 4  # the monitor was not trusted, though its values were plausible


@dataclass(frozen=True, slots=True)
class Day:
    """A closed day. With no usable reading, `count` is 0 and the values are NaN."""

    transformer: str
    day: int
    count: int
    median: Ppm
    last: Ppm
    scatter: Ppm  # mean absolute step from one reading to the next
    marks: int = 0


@dataclass(frozen=True, slots=True)
class Series:
    """Consecutive days, oldest first, with NaN for those that are missing."""

    first_day: int
    table: NDArray[np.float32]  # a row a day: median, last and scatter of each gas, then count and marks

    @classmethod
    def of(cls, days: Iterable[Day]) -> Self:
        rows = {day.day: _row(day) for day in days}
        first = min(rows, default=0)
        table = _blank(max(rows, default=-1) - first + 1)
        if rows:
            table[np.array(list(rows)) - first] = list(rows.values())
        return cls(first, table)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def last_day(self) -> int:
        return self.first_day + len(self.table) - 1

    @property
    def median(self) -> NDArray[np.float32]:
        return self.table[:, :_N]

    @property
    def last(self) -> NDArray[np.float32]:
        return self.table[:, _N : 2 * _N]

    @property
    def scatter(self) -> NDArray[np.float32]:
        return self.table[:, 2 * _N : 3 * _N]

    @property
    def count(self) -> NDArray[np.int64]:
        return self.table[:, -2].astype(np.int64)

    @property
    def marks(self) -> NDArray[np.int64]:
        return self.table[:, -1].astype(np.int64)

    def between(self, first_day: int, last_day: int) -> "Series":
        """A view of these days, both included, as far as they are held."""
        start = max(first_day - self.first_day, 0)
        return Series(self.first_day + start, self.table[start : max(last_day - self.first_day + 1, 0)])

    def with_day(self, day: Day) -> "Series":
        """The last WINDOW_DAYS days once this one is added or replaced."""
        last = max(self.last_day, day.day) if len(self) else day.day
        first = max(min(self.first_day, day.day) if len(self) else day.day, last - WINDOW_DAYS + 1)
        kept, table = self.between(first, last), _blank(last - first + 1)
        table[kept.first_day - first :][: len(kept)] = kept.table
        if day.day >= first:
            table[day.day - first] = _row(day)
        return Series(first, table)


_N = len(GASES)


def _row(day: Day) -> tuple[float, ...]:
    return (*day.median, *day.last, *day.scatter, day.count, day.marks)


def _blank(days: int) -> NDArray[np.float32]:
    table = np.full((days, 3 * _N + 2), np.nan, dtype=np.float32)
    table[:, -2:] = 0
    return table
