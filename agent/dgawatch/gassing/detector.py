"""Opens, grades and ends episodes of gassing: from each reading for jumps, and from each day for slow rises."""

from dataclasses import dataclass, field
from math import hypot, nan

import numpy as np

from dgawatch.gassing.trend import FLOOR_PPM, LAGS, TYPICAL_RATE, Trend, trend
from dgawatch.readings import C2H2, C2H6, CARE, CO, CO2, DANGER, DAY, FAULT, FAULT_GASES, H2, HOUR, NO_PPM, Cause, Ppm
from dgawatch.screening.noise import medians
from dgawatch.screening.steps import Sample
from dgawatch.settings import Tuning
from dgawatch.window import Series

# Thresholds on summed squared standard errors.
TREND_OPENS, TREND_GOES_ON = 24.0, 9.0
JUMP_ALONE, JUMP_TWICE = 45.0, 36.0
SECOND_GAS_ERRORS = 2.5
QUIET_S = 14 * DAY
FAULT_C2H2_PPM, DANGER_C2H2_PPM_A_DAY = 5.0, 10.0
FAULT_SHARE_OF_TYPICAL, FAULT_DAYS = 0.5, 30
FLOORS, RATES = FLOOR_PPM.tolist(), TYPICAL_RATE.tolist()
ZEROS = (0.0,) * 5


@dataclass(slots=True)
class Episode:
    opened: int
    onset: int  # about when the rise began
    base: Ppm
    error: Ppm  # of each fault gas's rise
    risen: int  # when gas was last seen rising
    jumped: int = 0  # when it last rose by a jump
    confirmed: bool = True
    severity: int = CARE
    rule: str = ""  # which rule gave the severity
    now: Ppm = NO_PPM  # the level that the rise is reckoned to
    cause: Cause | None = None
    confidence: float = 0.0
    note: str = ""
    diagnosed: int = 0
    rebase: bool = False  # the next reading is on a new baseline

    @property
    def rise(self) -> Ppm:
        return tuple(now - base for now, base in zip(self.now, self.base))

    @property
    def with_hydrogen(self) -> bool:
        """A jump in which hydrogen doubles is no artefact of a monitor that reads high."""
        return self.jumped > 0 and self.rise[H2] > max(self.base[H2], 10 * self.error[H2])


