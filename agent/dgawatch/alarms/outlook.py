"""The state of the oil now and ahead, held steady enough to alarm on."""

from dataclasses import dataclass, field, replace
from math import inf
from operator import gt

import numpy as np

from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.diagnosis.limits import Levels
from dgawatch.forecasting.forecaster import Trajectory
from dgawatch.payloads import SEVERITIES, Crossing
from dgawatch.readings import CARE, DANGER, FAULT, GASES, NO_PPM, NORMAL, STATES, Gas, Ppm

AHEAD_DAYS = np.array([3, 7, 14, 21, 30])
CLEAR_MARGIN, CLEAR_DAYS = 1.2, 7
FORECAST_DAYS_TO_RAISE, FORECAST_DAYS_TO_CLEAR = 3, 14
FORECAST_LEAST_GROWTH = 1.1  # creeping up to a limit is no news until it is passed
ACCEPT_MARGIN = 1.25


@dataclass(slots=True)
class Held:
    """A state that changes only once the evidence has lasted."""

    state: int = NORMAL
    days: int = 0  # above it if positive, below it if negative

    def update(self, at_least: int, at_most: int, to_rise: int, to_fall: int) -> None:
        if at_least > self.state:
            self.days = max(self.days, 0) + 1
        elif at_most < self.state:
            self.days = min(self.days, 0) - 1
        else:
            self.days = 0
        if self.days >= to_rise or self.days <= -to_fall:
            self.state, self.days = at_least if self.days > 0 else at_most, 0


@dataclass(slots=True)
class Outlook:
    present: Held = field(default_factory=Held)
    ppm: Ppm = NO_PPM  # the filtered reading that `present` was judged on
    ahead: Held = field(default_factory=Held)
    ahead_days: int = 0
    ahead_ppm: Ppm = NO_PPM
    crossings: dict[Gas, Crossing] = field(default_factory=dict)

    def reading(self, level: Ppm, noise: Ppm, levels: Levels) -> bool:
        """Fault and danger do not wait for the day to close. Returns whether the state rose."""
        at_least = [x - 2 * s for x, s in zip(level, noise)]
        if self.crossings:  # they date from midnight, and a limit passed since is no longer ahead
            least = dict(zip(GASES, at_least))
            self.crossings = {gas: one for gas, one in self.crossings.items() if not least[gas] > one.limit}
        for state, limits in ((DANGER, levels.danger), (FAULT, levels.fault)):
            if state > self.present.state and any(map(gt, at_least, limits)):
                self.present, self.ppm = Held(state), level
                return True
        return False

    def day(self, ppm: Ppm, error: Ppm, path: Trajectory | None, levels: Levels, diagnoser: Diagnoser) -> None:
        now, margin = np.array(ppm), np.array(error)
        rows = [now - margin, now * CLEAR_MARGIN + margin]
        if path:
            future = path.median[:, AHEAD_DAYS - 1].T
            rows += list(np.where(future > now * FORECAST_LEAST_GROWTH + 2 * margin, future, np.fmin(future, now)))
        at_least, at_most, *predicted = diagnoser.states(np.array(rows), levels).tolist()
        self.present.update(at_least, at_most, 1, CLEAR_DAYS)
        self.ppm = ppm
        self.crossings = crossings(ppm, path, levels) if path else {}
        if not predicted:
            return
        worst = max(predicted)
        if worst > max(self.present.state, at_least):
            first = predicted.index(worst)
            # AHEAD_DAYS are few, so a gas may reach that state's limit well before the first of them to show it.
            sooner = [one.days for one in self.crossings.values() if one.days and one.state == STATES[worst]]
            self.ahead_days, self.ahead_ppm = min([int(AHEAD_DAYS[first]), *sooner]), tuple(rows[2 + first].tolist())
        news = worst if (rows[-1] > now).any() and worst > self.present.state else NORMAL
        self.ahead.update(news, news, FORECAST_DAYS_TO_RAISE, FORECAST_DAYS_TO_CLEAR)
        if self.ahead.state <= self.present.state:
            self.ahead.state = NORMAL

    def hold(self, most: int) -> None:
        """A monitor that is not trusted lowers no state until it has had a trusted day."""
        self.present = Held(min(self.present.state, most), max(self.present.days, 2 - CLEAR_DAYS))
        self.ahead.days = 0

    @property
    def forecast_severity(self) -> int:
        return max(self.ahead.state - 1, CARE) if self.ahead.state > self.present.state else NORMAL


def crossings(ppm: Ppm, path: Trajectory, levels: Levels) -> dict[Gas, Crossing]:
    """For each gas whose band reaches its next limit, the days until it does."""
    found = {}
    for gas, (now, top, *ladder) in enumerate(zip(ppm, path.high.max(axis=1).tolist(), *levels.rows.tolist())):
        step = next((step for step, limit in enumerate(ladder) if now <= limit < inf), None)
        if step is not None and top > ladder[step]:
            over = [np.flatnonzero(band[gas] > ladder[step]) for band in (path.median, path.high, path.low)]
            days, earliest, latest = (int(days[0]) + 1 if len(days) else None for days in over)
            found[GASES[gas]] = Crossing(
                limit=ladder[step], state=SEVERITIES[step], days=days, earliest=earliest or 1, latest=latest
            )
    return found


def accepting(levels: Levels, accepted: Ppm) -> Levels:
    """The levels, re-armed above what an engineer has accepted. Danger never moves."""

    def raised(limits: Ppm, margin: float) -> Ppm:
        return tuple(
            max(limit, min(x * margin, top)) if x == x else limit
            for limit, x, top in zip(limits, accepted, levels.danger)
        )

    rows = raised(levels.care, ACCEPT_MARGIN), raised(levels.fault, ACCEPT_MARGIN**2), levels.danger
    sources = tuple(
        tuple(source if new == old else "re-armed above the accepted level" for source, new, old in zip(*row))
        for row in zip(levels.sources, rows, levels.rows.tolist())
    )
    return replace(levels, care=rows[0], fault=rows[1], sources=sources)
