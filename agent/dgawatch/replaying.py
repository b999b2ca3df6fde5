"""Drives the engine over history, making the ticks and refits that the live agent would have had."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.engine import Engine
from dgawatch.engine.entries import Tick
from dgawatch.engine.outputs import Output
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.forecasting.loading import load_forecaster
from dgawatch.readings import DAY, HOUR, Reading
from dgawatch.screening.clock import possible
from dgawatch.settings import Settings, Tuning
from dgawatch.window import Day, Series

TICK_S = HOUR


class Replay:
    """Iterate over `run` for the engine's outputs. `engine` then holds the final statuses."""

    def __init__(self, settings: Settings, refit: bool = True, forecasts: bool = True) -> None:
        # Nobody is there to acknowledge, so reminders would follow every fault.
        self._settings = settings.model_copy(update={"alarms": settings.alarms.model_copy(update={"reminders": 0})})
        self._start, self._refit = load_forecaster(settings.forecast.model), refit
        self._forecasters: dict[str, Forecaster] = {}
        diagnoser = load_diagnoser(settings)
        self.engine = Engine(self._settings, diagnoser, self._start, publish_forecasts=forecasts, expect_listed=False)

    def run(self, readings: Iterable[Reading]) -> Iterator[Output]:
        """The readings must be in time order."""
        step, every_s = self.engine.step, round(self._settings.forecast.refit_days * DAY)
        ticked = refit_due = heard = 0
        for reading in readings:
            if possible(reading.time):
                hour = reading.time - reading.time % TICK_S
                if not ticked:
                    ticked, refit_due = hour, hour + every_s
                while ticked < hour:
                    # A few days into a gap in every file, every silence has been noticed.
                    elapsed = TICK_S if hour - ticked < DAY or ticked < heard + 4 * DAY else DAY
                    ticked += elapsed
                    yield from step(Tick(ticked, elapsed))
                heard = hour
                if self._refit and hour >= refit_due:
                    self._refit_now(hour // DAY)
                    refit_due = hour + every_s
            yield from step(reading)

    def _refit_now(self, seed: int) -> None:
        from dgawatch.forecasting.refit import refit

        for result in refit(self.engine.series(), self._settings, self._forecasters, self._start, seed):
            if result.forecaster:
                self._forecasters[result.group] = result.forecaster
                self.engine.use_forecaster(result.group, result.forecaster)


def replay(
    readings: Iterable[Reading], settings: Settings, refit: bool = True, forecasts: bool = True
) -> Iterator[Output]:
    return Replay(settings, refit, forecasts).run(readings)


def sharing(settings: Settings, monitors: Mapping[str, str]) -> Settings:
    """The settings, with the shared monitors that a file shows unless the site file names others."""
    shared = {
        name: settings.transformers.get(name, Tuning()).model_copy(update={"monitor": monitor})
        for name, monitor in monitors.items()
        if settings.tuning(name).monitor is None
    }
    return settings.model_copy(update={"transformers": settings.transformers | shared})


def daily_series(readings: Iterable[Reading], settings: Settings) -> dict[str, Series]:
    """Each transformer's whole history as screened and marked days."""
    engine, days = Engine(settings, load_diagnoser(settings), None, publish_forecasts=False), defaultdict(list)
    for reading in readings:
        for output in engine.step(reading):
            if isinstance(output, Day):
                days[output.transformer].append(output)
    return {name: Series.of(own) for name, own in days.items()}
