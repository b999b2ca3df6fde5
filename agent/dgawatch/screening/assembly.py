"""Puts together a reading that arrives one gas at a time."""

from dataclasses import dataclass, replace

from dgawatch.readings import GASES, NO_EXTRAS, Part, Reading, known


@dataclass(slots=True)
class Assembly:
    open: Part | None = None
    since_s: float = 0.0  # on the listening clock
    extras: tuple[float, ...] = NO_EXTRAS  # the latest, for the next reading
    last: int | None = None  # the time of the last part with a gas
    lead_s: int | None = None  # the pause before the open reading's first part

    def add(self, part: Part, listened_s: float) -> list[Reading]:
        """The readings that this part completes."""
        done, new = [], part.reading
        self.extras = known(new.extras, self.extras)
        if _any_value(new.extras) and not _any_value(new.ppm):
            return []  # moisture has its own sensor and pace; alone it would be a reading with no gas
        pause_s, self.last = None if self.last is None else abs(new.time - self.last), new.time
        if self.open:
            old = self.open.reading
            differs = any(a == a and b == b and a != b for a, b in zip(old.ppm, new.ppm))
            # Having joined a gateway in mid-cycle, we would otherwise pair each cycle's end with the next one's start.
            out_of_step = pause_s is not None and self.lead_s is not None and pause_s > 4 * self.lead_s + 5
            if differs or out_of_step or abs(new.time - old.time) > part.within_s:
                done = self.flush()
            else:
                new = replace(old, ppm=known(old.ppm, new.ppm))
        if self.open is None:
            self.since_s, self.lead_s = listened_s, pause_s
        self.open = replace(part, reading=new)
        if all(x == x for gas, x in zip(GASES, new.ppm) if gas in part.expected):
            done += self.flush()
        return done

    def overdue(self, listened_s: float) -> list[Reading]:
        return self.flush() if self.open and listened_s - self.since_s > self.open.within_s else []

    def flush(self) -> list[Reading]:
        if self.open is None:
            return []
        reading = replace(self.open.reading, extras=self.extras)
        self.open, self.extras = None, NO_EXTRAS
        return [reading]


def _any_value(values: tuple[float, ...]) -> bool:
    return any(x == x for x in values)
