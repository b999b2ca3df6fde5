"""One monitor's readings, in order, through every check."""

from dataclasses import dataclass, field
from statistics import median_high
from typing import NamedTuple

from dgawatch.readings import CO, CO2, DAY, GAS_NAMES, GASES, HOUR, MINUTE, NO_PPM, Flag, Ppm
from dgawatch.screening.falls import degassed, under_reads
from dgawatch.screening.noise import FINEST, WHOLE_READINGS, Noise, medians
from dgawatch.screening.plausibility import Plausibility, dead
from dgawatch.screening.steps import LEAST_PPM, Ruling, Sample, Shift, Steps
from dgawatch.settings import Tuning

USUAL_CADENCE_S = 4 * HOUR
BAD_WEIGHT, BAD_RAISES, BAD_CLEARS = 0.12, 0.45, 0.12  # five bad readings in a row raise; 10 to 17 good ones clear
DOUBT_S = {True: 120 * DAY, False: 14 * DAY}  # of steady readings, high or low, before they are taken as they are
ROUNDING_PPM = 0.4  # of a monitor that reports whole numbers
GAS_LOST_S = 2 * DAY
BAD_READINGS = {
    Flag.ZERO: "Every gas reads zero.",
    Flag.AIR: "It reads like air, not oil.",
    Flag.INVALID: "Its values are invalid or impossible.",
    Flag.SPIKE: "Its readings jump about.",
}
NOTHING = Ruling([], [])


class Monitor:
    """What the site file says of a monitor."""

    def __init__(self, tuning: Tuning) -> None:
        self.plausibility = Plausibility(tuning)
        self.cadence_s = round(tuning.cadence_minutes * MINUTE) if tuning.cadence_minutes else None
        self.floor = tuple(max(tuning.detection_limits.get(gas, 0) / 3, least) for gas, least in zip(GASES, FINEST))
        self.rounded = tuple(max(least, ROUNDING_PPM) for least in self.floor)


class Footing(NamedTuple):
    """How far the monitor's values can be relied on just now."""

    noise: Ppm  # of one reading
    resolution: Ppm  # the error that no averaging removes
    ceiling: Ppm  # up to this, a rise may be only a monitor that read low coming back
    reads_high: bool
    flaky: bool  # many of its readings fail, so no single one is believed


@dataclass(slots=True)
class Doubt:
    """Plausible values that are probably the monitor's doing."""

    high: bool
    since: int  # or, for a low one, since the readings were last unsteady
    before: Ppm


