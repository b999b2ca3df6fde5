"""Opens and ends episodes of gassing: from each reading for jumps, and from each day for slow rises."""

from dataclasses import dataclass, field
from math import hypot, nan

import numpy as np

from dgawatch.gassing.episode import FAULT_C2H2_PPM, FAULT_DAYS, Episode, difference, leak
from dgawatch.gassing.trend import FLOOR_PPM, LAGS, TYPICAL_RATE, Trend, trend
from dgawatch.readings import C2H2, CO, CO2, DAY, H2, HOUR, NO_PPM, Ppm, known
from dgawatch.screening.noise import medians
from dgawatch.screening.screen import Footing
from dgawatch.screening.steps import Sample
from dgawatch.settings import Tuning
from dgawatch.window import Series

# Thresholds on summed squared standard errors.
TREND_OPENS, GOES_ON = 16.0, 8.0
JUMP_ALONE, JUMP_TWICE = 45.0, 36.0
SECOND_GAS_ERRORS = 2.5
QUICK_SPANS, SPANS_AFTER_A_JUMP = 2, 3  # the longer spans remember a jump for weeks
PAUSE_DAYS = 7  # before more gas is a new episode
QUIET_DAYS = 10  # with readings and no rise, before an episode ends
JUMP_FLOORS, RATES = (1.5 * FLOOR_PPM).tolist(), TYPICAL_RATE.tolist()
ZEROS = (0.0,) * 5


