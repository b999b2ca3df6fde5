"""Puts together a reading that arrives one gas at a time."""

from dataclasses import dataclass, replace

from dgawatch.readings import GASES, Part, Reading


@dataclass(slots=True)
class Assembly:
    open: Part | None = None
    since_s: float = 0.0  # on the listening clock

    def add(self, part: Part, listened_s: float) -> list[Reading]:
        """The readings that this part completes."""
        done, new = [], part.reading
        if self.open:
            old = self.open.reading
            differs = any(a == a and b == b and a != b for a, b in zip(_values(old), _values(new)))
            if differs or abs(new.time - old.time) > part.within_s:
                done = self.flush()
            else:
                new = replace(old, ppm=_joined(old.ppm, new.ppm), extras=_joined(old.extras, new.extras))
        if self.open is None:
            self.since_s = listened_s
        self.open = replace(part, reading=new)
        if all(x == x for gas, x in zip(GASES, new.ppm) if gas in part.expected):
            done += self.flush()
        return done

    def overdue(self, listened_s: float) -> list[Reading]:
        return self.flush() if self.open and listened_s - self.since_s > self.open.within_s else []

    def flush(self) -> list[Reading]:
        part, self.open = self.open, None
        return [part.reading] if part else []


def _values(reading: Reading) -> tuple[float, ...]:
    return reading.ppm + reading.extras


def _joined(old: tuple[float, ...], new: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(a if a == a else b for a, b in zip(old, new))
