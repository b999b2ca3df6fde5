"""Decides what a sudden change is: a fault, a spike, or a new footing such as degassing.

A reading near the level is accepted. So is a clean rise: fault gases up together, none down, the carbon oxides still.
Any other rise waits for the next reading. A fall must last a day, since no fault needs it and monitors flicker.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from dgawatch.readings import CO, CO2, DAY, FAULT_GASES, H2, NO_PPM, Flag, Ppm
from dgawatch.screening.falls import collapsed, degassed, under_reads
from dgawatch.screening.noise import medians

SIGMAS, SHARE = 6, 0.05
LEAST_PPM: Ppm = (2.0, 2.0, 0.5, 1.0, 3.0, 5.0, 40.0)
GAP_SHARE_A_DAY, GAP_SHARE_MOST = 0.02, 0.25  # how far a level may move unseen
FALL_S, FALL_READINGS = DAY, 3
LEAP = 2
OUTAGE_S = 2 * DAY
RETURN_S, ONE_GAS_RETURN_S = 500 * DAY, 21 * DAY  # how long after a fall the former level may come back
OXIDES = (CO, CO2)


class Shift(StrEnum):
    FELL = "fell"
    RETURNED = "returned"  # to where it was before a fall
    SCALED = "scaled"  # everything rose alike, as after a restart


@dataclass(frozen=True, slots=True)
class Sample:
    time: int
    ppm: Ppm
    flag: Flag = Flag.OK


@dataclass(frozen=True, slots=True)
class Ruling:
    """The fate of a reading and of those that were waiting on it."""

    accepted: list[Sample]
    spikes: list[Sample]
    shift: Shift | None = None  # the accepted readings start a new footing
    before: Ppm = NO_PPM


@dataclass(slots=True)
class Steps:
    level: Ppm = NO_PPM
    trail: list[Ppm] = field(default_factory=list)
    time: int = 0  # of the last accepted reading
    pending: list[Sample] = field(default_factory=list)
    former: Sample | None = None  # the level before the last fall

    def judge(self, sample: Sample, noise: Ppm, gassing: bool) -> Ruling:
        moves = self.moves(sample, noise)
        if not self.pending:
            return self._open(sample, moves, noise, [])
        first = self.moves(self.pending[0], noise)
        falling = self._falling(self.pending[0], first)
        if falling:
            gas = CO if first[CO] < -1 else first.index(min(first))
            lasts = moves[gas] < min(-1, first[gas] / 2)
        else:
            gas = first.index(max(first))
            lasts = moves[gas] > first[gas] / 2 and not self._falling(sample, moves)
        if not lasts:
            spikes, self.pending = self.pending, []
            return self._open(sample, moves, noise, spikes)
        self.pending.append(sample)
        if falling and (len(self.pending) < FALL_READINGS or sample.time - self.pending[0].time < FALL_S):
            return Ruling([], [])
        held, self.pending, before = self.pending, [], self.level
        shift = Shift.FELL if falling else self._monitors_doing(held[0], first, noise, gassing)
        if falling:
            recent = self.former and sample.time - self.former.time < ONE_GAS_RETURN_S
            highest = tuple(map(max, before, self.former.ppm)) if self.former and recent else before
            self.former = Sample(sample.time, highest)
        self.restart(held[-3:])
        return Ruling(held, [], shift, before)

    def restart(self, samples: list[Sample]) -> None:
        """Take the level from these readings alone."""
        self.trail = [sample.ppm for sample in samples]
        self.level = medians(self.trail)
        self.time = samples[-1].time if samples else 0

    def moves(self, sample: Sample, noise: Ppm) -> list[float]:
        """How far each gas is from its level, where 1 is the most that is ordinary. 0 if either is unknown."""
        share = SHARE + min(GAP_SHARE_A_DAY * (sample.time - self.time) / DAY, GAP_SHARE_MOST)
        return [
            move if (move := (x - level) / (SIGMAS * s + share * level + least)) == move else 0.0
            for x, level, s, least in zip(sample.ppm, self.level, noise, LEAST_PPM)
        ]

    def could_be_fault(self, sample: Sample, noise: Ppm) -> bool:
        """Whether this waiting reading would count as gassing if the next one agreed."""
        moves = self.moves(sample, noise)
        return not self._falling(sample, moves) and self._monitors_doing(sample, moves, noise, False) is None

    def _falling(self, sample: Sample, moves: list[float]) -> bool:
        """One gas that drops must not hide others that leap, unless the whole reading has collapsed."""
        return min(moves) < -1 and (max(moves[:CO]) < LEAP or collapsed(self.level, sample.ppm))

    def _open(self, sample: Sample, moves: list[float], noise: Ppm, spikes: list[Sample]) -> Ruling:
        if min(moves) < -1 or (max(moves) > 1 and not self._clean(sample, moves, noise)):
            self.pending = [sample]
            return Ruling([], spikes)
        trail = self.trail = [*self.trail[-2:], sample.ppm]
        level = tuple([sorted(gas)[1] for gas in zip(*trail)]) if len(trail) == 3 else NO_PPM
        if (total := sum(map(sum, trail)) + level[0]) != total:
            # A gas that is missing keeps its last level, so that it is compared with that on its return.
            level = tuple(new if new == new else old for new, old in zip(medians(trail), self.level))
        self.level, self.time = level, sample.time
        return Ruling([sample], spikes)

    def _clean(self, sample: Sample, moves: list[float], noise: Ppm) -> bool:
        together = sum(moves[gas] > 0.4 for gas in FAULT_GASES) >= 2
        return together and max(moves[CO], moves[CO2]) < 1 and not self._returning(sample, moves, noise)

    def _returning(self, sample: Sample, moves: list[float], noise: Ppm) -> bool:
        """Whether the gases that rose had all fallen, and are no higher than they were before."""
        former, risen = self.former, [gas for gas, move in enumerate(moves) if move > 1]
        if former is None or not risen:
            return False
        if degassed(former.ppm, self.level) and not all(sample.ppm[gas] > 0.6 * former.ppm[gas] for gas in OXIDES):
            return False  # every gas has a higher former level, and a fault leaves the oxides down
        whole = risen[-1] >= CO or under_reads(former.ppm, self.level)
        if sample.time - former.time > (RETURN_S if whole else ONE_GAS_RETURN_S):
            return False
        return all(sample.ppm[gas] < 1.5 * former.ppm[gas] + SIGMAS * noise[gas] for gas in risen)

    def _monitors_doing(self, sample: Sample, moves: list[float], noise: Ppm, gassing: bool) -> Shift | None:
        if self._returning(sample, moves, noise):
            return Shift.RETURNED
        gains = [(x + least) / (level + least) for x, level, least in zip(sample.ppm, self.level, LEAST_PPM)]
        oxides = [gas for gas in OXIDES if gains[gas] == gains[gas]]
        if not oxides or not all(moves[gas] > 1 for gas in oxides):
            return None
        gain = gains[oxides[-1]]
        beyond = any(moves[gas] > 1 and gains[gas] > 1.5 * gain for gas in FAULT_GASES)
        if sample.time - self.time < OUTAGE_S:  # burning paper raises the oxides too, but never all gases alike
            return None if beyond or gassing else Shift.SCALED
        # A restarted monitor reads high unevenly, but least of all on hydrogen, which every grave fault makes.
        return None if beyond and (gain < 1.5 or not gains[H2] < gain) else Shift.SCALED