@dataclass(slots=True)
class Detector:
    reference: Sample | None = None  # the last closed day, which readings are compared with
    early: list[Ppm] = field(default_factory=list)  # stand in for it on a first day
    wander: Ppm = ZEROS  # the standard error of a day's ordinary change
    rate: Ppm = NO_PPM
    going: Ppm = NO_PPM  # the last day's rise
    month_ago: Ppm = NO_PPM
    previous: Ppm = NO_PPM
    previous_score: float = 0.0
    acetylene: list[tuple[int, float]] = field(default_factory=list)  # rising minima of the last 24 h
    calm: int = 0  # when a reading was last near the reference
    episode: Episode | None = None
    superseded: Episode | None = None  # comes back if the next reading refutes the new one
    ended: int = 0  # when the last episode's gas stopped rising

    def new_baseline(self) -> None:
        """The level stepped for a reason that is not gassing."""
        if self.episode:
            self.episode.frozen = True
        self.reference, self.early, self.acetylene = None, [], []
        self.month_ago = self.previous = self.rate = NO_PPM
        self.previous_score = 0.0

    def reading(self, sample: Sample, level: Ppm, footing: Footing, typical: Ppm, tuning: Tuning) -> None:
        time, ppm, reference, episode = sample.time, sample.ppm, self.reference, self.episode
        errors, score, gases = self._jump(sample, footing, tuning)
        twice, alone = (
            min(score, self.previous_score) > JUMP_TWICE,
            gases >= 2 and score > JUMP_ALONE and not footing.flaky,
        )
        confirmed = tuple(map(min, ppm, self.previous))
        self.previous, self.previous_score = ppm, score
        if episode and not episode.confirmed:
            episode.confirmed = True
            if score < GOES_ON:
                episode = self.episode = self.superseded
            self.superseded = None
        acetylene = ppm[C2H2] - reference.ppm[C2H2] if reference else nan
        if reference and (twice or alone):
            if episode is None or _superseded(episode, time, acetylene, errors):
                self.superseded = None if twice else episode
                onset = max(reference.time, self.calm)
                episode = self.episode = Episode(time, onset, reference.ppm, ppm, errors, time, confirmed=twice)
            if not episode.frozen:
                episode.risen, episode.jumped, episode.slow_days = time, time, 0
                episode.arced = time if acetylene > FAULT_C2H2_PPM / 3 else episode.arced
        if score < GOES_ON:
            self.calm = time
            if reference is None or 0 < len(self.early) < 5:
                self.early.append(ppm)
                self.reference = Sample(time, medians(self.early))
        in_a_day = self._acetylene_in_a_day(time, level[C2H2], confirmed[C2H2])
        if episode and not episode.frozen:
            episode.reach(ppm if time - episode.jumped < DAY else level)
            if not footing.reads_high or episode.with_hydrogen:
                episode.grade(confirmed if episode.confirmed else ppm, self.month_ago, footing.noise, typical, tuning)
                episode.grade_speed(in_a_day, footing.noise, tuning)

    def unconfirmed(self, sample: Sample, footing: Footing, typical: Ppm, tuning: Tuning) -> Episode | None:
        """The episode that this one reading would open, if it were true."""
        errors, score, _ = self._jump(sample, footing, tuning)
        if self.reference is None or score < JUMP_ALONE:
            return None
        time, onset = sample.time, max(self.calm, self.reference.time)
        episode = Episode(time, onset, self.reference.ppm, sample.ppm, errors, time, confirmed=False)
        if not footing.reads_high:
            episode.grade(sample.ppm, self.month_ago, footing.noise, typical, tuning)
        return episode

    def day(self, series: Series, since_day: int, footing: Footing, tuning: Tuning) -> None:
        """Take a closed day that has readings. `since_day` is that of the last new baseline."""
        found, time, episode = trend(series, footing, self.ended // DAY + 2), (series.last_day + 1) * DAY, self.episode
        today = series.median[-1]
        self._refer_to(Sample(time - 12 * HOUR, tuple(today.tolist())))
        self.wander, self.rate = tuple(found.error[0].tolist()), tuple(found.rate.tolist())
        if tuning.tap_changer_leaks:
            found.rise[found.rise[:, C2H2] > 2 * found.rise[:, H2], C2H2] = 0
        if footing.ceiling is not NO_PPM:
            found.rise[:, today[:5] < footing.ceiling[:5]] = 0
        scores = found.scores() * tuning.sensitivity
        if episode and not episode.frozen:  # the longer spans would only find this episode again
            fresh = scores[: QUICK_SPANS if episode.slow_days >= PAUSE_DAYS else 0]
        else:
            fresh = scores
        if fresh.max(initial=0) > TREND_OPENS:
            opened = _opened(series, found, int(fresh.argmax()), max(since_day, self.ended // DAY + 1))
            # An alarm must be able to show its rise in plain figures.
            if any(rise > SECOND_GAS_ERRORS * error for rise, error in zip(opened.rise, opened.error)):
                episode = self.episode = opened
        if episode and not episode.frozen:
            episode.slow_days = 0 if scores[:QUICK_SPANS].max() > GOES_ON / 2 else episode.slow_days + 1
            if scores[: SPANS_AFTER_A_JUMP if episode.jumped else None].max() > GOES_ON:
                episode.risen = time
            span = min(int(np.searchsorted(LAGS, (time - episode.onset) / DAY)), len(LAGS) - 1)
            episode.error = tuple(found.error[span].tolist())
            self.month_ago = _around(series, series.last_day - FAULT_DAYS, 1, since_day)

    def expire(self, time: int) -> None:
        """Count the day of trusted readings that ended at `time`. Days without them end nothing."""
        if episode := self.episode:
            episode.quiet_days = episode.quiet_days + 1 if time - episode.risen >= DAY else 0
            if episode.quiet_days >= QUIET_DAYS:
                self.end(episode.risen)

    def close(self, seen: Sample) -> None:
        """An engineer has seen the gas so far: only more of it opens another episode."""
        ppm = tuple(map(max, seen.ppm, self.episode.now)) if self.episode and not self.episode.frozen else seen.ppm
        self.reference, self.previous_score = Sample(seen.time, ppm), 0.0
        self.end(seen.time)

    def end(self, time: int) -> None:
        self.episode, self.ended, self.month_ago = None, time, NO_PPM

    def _refer_to(self, day: Sample) -> None:
        """The median of a day with a jump in it is from before the jump, which is no longer news."""
        before, episode = self.reference, self.episode
        if episode and episode.jumped // DAY == day.time // DAY and not episode.frozen:
            day = Sample(day.time, tuple(map(max, day.ppm, episode.now)))
        elif before and self.ended // DAY == day.time // DAY:
            day = Sample(day.time, tuple(map(max, day.ppm, before.ppm)))
        self.going = difference(day.ppm, before.ppm) if before else NO_PPM
        self.reference, self.early = day, []

    def _jump(self, sample: Sample, footing: Footing, tuning: Tuning) -> tuple[Ppm, float, int]:
        """Against the reference: each fault gas's standard error, the score, and how many gases clearly rose."""
        if self.reference is None:
            return ZEROS, 0.0, 0
        ppm, base = sample.ppm, self.reference.ppm
        days = (sample.time - self.reference.time) / DAY
        # The smaller gain, since a fault in paper makes monoxide too.
        gain = min((ppm[CO] - base[CO]) / (base[CO] + 20), (ppm[CO2] - base[CO2]) / (base[CO2] + 200))
        # A monitor restarted after a gap seldom reads quite the same.
        share = 0.01 + max(0.0, gain) + min(max(days - 2, 0) * 0.02, 0.15)
        unseen = max(days - 1, 0) / 3
        floors = map(max, JUMP_FLOORS, footing.resolution)
        rates = map(min, self.rate, self.going)
        errors = [
            hypot(1.2 * s, wander, floor + share * then, (rate * days if rate > 0 else 0.0) + most * unseen)
            for then, s, wander, floor, rate, most in zip(base, footing.noise, self.wander, floors, rates, RATES)
        ]
        zs = [
            0.0 if x < top or (z := (x - then) / error) != z else z
            for x, then, error, top in zip(ppm, base, errors, footing.ceiling)
        ]
        if tuning.tap_changer_leaks and leak(difference(ppm, base), tuning):
            zs[C2H2] = 0.0
        score = sum([z * abs(z) for z in zs]) * tuning.sensitivity
        return tuple(errors), score, sum([z > SECOND_GAS_ERRORS for z in zs])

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


def _superseded(episode: Episode, time: int, acetylene: float, errors: Ppm) -> bool:
    """A jump is a new episode after a pause, or when it is a discharge after two days without one."""
    first = not episode.rise[C2H2] > 3 * errors[C2H2]
    arcing = acetylene > max(5 * errors[C2H2], 0 if first else FAULT_C2H2_PPM)
    fresh = arcing and time - max(episode.arced, episode.opened) > 2 * DAY
    return episode.frozen or episode.slow_days >= PAUSE_DAYS or fresh


def _around(series: Series, day: int, either_side: int, since_day: int) -> Ppm:
    """The level on that day. In a gap, it lies on the line between the days on either side."""
    day = max(day, since_day, series.first_day)
    near = series.between(max(day - either_side, since_day), day + either_side)
    if near.count.any():
        return medians(near.median.tolist())
    series = series.between(since_day, series.last_day)
    if not len(seen := np.flatnonzero(series.count)):
        return NO_PPM
    return tuple(float(np.interp(day - series.first_day, seen, gas)) for gas in series.median[seen].T)


def _opened(series: Series, found: Trend, span: int, since_day: int) -> Episode:
    time, lag = (series.last_day + 1) * DAY, round(LAGS[span])
    onset = max(series.last_day - lag, since_day, series.first_day)
    earlier, either_side = series.between(since_day, onset), min(lag // 2, 3)
    if earlier.count.any() and not series.between(onset - either_side, onset + either_side).count.any():
        onset = earlier.first_day + int(np.flatnonzero(earlier.count)[-1])  # it began at some time in a gap
    now = tuple(series.median[-1].tolist())
    measured = difference(now, (*found.rise[span].tolist(), 0, 0))  # for a gas that those days lack
    base = known(_around(series, onset, either_side, since_day), measured)
    return Episode(time, onset * DAY + 12 * HOUR, base, now, tuple(found.error[span].tolist()), time)
