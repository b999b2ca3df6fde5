"""The engine on simulated readings, with ticks, commands and restarts, and no service around it."""

from dataclasses import replace
from functools import cache
from itertools import count
from math import nan

from dgawatch.commands import parse_command
from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.engine import Engine
from dgawatch.engine.entries import Order, Tick
from dgawatch.engine.outputs import Audit, Backfill, Checkpoint, History, Kept, Reflagged, Refused
from dgawatch.forecasting.loading import load_forecaster
from dgawatch.payloads import Event
from dgawatch.readings import DAY, GASES, HOUR, iso
from dgawatch.settings import Settings
from dgawatch.simulation.monitors import HEALTHY, NOISE, Failure, Fault, Unit, simulate
from dgawatch.window import WINDOW_DAYS, Day

START = 20_000 * DAY
models = cache(lambda: (load_diagnoser(Settings()), load_forecaster(None)))


def simulated(name="T1", days=100, seed=0, faults=(), failure=None, edits=(), **monitor):
    """Readings from a description in plain data, as in scenarios.toml."""
    unit = Unit(
        name,
        baseline=tuple(monitor.get("baseline", {}).get(gas, ppm) for gas, ppm in zip(GASES, HEALTHY)),
        faults=tuple(Fault(*fault) for fault in faults),
        failure=Failure(*failure) if failure else None,
        cadence_s=round(monitor.get("cadence_h", 4) * HOUR),
        noise=tuple(monitor.get("noise", 1) * sigma for sigma in NOISE),
    )
    readings = []
    for reading in simulate(unit, START, days, seed):
        ppm, day = dict(zip(GASES, reading.ppm)), (reading.time - START) / DAY
        applying = [edit for edit in edits if edit["from"] <= day < edit.get("to", days)]
        for edit in applying:
            ppm = {gas: x * edit.get("times", {}).get(gas, edit.get("times_all", 1)) for gas, x in ppm.items()}
            ppm = {gas: x + edit.get("plus", {}).get(gas, 0) for gas, x in ppm.items()} | edit.get("set", {})
        digits, measured = monitor.get("digits", 1), monitor.get("gases", GASES)
        values = tuple(round(float(x), digits) if gas in measured else nan for gas, x in ppm.items())
        if not any(edit.get("gap") for edit in applying):
            polls = range(0, unit.cadence_s, round(monitor.get("poll_h", unit.cadence_s / HOUR) * HOUR))
            readings += [replace(reading, time=reading.time + late, ppm=values) for late in polls]
    return readings


class Rig:
    def __init__(self, **site):
        self.settings = Settings.model_validate({"alarms": {"reminders": 0}} | site)
        self.engine = Engine(self.settings, *models())
        self.outputs, self.now = [], START
        self._states, self._ids = {}, count()

    def step(self, entry):
        outputs = self.engine.step(entry)
        for output in outputs:
            if isinstance(output, Refused) and output.error:
                raise output.error
        self.outputs += outputs
        return outputs

    def wait_until(self, day, listening=True):
        while self.now + HOUR <= START + day * DAY:
            self.now += HOUR
            self.step(Tick(self.now, HOUR, listening))

    def feed(self, readings, first_day=0, last_day=1e6):
        for reading in sorted(readings, key=lambda reading: reading.time):
            if first_day <= (day := (reading.time - START) / DAY) < last_day:
                self.wait_until(day + 1e-9)
                self.step(reading)
        return self

    def command(self, action, transformer="T1", retained=False, **fields):
        sent = {"id": f"c{next(self._ids)}", "time": iso(self.now), "by": "duty", "transformer": transformer}
        outputs = self.step(Order(parse_command(sent | fields | {"action": action}), self.now, retained))
        return next(output.reply for output in outputs if isinstance(output, Audit))

    def restart(self):
        checkpoint = self.engine.checkpoint()
        self._states |= checkpoint.transformers
        self.engine = Engine(self.settings, *models(), Checkpoint(checkpoint.site, self._states), self._recall)

    def of(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]

    def events(self, alarm=None):
        return [event for event in self.of(Event) if alarm in (None, event.alarm)]

    def heard(self, alarm=None):
        return [event for event in self.events(alarm) if event.event in ("raised", "escalated")]

    def stored(self, name="T1"):
        """By time, as the database would hold them."""
        rows = {}
        for output in self.outputs:
            if isinstance(output, Kept) and (output.reading.transformer, output.reading.source) == (name, "monitor"):
                rows.setdefault(output.reading.time, output)
            elif isinstance(output, Reflagged) and output.transformer == name:
                rows[output.time] = replace(rows[output.time], flag=output.flag)
        return dict(sorted(rows.items()))

    def _recall(self, name):
        days, rows = {}, self.stored(name)
        for output in self.outputs:
            if isinstance(output, Day) and output.transformer == name:
                days[output.day] = output
            elif isinstance(output, Backfill) and output.day.transformer == name:
                days.setdefault(output.day.day, output.day)
        newest_day, newest_time = max(days, default=0), max(rows, default=0)
        return History(
            [days[day] for day in sorted(days) if day > newest_day - WINDOW_DAYS],
            [kept for time, kept in rows.items() if time // DAY >= newest_time // DAY - 1],
        )


def day_of(event):
    return (event.time.timestamp() - START) / DAY
