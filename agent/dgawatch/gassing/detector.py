"""Opens and ends episodes of gassing: from each reading for jumps, and from each day for slow rises."""

from dataclasses import dataclass, field
from math import hypot, nan

import numpy as np

from dgawatch.gassing.episode import FAULT_DAYS, Episode, difference, known, leak
from dgawatch.gassing.trend import FLOOR_PPM, LAGS, TYPICAL_RATE, Trend, trend
from dgawatch.readings import C2H2, CO, CO2, DAY, H2, HOUR, NO_PPM, Ppm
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
PAUSE_S = 7 * DAY  # before more gas is a new episode
QUIET_DAYS = 10  # with readings and no rise, before an episode ends
JUMP_FLOORS, RATES = (1.5 * FLOOR_PPM).tolist(), TYPICAL_RATE.tolist()
ZEROS = (0.0,) * 5


@dataclass(slots=True)
class Detector:
    reference: Sample | None = None  # the last closed day, which readings are compared with
    early: list[Ppm] = field(default_factory=list)  # stand in for it on a first day
    wander: Ppm = ZEROS  # the standard error of a day's ordinary change
    rate: Ppm = NO_PPM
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
        twice, alone = min(score, self.previous_score) > JUMP_TWICE, gases >= 2 and score > JUMP_ALONE
        confirmed = tuple(map(min, ppm, self.previous))
        self.previous, self.previous_score = ppm, score
        if episode and not episode.confirmed:
            episode.confirmed = True
            if score < GOES_ON:
                episode = self.episode = self.superseded
            self.superseded = None
        if reference and (twice or alone):
            if episode is None or _superseded(episode, time, ppm[C2H2] - reference.ppm[C2H2], errors):
                self.superseded = None if twice else episode
                onset = max(reference.time, self.calm)
                episode = self.episode = Episode(time, onset, reference.ppm, ppm, errors, time, time, confirmed=twice)
            if not episode.frozen:
                episode.risen = episode.quickened = episode.jumped = time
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
        episode = Episode(time, onset, self.reference.ppm, sample.ppm, errors, time, time, confirmed=False)
        if not footing.reads_high:
            episode.grade(sample.ppm, self.month_ago, footing.noise, typical, tuning)
        return episode

    def day(self, series: Series, since_day: int, footing: Footing, tuning: Tuning) -> None:
        """Take a closed day that has readings. `since_day` is that of the last new baseline."""
        found, time, episode = trend(series, footing, self.ended // DAY + 1), (series.last_day + 1) * DAY, self.episode
        today = series.median[-1]
        self.reference, self.early = Sample(time - 12 * HOUR, tuple(today.tolist())), []
        self.wander, self.rate = tuple(found.error[0].tolist()), tuple(found.rate.tolist())
        if tuning.tap_changer_leaks:
            found.rise[found.rise[:, C2H2] > 2 * found.rise[:, H2], C2H2] = 0
        if footing.ceiling is not NO_PPM:
            found.rise[:, today[:5] < footing.ceiling[:5]] = 0
        scores = found.scores() * tuning.sensitivity
        if episode and not episode.frozen:  # the longer spans would only find this episode again
            fresh = scores[: QUICK_SPANS if time - episode.quickened > PAUSE_S else 0]
        else:
            fresh = scores
        if fresh.max(initial=0) > TREND_OPENS:
            episode = self.episode = _opened(series, found, int(fresh.argmax()), max(since_day, self.ended // DAY))
        if episode and not episode.frozen:
            if scores[:QUICK_SPANS].max() > GOES_ON / 2:
                episode.quickened = time
            if scores[: SPANS_AFTER_A_JUMP if episode.jumped else None].max() > GOES_ON:
                episode.risen = time
            span = min(int(np.searchsorted(LAGS, (time - episode.onset) / DAY)), len(LAGS) - 1)
            episode.error = tuple(found.error[span].tolist())
            self.month_ago = _around(series, series.last_day - FAULT_DAYS, 1, since_day)

    def expire(self, time: int) -> None:
        """Count a day of trusted readings. Days without them end nothing."""
        if episode := self.episode:
            episode.quiet_days = episode.quiet_days + 1 if time - episode.risen >= DAY else 0
            if episode.quiet_days >= QUIET_DAYS:
                self.end(episode.risen)

    def close(self, latest: Sample | None, level: Ppm) -> None:
        """An engineer has seen the gas so far: only more of it opens another episode."""
        self.end(latest.time if latest else 0)
        self.reference, self.previous_score = Sample(latest.time, level) if latest else None, 0.0

    def end(self, time: int) -> None:
        self.episode, self.ended, self.month_ago = None, time, NO_PPM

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
        errors = [
            hypot(1.2 * s, wander, floor + share * then, (rate * days if rate > 0 else 0.0) + most * unseen)
            for then, s, wander, floor, rate, most in zip(base, footing.noise, self.wander, floors, self.rate, RATES)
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
    """A jump is a new episode after a pause, or when it brings acetylene to one that had none."""
    arcing_now = acetylene > 5 * errors[C2H2] and not episode.rise[C2H2] > 3 * errors[C2H2]
    return episode.frozen or time - episode.quickened > PAUSE_S or (arcing_now and time - episode.opened > 2 * DAY)


def _around(series: Series, day: int, either_side: int, since_day: int) -> Ppm:
    day = max(day, since_day, series.first_day)
    return medians(series.between(max(day - either_side, since_day), day + either_side).median.tolist())


def _opened(series: Series, found: Trend, span: int, since_day: int) -> Episode:
    time, lag = (series.last_day + 1) * DAY, round(LAGS[span])
    onset = max(series.last_day - lag, since_day, series.first_day)
    now = tuple(series.median[-1].tolist())
    # The earlier days may all be missing; the rise was then measured from the last known ones.
    measured = difference(now, (*found.rise[span].tolist(), 0, 0))
    base = known(_around(series, onset, min(lag // 2, 3), since_day), measured)
    return Episode(time, onset * DAY + 12 * HOUR, base, now, tuple(found.error[span].tolist()), time, time)
