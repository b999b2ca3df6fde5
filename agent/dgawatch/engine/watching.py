"""A reading's way through the engine: screen, window, gassing, forecast, diagnosis, alarms."""

from dataclasses import replace

import numpy as np

from dgawatch.alarms.outlook import Outlook, crossings
from dgawatch.engine.annunciation import describe, reconcile
from dgawatch.engine.history import summary
from dgawatch.engine.outputs import Kept, Reflagged, Refused
from dgawatch.engine.unit import Unit
from dgawatch.forecasting.forecaster import TOO_LITTLE_HISTORY, Trajectory
from dgawatch.gassing.episode import Episode
from dgawatch.payloads import Band, Forecast
from dgawatch.readings import CARE, DANGER, DAY, FAULT, GASES, HOUR, Flag, Ppm, Reading, iso, moment
from dgawatch.screening.clock import possible
from dgawatch.screening.falls import degassed
from dgawatch.screening.noise import medians
from dgawatch.screening.plausibility import dead
from dgawatch.screening.steps import Ruling, Sample, Shift
from dgawatch.window import Mark

NOT_TRUSTED = "The monitor gave no usable readings on the last day."
UNHEARD = ("silent", "link", "unreadable", "imported")
SURE_OF_A_CHANGE = 0.6
DEGASSED_DAYS = 3
DEGASSING_DAYS = 21  # the longest that treating the oil is taken to last


