"""How one transformer's own forecasts have done against repeating the last value."""

from collections.abc import Sequence
from math import exp, isnan, log

from pydantic import BaseModel

from dgawatch.forecasting.features import HORIZONS
from dgawatch.forecasting.forecaster import Trajectory
from dgawatch.readings import GASES

# Only some forecasts wait for the longer horizons, which keeps the checkpoint small.
EVERY_DAYS = {1: 1, 7: 2, 30: 6}
MEMORY_DAYS = 365
MIN_SCORED = 5
STILL_PPM = 0.02  # a gas that moves less than this says nothing about a forecast


class Waiting(BaseModel):
    due: int
    horizon: int
    gases: list[tuple[int, float, float]]  # gas, forecast, last value


class Score(BaseModel):
    """Sums of absolute errors for each gas, fading over MEMORY_DAYS."""

    scored: int = 0
    count: list[float] = [0.0] * len(GASES)
    own: list[float] = [0.0] * len(GASES)
    last_value: list[float] = [0.0] * len(GASES)


class Track(BaseModel):
    waiting: list[Waiting] = []
    scores: dict[int, Score] = {}

    def issued(self, day: int, trajectory: Trajectory, last_value: Sequence[float]) -> None:
        """Keep a forecast made from the days up to `day`, whose median was `last_value`."""
        for horizon in HORIZONS:
            if day % EVERY_DAYS[horizon] == 0:
                pairs = enumerate(zip(trajectory.median[:, horizon - 1].tolist(), map(float, last_value)))
                gases = [(gas, round(own, 3), round(last, 3)) for gas, (own, last) in pairs if not isnan(own + last)]
                self.waiting.append(Waiting(due=day + horizon, horizon=horizon, gases=gases))

    def observed(self, day: int, median: Sequence[float]) -> None:
        """Score the forecasts of a day that has closed, and forget those of days that never came."""
        for forecast in self.waiting:
            if forecast.due == day:
                self._score(forecast, median)
        self.waiting = [forecast for forecast in self.waiting if forecast.due > day]

    def new_baseline(self) -> None:
        """Forecasts made before a degassing say nothing about the days after it."""
        self.waiting = []

    def summary(self) -> dict[str, float]:
        """Own error over the last value's, as a geometric mean over the gases, for `1d`, `7d` and `30d`."""
        summary = {}
        for horizon, score in sorted(self.scores.items()):
            sums = zip(score.count, score.own, score.last_value)
            logs = [log(max(own / last, 0.001)) for count, own, last in sums if last > STILL_PPM * count]
            if logs and score.scored >= MIN_SCORED:
                summary[f"{horizon}d"] = round(exp(sum(logs) / len(logs)), 3)
        return summary

    def _score(self, forecast: Waiting, median: Sequence[float]) -> None:
        measured = [(gas, own, last) for gas, own, last in forecast.gases if not isnan(median[gas])]
        if not measured:
            return
        if forecast.horizon not in self.scores:
            self.scores[forecast.horizon] = Score()
        score, keep = self.scores[forecast.horizon], 1 - EVERY_DAYS[forecast.horizon] / MEMORY_DAYS
        score.scored += 1
        for gas, own, last in measured:
            truth = float(median[gas])
            score.count[gas] = keep * score.count[gas] + 1
            score.own[gas] = keep * score.own[gas] + abs(truth - own)
            score.last_value[gas] = keep * score.last_value[gas] + abs(truth - last)