@dataclass(slots=True)
class Screen:
    noise: Noise = field(default_factory=Noise)
    steps: Steps = field(default_factory=Steps)
    last: Sample | None = None  # the last measurement, as opposed to a repeat of it
    changed: int = 0  # when the values last differed
    gaps_s: list[int] = field(default_factory=list)
    measured: list[int] = field(default_factory=lambda: [0] * len(GASES))  # when each gas last had a value
    bad: float = 0.0
    doubt: Doubt | None = None
    problems: dict[str, str] = field(default_factory=dict)

    def cadence_s(self, monitor: Monitor) -> int:
        return monitor.cadence_s or (median_high(self.gaps_s) if len(self.gaps_s) >= 3 else USUAL_CADENCE_S)

    def check(self, time: int, raw: Ppm, monitor: Monitor, gassing: bool) -> tuple[Flag, Ruling]:
        """The reading's flag, and which readings are now settled."""
        ppm, flag = monitor.plausibility.masked(raw)
        sample, last = Sample(time, ppm, flag), self.last
        failure = dead(ppm, self.steps.level, self.noise.sigma)
        if last and same(ppm, last.ppm):
            if self._repeats(sample, last, monitor, failed=failure is not None):
                return failure or Flag.REPEAT, NOTHING
        else:
            if last:
                self.gaps_s = [*self.gaps_s[-14:], time - self.changed]
            self.changed = time
            self.problems.pop("stuck", None)
        self.last = sample
        if failure:
            self._score(failure)
            return failure, NOTHING
        noise = self.noise.sigma
        if self.noise.whole == WHOLE_READINGS:  # a flicker of the last digit is no jump
            noise = tuple(max(s, ROUNDING_PPM / 2) for s in noise)
        ruling = self.steps.judge(sample, noise, gassing)
        self.noise.learn(time, ppm, monitor.floor, self.cadence_s(monitor))
        if ruling.shift is Shift.SCALED:
            self.noise.rescale(ruling.before, self.steps.level)
        for _ in ruling.spikes:
            self._score(Flag.SPIKE)
        if not ruling.accepted:
            return Flag.PENDING, ruling
        self._score(None)
        self._gases(sample)
        if ruling.shift or self.doubt:
            self._weigh_doubt(time, ruling)
        return flag, ruling

    def footing(self, monitor: Monitor) -> Footing:
        ceiling = NO_PPM
        if self.doubt and not self.doubt.high:
            ceiling = tuple(1.5 * then + least for then, least in zip(self.doubt.before, LEAST_PPM))
        resolution = monitor.rounded if self.noise.whole == WHOLE_READINGS else monitor.floor
        return Footing(self.noise.sigma, resolution, ceiling, self.reads_high, "bad" in self.problems)

    @property
    def reads_high(self) -> bool:
        return self.doubt is not None and self.doubt.high

    def lapse_doubt(self, time: int) -> None:
        if self.doubt and time - self.doubt.since > DOUBT_S[self.doubt.high]:
            self.doubt = None
            del self.problems["doubt"]

    def new_baseline(self) -> list[Sample]:
        """Forget the level, on an operator's word. Returns the readings that were waiting."""
        held, self.steps, self.noise.earlier = self.steps.pending, Steps(), []
        self.accept_as_it_is()
        return held

    def accept_as_it_is(self) -> None:
        """An operator vouches for the levels, and for the gases that are no longer measured."""
        self.doubt, self.measured = None, [0] * len(GASES)
        self.problems.pop("doubt", None)
        self.problems.pop("lost", None)

    def _repeats(self, sample: Sample, last: Sample, monitor: Monitor, failed: bool) -> bool:
        """A gateway repeats a measurement until the next. Only a coarse monitor can truly measure the same twice."""
        cadence = self.cadence_s(monitor)
        values = [x for x in sample.ppm if x > 0]
        fine = sum(x % 1 != 0 for x in values) >= 3 or sample.ppm[CO2] > 0
        if not failed and values and sample.time - self.changed > (max(6 * cadence, DAY) if fine else 30 * DAY):
            self.problems["stuck"] = "It repeats the same values."
            return True
        return (fine and not failed) or sample.time - last.time < (0.9 if monitor.cadence_s else 1.5) * cadence

    def _score(self, failure: Flag | None) -> None:
        self.bad += BAD_WEIGHT * ((failure is not None) - self.bad)
        if failure and self.bad > BAD_RAISES:
            self.problems.setdefault("bad", BAD_READINGS[failure])
        elif self.bad < BAD_CLEARS:
            self.problems.pop("bad", None)

    def _gases(self, sample: Sample) -> None:
        time = sample.time
        self.measured = [time if x == x else last for x, last in zip(sample.ppm, self.measured)]
        lost = [name for name, last in zip(GAS_NAMES, self.measured) if 0 < last < time - GAS_LOST_S]
        if lost:
            self.problems["lost"] = f"It no longer measures {', '.join(lost)}."
        else:
            self.problems.pop("lost", None)
        if sample.flag is Flag.SATURATED:
            self.problems["saturated"] = "A gas is at the top of its range: the oil may hold more."
        else:
            self.problems.pop("saturated", None)

    def _scattered(self) -> bool:
        """CO2 is the steadiest gas that a working monitor reads."""
        return self.noise.sigma[CO2] > 0.05 * self.steps.level[CO2] + LEAST_PPM[CO2]

    def _weigh_doubt(self, time: int, ruling: Ruling) -> None:
        level, before, doubt = self.steps.level, ruling.before, self.doubt
        if doubt:
            oxide = CO2 if level[CO2] == level[CO2] else CO
            ratios = [(now + least) / (then + least) for now, then, least in zip(level, doubt.before, LEAST_PPM)]
            back = ratios[oxide] < 1.25 if doubt.high else not any(ratio < 0.6 for ratio in ratios)
            if back or degassed(doubt.before, level):
                self.doubt = None
            elif not doubt.high and (ruling.shift or ruling.spikes or self._scattered()):
                doubt.since = time
        elif ruling.shift is Shift.SCALED and (level[CO2] > 1.5 * before[CO2] or level[CO] > 1.5 * before[CO]):
            self.doubt = Doubt(True, time, before)
        elif ruling.shift is Shift.FELL and under_reads(before, _lowest(ruling.accepted)):
            self.doubt = Doubt(False, time, before)
        if self.doubt is None:
            self.problems.pop("doubt", None)
        elif self.doubt.high:
            self.problems["doubt"] = "Every gas jumped alike, so it is probably reading high."
        else:
            self.problems["doubt"] = "Gases collapsed in a way that degassing does not explain."


def _lowest(samples: list[Sample]) -> Ppm:
    """Of the first readings and the last, so that a fault just after a fall does not hide how deep it was."""
    return tuple(map(min, *(medians([sample.ppm for sample in part]) for part in (samples[:3], samples[-3:]))))


def same(one: Ppm, other: Ppm) -> bool:
    return all(a == b or (a != a and b != b) for a, b in zip(one, other))