@dataclass(slots=True)
class Detector:
    reference: Sample | None = None  # the last closed day, which readings are compared with
    early: list[Ppm] = field(default_factory=list)  # stands in for it on a first day
    wander: Ppm = ZEROS  # the standard error of a day's ordinary change
    rate: Ppm = NO_PPM
    month_ago: Ppm = NO_PPM
    previous: Ppm = NO_PPM
    previous_score: float = 0.0
    acetylene: list[tuple[int, float]] = field(default_factory=list)  # rising minima of the last 24 h
    calm: int = 0  # when a reading was last near the reference
    episode: Episode | None = None
    ended: int = 0  # when the last episode's gas stopped rising

    def new_baseline(self) -> None:
        """The level stepped for a reason that is not gassing. An open episode keeps the rise that it had."""
        if self.episode:
            self.episode.rebase = True
        self.reference, self.early, self.acetylene = None, [], []
        self.month_ago = self.previous = self.rate = NO_PPM
        self.previous_score = 0.0

    def reading(self, sample: Sample, level: Ppm, noise: Ppm, typical: Ppm, tuning: Tuning) -> None:
        time, ppm, previous = sample.time, sample.ppm, self.previous
        self.previous = ppm
        reference = self.reference
        if self.episode and self.episode.rebase:
            base = _known(tuple(x - rise for x, rise in zip(ppm, self.episode.rise)), ppm)
            self.episode.base, self.episode.rebase = base, False
        errors, score, rising = self.jump(sample, noise, tuning)
        twice = min(score, self.previous_score) * tuning.sensitivity > JUMP_TWICE
        alone = rising >= 2 and score * tuning.sensitivity > JUMP_ALONE
        self.previous_score, episode = score, self.episode
        if episode and not episode.confirmed:
            episode.confirmed = True
            if score * tuning.sensitivity < TREND_GOES_ON:
                episode = self.episode = None
        if reference and (twice or alone):
            if episode is None or (time - max(episode.jumped, episode.opened) > 3 * DAY):
                onset = max(reference.time, min(self.calm, time))
                episode = self.episode = Episode(time, onset, reference.ppm, errors, time, confirmed=twice)
            episode.risen = episode.jumped = time
        if score < TREND_GOES_ON:
            self.calm = time
            if reference is None or 0 < len(self.early) < 5:
                self.early.append(ppm)
                self.reference = Sample(time, medians(self.early))
        confirmed = tuple(map(min, ppm, previous))
        in_a_day = self._acetylene_in_a_day(time, level[C2H2], confirmed[C2H2])
        if episode:
            fresh = time - episode.jumped < DAY
            episode.now = _known(ppm if fresh else level, episode.now)
            self._grade(episode, confirmed if episode.confirmed else ppm, noise, typical, tuning)
            fast = in_a_day > max(DANGER_C2H2_PPM_A_DAY, 8 * noise[C2H2] + 0.1 * level[C2H2])
            if fast and episode.severity == FAULT and episode.confirmed and not _leak(episode.rise, tuning):
                episode.severity = DANGER
                episode.rule = f"{DANGER_C2H2_PPM_A_DAY:g} ppm of acetylene in 24 h"

    def jump(self, sample: Sample, noise: Ppm, tuning: Tuning) -> tuple[Ppm, float, int]:
        """Against the reference: each fault gas's standard error, the score, and how many gases clearly rose."""
        if self.reference is None:
            return ZEROS, 0.0, 0
        ppm, base = sample.ppm, self.reference.ppm
        days = (sample.time - self.reference.time) / DAY
        gains = ((ppm[CO] - base[CO]) / (base[CO] + 20), (ppm[CO2] - base[CO2]) / (base[CO2] + 200))
        # The smaller, since a fault in paper makes monoxide too. A monitor restarted after a gap seldom reads the same.
        common = max(0.0, min(gains)) + min(max(days - 2, 0) * 0.02, 0.15)
        errors, zs = [], []
        for x, then, s, wander, floor, rate, most in zip(ppm, base, noise, self.wander, FLOORS, self.rate, RATES):
            going = (rate if rate > 0 else 0.0) * days
            error = hypot(1.2 * s, wander, floor + (0.01 + common) * then, going + most * max(days - 1, 0) / 3)
            errors.append(error)
            zs.append(z if (z := (x - then) / error) == z else 0.0)
        if tuning.tap_changer_leaks and _leak(tuple(x - then for x, then in zip(ppm, base)), tuning):
            zs[C2H2] = 0.0
        score = sum([z * z if z > 0 else -z * z for z in zs])
        return tuple(errors), score, sum([z > SECOND_GAS_ERRORS for z in zs])

    def unconfirmed(self, sample: Sample, noise: Ppm, typical: Ppm, tuning: Tuning) -> Episode | None:
        """The episode that this one reading would open, if it were true."""
        errors, score, _ = self.jump(sample, noise, tuning)
        if self.reference is None or score * tuning.sensitivity < JUMP_ALONE:
            return None
        onset = max(self.calm, self.reference.time)
        episode = Episode(sample.time, onset, self.reference.ppm, errors, sample.time, confirmed=False, now=sample.ppm)
        self._grade(episode, sample.ppm, noise, typical, tuning)
        return episode

    def day(self, series: Series, since_day: int, noise: Ppm, tuning: Tuning) -> None:
        """Take a closed day that has readings. `since_day` is that of the last new baseline."""
        found, time = trend(series, noise), (series.last_day + 1) * DAY
        today = tuple(series.median[-1].tolist())
        self.reference, self.early = Sample(time - 12 * HOUR, today), []
        self.wander, self.rate = tuple(found.error[0].tolist()), tuple(found.rate.tolist())
        if tuning.tap_changer_leaks:
            found.rise[found.rise[:, C2H2] > 2 * found.rise[:, H2], C2H2] = 0
        scores = found.scores() * tuning.sensitivity
        episode = self.episode
        # A span that reaches back into the last episode would only find that one again.
        scores[episode is None and (time - self.ended) / DAY < LAGS + 6] = 0
        if episode is None and scores.max() > TREND_OPENS:
            episode = self.episode = _opened(series, found, int(scores.argmax()), since_day)
        if episode:
            if scores[: _spans_since(episode, time)].max() > TREND_GOES_ON:
                episode.risen = time
            span = min(int(np.searchsorted(LAGS, (time - episode.onset) / DAY)), len(LAGS) - 1)
            episode.error = tuple(found.error[span].tolist())
            first = max(series.last_day - FAULT_DAYS, since_day)
            self.month_ago = medians(series.between(first - 1 + (first == since_day), first + 1).median.tolist())

    def expire(self, time: int) -> None:
        if self.episode and time - self.episode.risen > QUIET_S:
            self.end(self.episode.risen)

    def close(self, latest: Sample | None, level: Ppm) -> None:
        """An engineer has seen the gas so far: only more of it opens another episode."""
        self.end(latest.time if latest else 0)
        self.reference, self.previous_score = Sample(latest.time, level) if latest else None, 0.0

    def end(self, time: int) -> None:
        self.episode, self.ended = None, time

    def _grade(self, episode: Episode, ppm: Ppm, noise: Ppm, typical: Ppm, tuning: Tuning) -> None:
        if episode.severity >= FAULT:
            return
        rise = tuple(x - base for x, base in zip(ppm, episode.base))
        if rise[C2H2] > max(FAULT_C2H2_PPM, 5 * noise[C2H2]) and not _leak(rise, tuning):
            episode.severity, episode.rule = FAULT, f"{FAULT_C2H2_PPM:g} ppm of new acetylene"
        elif episode.confirmed:
            for gas in FAULT_GASES:
                gained = min(rise[gas], ppm[gas] - self.month_ago[gas])
                # Ethane swings with the season in units that hold much of it.
                least = max(5 * noise[gas], 0.3 * episode.base[gas] if gas == C2H6 else 0)
                if gas != C2H2 and gained > max(FAULT_SHARE_OF_TYPICAL * typical[gas], least):
                    episode.severity, episode.rule = FAULT, f"half of a gas's typical level in {FAULT_DAYS} days"

    def _acetylene_in_a_day(self, time: int, level: float, confirmed: float) -> float:
        if level != level:
            return nan
        minima = self.acetylene
        while minima and minima[-1][1] >= level:
            minima.pop()
        minima.append((time, level))
        while minima[0][0] < time - DAY - HOUR:
            del minima[0]
        return confirmed - minima[0][1]