def take(unit: Unit, reading: Reading) -> None:
    """One monitor reading."""
    state, window, stamp = unit.state, unit.window, reading.time
    latest = state.clock.latest
    ordinary = latest is None or (stamp > latest and state.clock.problem is None)
    if reading.stamped and not ordinary and window.holds(stamp, reading.ppm):
        return
    time = state.clock.place(reading)
    if reading.arrived is None and not possible(time):
        unit.context.outputs.append(Refused(unit.name, f"the time {iso(time)} is impossible", reading))
        return
    if time == latest and not window.echoes(reading.ppm):
        time += 1  # another measurement under the same stamp
    own = stamp if time != stamp and reading.stamped else None
    if time != stamp:
        reading = replace(reading, time=time)
    if latest is not None and time <= latest:
        _late(unit, reading, latest // DAY)
        return

    closing = latest is not None and time // DAY > latest // DAY
    watched = _watched(unit)
    if state.problems:  # what only the box's clock or a bad message showed must not colour a gas decision
        state.problems = {code: text for code, text in state.problems.items() if code not in UNHEARD}
    if latest is not None and closing:  # first, so that the day's forecast is made only from before this reading
        close_day(unit, latest // DAY, time)
    flag, ruling = state.screen.check(time, reading.ppm, unit.monitor, _rising(unit, time) is not None)
    state.clock.latest, state.heard_s, state.unreadable = time, unit.context.state.listened_s, 0
    state.heard_running_s = unit.context.state.running_s
    if closing or latest is None:
        o2, n2, _ = reading.extras
        state.o2_n2 = o2 / n2 if o2 >= 0 and n2 > 0 else state.o2_n2
        unit.relevel()
    kept = Kept(reading, flag, own)
    window.add(kept)
    unit.context.outputs.append(kept)
    if flag is not Flag.REPEAT:
        state.measured_s = state.heard_s
        state.problems.pop("failure", None)
    stirred = _settle(unit, ruling, time)
    if stirred or closing or watched != _watched(unit) or unit.standing("monitor"):
        reconcile(unit, time)


def new_baseline(unit: Unit, time: int) -> None:
    state = unit.state
    state.baseline, state.marks = time, state.marks | Mark.BASELINE
    state.detector.new_baseline()
    state.track.new_baseline()


def clean_oil(unit: Unit, time: int) -> None:
    """The oil was degassed: nothing in it is left to alarm on, but what made the gas has not been put right."""
    state = unit.state
    if state.latched and (listed := describe(unit, "gassing")):
        note = f"The oil was degassed on {iso(time)[:10]}; the discharge has not been closed."
        state.unresolved = [
            *state.unresolved[-9:],
            listed.model_copy(update={"note": note, "unresolved": True, "active": False, "phase": "normal"}),
        ]
    state.unlatched, state.latched, state.unconfirmed = state.latched, None, None
    state.detector.end(time)
    state.holds.pop("accepted", None)
    state.outlook = Outlook()
    state.cleaned = time
    unit.relevel()


def name_cause(unit: Unit, episode: Episode, time: int) -> None:
    verdict = unit.context.diagnoser.cause_of_rise(episode.rise, episode.error, unit.tuning)
    episode.diagnosed = time
    # Near the border between two types of one family, the answer would otherwise flip from day to day.
    sibling = (
        verdict.cause and episode.cause and verdict.cause != episode.cause and verdict.cause[0] == episode.cause[0]
    )
    if (verdict.cause or episode.cause is None) and not (sibling and verdict.confidence < SURE_OF_A_CHANGE):
        episode.cause, episode.confidence, episode.note = verdict.cause, verdict.confidence, verdict.note


def _watched(unit: Unit) -> tuple[object, ...]:
    state = unit.state
    return (*state.problems, *state.screen.problems.values(), state.clock.problem is None, state.unconfirmed is None)


def _settle(unit: Unit, ruling: Ruling, time: int) -> bool:
    """Pass on the readings that screening has settled. Returns whether the alarms need a look."""
    state, detector, screen = unit.state, unit.state.detector, unit.state.screen
    unconfirmed = state.unconfirmed
    if ruling.spikes or len(ruling.accepted) > 1:
        state.unconfirmed = None
        settled = [replace(sample, flag=Flag.SPIKE) for sample in ruling.spikes] + ruling.accepted[:-1]
        if ruling.shift:  # a day that holds readings from both sides of a step belongs to neither
            new_baseline(unit, ruling.accepted[0].time)
        if ruling.shift is Shift.RETURNED and state.unlatched and degassed(screen.steps.level, ruling.before):
            state.latched, state.unlatched, state.cleaned = state.unlatched, None, 0  # it was the monitor after all
            del state.unresolved[-1:]
        _reflag(unit, settled, time // DAY, bool(ruling.shift))
    if not ruling.accepted:
        return False
    state.latest = ruling.accepted[-1]
    if not unit.trusted:
        state.marks |= Mark.DOUBTFUL
    samples = ruling.accepted if unit.context.settings.alarms.gassing else []
    was = detector.episode
    graded, tentative = (was.severity, not was.confirmed) if was else (0, False)
    level, footing = screen.steps.level, screen.footing(unit.monitor)
    for sample in samples:
        detector.reading(sample, level, footing, unit.table.care, unit.tuning)
    if was and tentative and (detector.episode is None or detector.episode.opened < was.opened):
        _reflag(unit, [Sample(was.opened, was.now, Flag.SPIKE)], time // DAY, False)
    if episode := detector.episode:
        state.marks |= Mark.GASSING
        if unconfirmed and episode is not was:
            episode.opened = unconfirmed.opened  # it has been announced already
        young = time - episode.opened < DAY and time - episode.diagnosed >= HOUR
        if episode is not was or episode.severity != graded or young:
            name_cause(unit, episode, time)
    confirmed = len(screen.steps.trail) > 1 and not screen.reads_high
    worse = confirmed and state.outlook.reading(tuple(map(min, *screen.steps.trail[-2:])), footing.noise, unit.levels)
    if episode and episode is not was and episode.opened == time and not unit.quiet and len(unit.window.series):
        _forecast_now(unit, episode, time)
    return worse or bool(episode or was or ruling.shift)


def _reflag(unit: Unit, settled: list[Sample], open_day: int, shifted: bool) -> None:
    for sample in settled:
        unit.window.reflag(sample.time, sample.flag)
        unit.context.outputs.append(Reflagged(unit.name, sample.time, sample.flag))
    if not shifted and any(sample.time // DAY == open_day - 1 for sample in settled):
        _summarise(unit, open_day - 1, unit.window.marks(open_day - 1))


def _late(unit: Unit, reading: Reading, open_day: int) -> None:
    """It joins the history and decides nothing."""
    window, screen, day = unit.window, unit.state.screen, reading.time // DAY
    if window.has_time(reading.time):
        return
    failure = dead(unit.monitor.plausibility.masked(reading.ppm)[0], screen.steps.level, screen.noise.sigma)
    kept = Kept(reading, failure or (Flag.REPEAT if window.echoes(reading.ppm) else Flag.LATE))
    unit.context.outputs.append(kept)
    if day >= open_day - 1:
        window.add(kept)
    if day == open_day - 1 and kept.flag is Flag.LATE:
        _summarise(unit, day, window.marks(day))
    elif day < open_day - 1 and kept.flag is Flag.LATE and not window.has_day(day):
        filled = summary(unit.name, day, [kept], unit.monitor.plausibility, 0)
        window.put(filled)
        unit.context.outputs.append(filled)


def _summarise(unit: Unit, day: int, marks: int) -> Ppm | None:
    readings, baseline = unit.window.readings(day), unit.state.baseline
    if baseline and marks & Mark.BASELINE:
        readings = [kept for kept in readings if kept.reading.time >= baseline]
    closed = summary(unit.name, day, readings, unit.monitor.plausibility, int(marks))
    unit.window.put(closed)
    unit.context.outputs.append(closed)
    return closed.median if closed.count else None


def close_day(unit: Unit, day: int, time: int) -> None:
    state, window, detector = unit.state, unit.window, unit.state.detector
    median = _summarise(unit, day, state.marks)
    falling = len(state.screen.steps.pending) > 1
    window.forget_before(time // DAY - 1)
    # A new baseline waits for a day that has readings.
    state.marks = 0 if median else state.marks & Mark.BASELINE
    if median is None or falling:
        state.outlook.crossings = {}
        _publish(unit, (day + 1) * DAY, day + 1, None, NOT_TRUSTED)
        return
    if detector.episode and not detector.episode.confirmed:
        return  # the day ended on a jump, and the next reading will say what it was
    series, noise = window.series, state.screen.noise.sigma
    since_day = (state.baseline or 0) // DAY
    if max(unit.standing("gassing"), unit.standing("condition")) < FAULT:
        state.screen.lapse_doubt(time)
    if unit.trusted and _degassed_lately(unit):
        clean_oil(unit, time)
    if unit.context.settings.alarms.gassing:
        detector.day(series, since_day, state.screen.footing(unit.monitor), unit.tuning)
    if detector.episode and detector.episode.risen >= day * DAY:
        name_cause(unit, detector.episode, time)
    if unit.trusted:
        detector.expire((day + 1) * DAY)
    path = _predict(unit, (day + 1) * DAY)
    state.track.observed(day, median)
    if path:
        state.track.issued(day, path, median)
    recent = series.between(max(day - 2, since_day), day)
    filtered = tuple(map(min, median, medians(recent.median.tolist()))) if detector.episode is None else median
    count = max(int(recent.count.sum()), 1)
    error = tuple(2 * s / count**0.5 for s in noise)
    state.outlook.day(filtered, error, path, unit.levels, unit.context.diagnoser)
    if not unit.trusted:
        state.outlook.hold(max(CARE, unit.standing("condition")) if state.screen.reads_high else DANGER)
    _publish(unit, (day + 1) * DAY, day + 1, path, TOO_LITTLE_HISTORY)


def _degassed_lately(unit: Unit) -> bool:
    """Whether most of every gas of the last weeks has gone. To release a discharge, it must have stayed away."""
    state, series = unit.state, unit.window.series
    table, stay = series.median, DEGASSED_DAYS if state.latched else 1
    if len(table) > 7 and (table[-1] > 0.8 * table[-7]).any() and not series.table[-7:, -1].any():
        return False
    table = series.between(state.declared // DAY + 1, series.last_day).median
    known = table[~np.isnan(table).all(axis=1)][-DEGASSING_DAYS:]
    if len(known) <= stay or state.cleaned > (series.last_day - DEGASSING_DAYS) * DAY:
        return False
    before, now = (tuple(np.fmax.reduce(days).tolist()) for days in (known[:-stay], known[-stay:]))
    return degassed(before, now)


def _rising(unit: Unit, time: int) -> Episode | None:
    episode = unit.state.detector.episode
    return episode if episode and not episode.frozen and time - episode.risen < 3 * DAY else None


def _predict(unit: Unit, time: int) -> Trajectory | None:
    forecaster, episode = unit.forecaster, _rising(unit, time)
    if forecaster is None or unit.quiet:
        return None
    days = max((time - episode.onset) / DAY, 1) if episode else 0
    return forecaster.forecast(unit.window.series, gassing_days=days)


def _forecast_now(unit: Unit, episode: Episode, time: int) -> None:
    """Gassing has started, so the morning's forecast is out of date. The latest reading stands for today."""
    forecaster, day = unit.forecaster, time // DAY
    if forecaster:
        today = summary(unit.name, day, unit.window.readings(day), unit.monitor.plausibility, Mark.GASSING)
        series = unit.window.series.with_day(replace(today, median=episode.now))
        if path := forecaster.forecast(series, gassing_days=1):
            unit.state.outlook.crossings = crossings(episode.now, path, unit.levels)
            _publish(unit, time, day + 1, path, None)


def _publish(unit: Unit, time: int, start_day: int, path: Trajectory | None, note: str | None) -> None:
    if unit.quiet or not unit.context.publish_forecasts:
        return
    gases = {}
    if path:
        bands = np.round(np.array([path.median, path.low, path.high], np.float64), 2).transpose(1, 0, 2).tolist()
        gases = {gas: Band(median=m, low=lo, high=hi) for gas, (m, lo, hi) in zip(GASES, bands) if m[0] == m[0]}
    forecast = Forecast(
        transformer=unit.name,
        time=moment(time),
        start=moment(start_day * DAY).date(),
        gases=gases,
        limits=unit.state.outlook.crossings,
        note=None if gases else note,
    )
    unit.context.outputs.append(forecast)
