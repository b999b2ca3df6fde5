"""Laboratory samples: stored as such, diagnosed, and compared with the monitor. They enter no noise or trend."""

from dgawatch.engine.annunciation import reconcile
from dgawatch.engine.outputs import Kept
from dgawatch.engine.unit import Unit
from dgawatch.payloads import LabResult
from dgawatch.readings import DAY, GASES, NO_PPM, Flag, Ppm, Reading, by_gas, moment
from dgawatch.screening.laboratory import disagreeing, drift
from dgawatch.screening.noise import medians
from dgawatch.screening.steps import Sample

KEPT_SAMPLES = 6  # IEEE C57.104 takes its rates from at most six
NEAR_DAYS = 2
RECENT_S = 90 * DAY


def take_sample(unit: Unit, reading: Reading) -> None:
    state, time = unit.state, reading.time
    ppm, flag = unit.monitor.plausibility.masked(reading.ppm)
    unit.context.outputs.append(Kept(reading, Flag.OK if flag is Flag.SATURATED else flag))
    monitor = _monitor_then(unit, time)
    # A report gives the day but seldom the hour, which matters while the gas is moving.
    moving = state.detector.episode and time > state.detector.episode.onset - DAY and state.detector.episode.jumped
    apart = [] if moving else disagreeing(ppm, monitor)
    earlier = [sample for sample in state.lab_samples if sample.time < time]
    levels = unit.context.diagnoser.levels(unit.tuning, moment(time).year, state.o2_n2)
    history = [((time - sample.time) / DAY, sample.ppm) for sample in earlier]
    result = LabResult(
        transformer=unit.name,
        time=moment(time),
        gases=by_gas(ppm),
        monitor=by_gas(monitor),
        disagrees=[GASES[gas] for gas in apart],
        diagnosis=unit.context.diagnoser.diagnose(ppm, levels, unit.tuning, history),
    )
    unit.context.outputs.append(result)
    if state.lab_samples and time < state.lab_samples[-1].time:
        return
    state.lab, state.lab_samples = result, [*earlier[1 - KEPT_SAMPLES :], Sample(time, ppm)]
    now = max(state.clock.latest or time, time)
    if apart and now - time < RECENT_S:
        state.problems["lab"] = drift(ppm, monitor, apart)
    elif result.monitor:
        state.problems.pop("lab", None)
    reconcile(unit, now)


def _monitor_then(unit: Unit, time: int) -> Ppm:
    day, latest = time // DAY, unit.state.latest
    if latest and 0 <= day - latest.time // DAY <= NEAR_DAYS:
        return unit.state.screen.steps.level
    for near in range(NEAR_DAYS + 1):
        days = unit.window.series.between(day - near, day + near)
        if days.count.any():
            return medians(days.median.tolist())
    return NO_PPM
