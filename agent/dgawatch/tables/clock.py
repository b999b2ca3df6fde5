"""Local stamps to UTC seconds, across both clock changes."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, tzinfo


class Clock:
    """The instants of a column's distinct stamps."""

    def __init__(self, stamps: dict[str, datetime], zone: tzinfo) -> None:
        self._first: dict[str, int] = {}
        self._second: dict[str, int] = {}  # only for the hour that comes twice in autumn
        for cell, stamp in stamps.items():
            local = stamp if stamp.tzinfo else datetime.combine(stamp, stamp.time(), zone)
            # In the hour that spring skips, this takes the clock as not yet put forward.
            first = self._first[cell] = int(local.timestamp())
            if not stamp.tzinfo and (second := int(local.replace(fold=1).timestamp())) > first:
                self._second[cell] = second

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
