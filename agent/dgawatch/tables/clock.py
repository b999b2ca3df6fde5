"""Local stamps to UTC seconds, across both clock changes."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo


class Clock:
    """The instants of a column's distinct stamps."""

    def __init__(self, stamps: dict[str, datetime], zone: tzinfo) -> None:
        self._first: dict[str, int] = {}
        self._second: dict[str, int] = {}  # only for the hour that comes twice in autumn
        for cell, stamp in stamps.items():
            if stamp.tzinfo:
                self._first[cell] = int(stamp.timestamp())
                continue
            wall = int(datetime.combine(stamp, stamp.time(), UTC).timestamp())
            first, second = zone.utcoffset(stamp), zone.utcoffset(stamp.replace(fold=1))
            assert first is not None and second is not None
            # In the hour that spring skips, `first` is the offset of a clock not yet put forward.
            self._first[cell] = wall - int(first.total_seconds())
            if second < first:
                self._second[cell] = wall - int(second.total_seconds())

    def newest_first(self, cells: Sequence[str]) -> bool:
        times = [self._first[cell] for cell in cells if cell in self._first]
        return sum(map(int.__gt__, times, times[1:])) > sum(map(int.__lt__, times, times[1:]))

    def times(self, cells: Sequence[str]) -> list[int]:
        """The instants of one tank's stamps, given in the order they were logged.

        In the repeated hour, a stamp belongs to the second pass if it was seen before, or if it
        comes once and the clock has gone back.
        """
        times = list(map(self._first.__getitem__, cells))
        repeated = [i for i, cell in enumerate(cells) if cell in self._second]
        count = Counter(times[i] for i in repeated)
        seen: list[int] = []
        for i in repeated:
            first = times[i]
            gone_back = count[first] == 1 and any(0 < before - first < 3600 for before in seen)
            if first in seen or gone_back:
                times[i] = self._second[cells[i]]
            seen.append(first)
        return times