def _opened(series: Series, found: Trend, span: int, since_day: int) -> Episode:
    time, lag = (series.last_day + 1) * DAY, round(LAGS[span])
    first = max(series.last_day - lag, since_day, series.first_day)
    now = tuple(series.median[-1].tolist())
    base = medians(series.between(max(first - 2, since_day), first + min(lag // 3, 2)).median.tolist())
    # The earlier days may all be missing; the rise was then measured from the last known ones.
    base = _known(base, tuple(x - rise for x, rise in zip(now, [*found.rise[span].tolist(), 0, 0])))
    return Episode(time, first * DAY + 12 * HOUR, base, tuple(found.error[span].tolist()), time, now=now)


def _spans_since(episode: Episode, time: int) -> int:
    """How many spans can say that gas is still being made. The longest remembers a jump for weeks after it."""
    return 4 if episode.jumped else len(LAGS)


def _known(ppm: Ppm, otherwise: Ppm) -> Ppm:
    return tuple(x if x == x else other for x, other in zip(ppm, otherwise))


def _leak(rise: Ppm, tuning: Tuning) -> bool:
    """IEC 60599: acetylene at over twice the hydrogen comes from the tap changer."""
    return tuning.tap_changer_leaks and rise[C2H2] > 2 * rise[H2]
