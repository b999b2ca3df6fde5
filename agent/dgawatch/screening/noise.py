"""Each gas's present level and the noise of one reading, learned as readings come."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import nan
from statistics import median

from dgawatch.readings import CO, HOUR, NO_PPM, Ppm

# Until a monitor has shown its noise it is taken to be a coarse one.
FIRST_GUESS: Ppm = (3.0, 3.0, 0.5, 2.0, 6.0, 6.0, 30.0)
FINEST: Ppm = (0.1, 0.1, 0.05, 0.1, 0.2, 0.3, 2.0)
WHOLE_READINGS = 3
MEMORY = 40  # readings
# A fast monitor's error lasts for several readings, so next-door ones agree far better than they are right.
FAST_S, APART_S = 0.75 * HOUR, 3 * HOUR
# The mean absolute second difference of white noise is this many standard deviations. A steady rise adds nothing to it.
CURVATURE = 1.954


def medians(rows: Sequence[Ppm]) -> Ppm:
    """Of each gas, over the rows that have it."""
    return tuple(median(known) if (known := [x for x in gas if x == x]) else nan for gas in zip(*rows)) or NO_PPM


@dataclass(slots=True)
class Noise:
    sigma: Ppm = FIRST_GUESS
    seen: int = 0
    whole: int = 0  # readings in a row, up to a few, whose fault gases were all whole numbers
    earlier: list[Ppm] = field(default_factory=list)
    time: int = 0  # of the last of those

    def rescale(self, before: Ppm, now: Ppm) -> None:
        """A monitor that reads higher is noisier too, by how much we must learn again."""
        gains = [x / then if x > then > 0 else 1 for then, x in zip(before, now)]
        self.sigma = tuple(max(s, min(s * gain, 0.1 * x)) for s, gain, x in zip(self.sigma, gains, now))
        self.seen, self.earlier = min(self.seen, 5), []

    def learn(self, time: int, ppm: Ppm, floor: Ppm, cadence_s: int) -> None:
        self.whole = 0 if any(x % 1 > 0 for x in ppm[:CO]) else min(self.whole + 1, WHOLE_READINGS)
        if cadence_s < FAST_S and 0 <= time - self.time < APART_S:
            return
        if len(self.earlier) == 2:
            self.seen += 1
            weight = max(1 / (self.seen + 1), 1 / MEMORY)
            # One step or spike counts for little; noise that has truly grown is learned in a few dozen readings.
            self.sigma = tuple(
                [
                    s if (e := abs(a - 2 * b + c) / CURVATURE) != e else max(s + weight * (min(e, 5 * s) - s), least)
                    for a, b, c, s, least in zip(*self.earlier, ppm, self.sigma, floor)
                ]
            )
        self.earlier, self.time = [*self.earlier[-1:], ppm], time
