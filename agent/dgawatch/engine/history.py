"""One transformer's window: the readings of the last two days, and a summary of each day before."""

from bisect import bisect_left
from itertools import pairwise
from math import nan

from dgawatch.engine.outputs import History, Kept
from dgawatch.readings import DAY, NO_PPM, USABLE, Flag, Ppm
from dgawatch.screening.noise import medians
from dgawatch.screening.plausibility import Plausibility
from dgawatch.screening.screen import same
from dgawatch.window import WINDOW_DAYS, Day, Series

FAILED = (Flag.AIR, Flag.INVALID)


class Window:
    def __init__(self, history: History) -> None:
        self.series = Series.of(history.days)
        self._closed = {day.day for day in history.days}
        self._recent = [kept for kept in history.recent if kept.flag is not Flag.REPEAT]

    def holds(self, stamp: int, ppm: Ppm) -> bool:
        """Whether this very reading has come before."""
        return any(
            (kept.reading.time if kept.stamp is None else kept.stamp) == stamp and same(kept.reading.ppm, ppm)
            for kept in reversed(self._recent)
        )

    def echoes(self, ppm: Ppm) -> bool:
        return any(same(kept.reading.ppm, ppm) for kept in self._recent)

    def has_time(self, time: int) -> bool:
        place = self._place(time)
        return place < len(self._recent) and self._recent[place].reading.time == time

    def has_day(self, day: int) -> bool:
        """Whether the day was closed, or is too old for the window to say."""
        return day in self._closed or (len(self.series) > 0 and day <= self.series.last_day - WINDOW_DAYS)

    def add(self, kept: Kept) -> None:
        if kept.flag is not Flag.REPEAT:
            self._recent.insert(self._place(kept.reading.time), kept)

    def reflag(self, time: int, flag: Flag) -> None:
        if self.has_time(time):
            kept = self._recent[place := self._place(time)]
            self._recent[place] = Kept(kept.reading, flag, kept.stamp)

    def forget_before(self, day: int) -> None:
        del self._recent[: self._place(day * DAY)]

    def readings(self, day: int) -> list[Kept]:
        return self._recent[self._place(day * DAY) : self._place((day + 1) * DAY)]

    def marks(self, day: int) -> int:
        return int(self.series.between(day, day).marks.sum())

    def put(self, day: Day) -> None:
        self.series = self.series.with_day(day)
        self._closed.add(day.day)
        self._closed.discard(day.day - WINDOW_DAYS)

    def _place(self, time: int) -> int:
        return bisect_left(self._recent, time, key=lambda kept: kept.reading.time)


def summary(name: str, day: int, readings: list[Kept], plausibility: Plausibility, marks: int) -> Day:
    """A day on which the monitor mostly failed says nothing, whatever its few other readings do."""
    rows = [plausibility.masked(kept.reading.ppm)[0] for kept in readings if kept.flag in USABLE]
    if len(rows) <= sum(kept.flag in FAILED for kept in readings):
        return Day(name, day, 0, NO_PPM, NO_PPM, NO_PPM, marks)
    steps = [[step for a, b in pairwise(gas) if (step := abs(b - a)) == step] for gas in zip(*rows)]
    scatter = tuple(sum(gas) / len(gas) if gas else nan for gas in steps)
    return Day(name, day, len(rows), medians(rows), rows[-1], scatter, marks)
