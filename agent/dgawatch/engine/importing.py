"""Past readings, which fill the window and teach the noise but announce nothing."""

from collections.abc import Sequence
from dataclasses import replace

from dgawatch.alarms.outlook import Outlook
from dgawatch.engine.annunciation import GAS_ALARMS
from dgawatch.engine.outputs import Backfill, Kept, Reflagged, Refused
from dgawatch.engine.sampling import RECENT_S, take_sample
from dgawatch.engine.state import UnitState
from dgawatch.engine.unit import Unit
from dgawatch.engine.watching import close_day, take
from dgawatch.readings import DAY, Reading, iso
from dgawatch.window import Day

NEWS_S = 30 * DAY  # older gassing is history


def warm_up(unit: Unit, readings: Sequence[Reading], now: int) -> None:
    state, latest = unit.state, unit.state.clock.latest
    monitor = [reading for reading in readings if reading.source == "monitor"]
    if latest is not None:
        _backfill(unit, [reading for reading in monitor if reading.time <= latest], latest // DAY)
    newer = [reading for reading in monitor if latest is None or reading.time > latest]
    unit.quiet = True
    for reading in newer:
        take(unit, reading)
    if newer and (age_s := now - newer[-1].time) > 2 * DAY:
        state.problems["imported"] = f"Its newest reading is an imported one of {iso(newer[-1].time)[:10]}."
        if age_s > NEWS_S and not any(map(unit.standing, GAS_ALARMS)):
            state.detector.end(newer[-1].time)
            state.outlook = Outlook(ppm=state.outlook.ppm)
    for reading in readings:
        if reading.source == "lab":
            # A laboratory's report comes days after the sample, and is still news.
            unit.quiet = now - reading.time > RECENT_S
            take_sample(unit, reading)
    unit.quiet = False


def _backfill(unit: Unit, readings: list[Reading], open_day: int) -> None:
    """Readings from before the newest are screened apart, so that they disturb nothing that has been decided."""
    if not readings:
        return
    context, window = replace(unit.context, outputs=[], start=None, forecasters={}), unit.window
    apart = Unit(unit.name, UnitState(), context)
    apart.quiet = True
    for reading in readings:
        take(apart, reading)
    if apart.state.clock.latest is not None:
        close_day(apart, apart.state.clock.latest // DAY, apart.state.clock.latest + DAY)
    flags = {output.time: output.flag for output in context.outputs if isinstance(output, Reflagged)}
    days = {output.day: output for output in context.outputs if isinstance(output, Day)}
    for output in context.outputs:
        if isinstance(output, Refused):
            unit.context.outputs.append(output)
        elif isinstance(output, Kept) and not window.has_time(time := output.reading.time):
            kept = replace(output, flag=flags.get(time, output.flag))
            unit.context.outputs.append(kept)
            if time // DAY >= open_day - 1:
                window.add(kept)
    for day in days.values():
        if day.day < open_day:
            unit.context.outputs.append(Backfill(day))
            if not window.has_day(day.day):
                window.put(day)
