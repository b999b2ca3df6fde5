"""What the passing of time alone brings: silence, overdue confirmation, expiry and reminders."""

from dgawatch.engine.annunciation import announce, carrier, reconcile
from dgawatch.engine.unit import Unit
from dgawatch.engine.watching import name_cause, take
from dgawatch.readings import DAY, FAULT, HOUR, MINUTE, moment

MISSED_READINGS = 3
DEAF_S = DAY  # without the broker for this long, one alarm says so for every monitor behind it


def tick(unit: Unit, time: int) -> bool:
    """Returns whether anything changed."""
    state, site = unit.state, unit.context.state
    readings = state.assembly.overdue(site.listened_s)
    for reading in readings:
        take(unit, reading)
    # A sister that carried the shared monitor's alarm may have recovered.
    uncarried = bool(unit.sisters and unit.problems) and not unit.standing("monitor") and not carrier(unit)
    stirred = [uncarried, _link(unit), _silence(unit), _overdue(unit, time), _expiry(unit, time)]
    if any(stirred):
        reconcile(unit, time)
    return _remind(unit, time) or any(stirred) or bool(readings)


def cut_off(unit: Unit) -> bool:
    site = unit.context.state
    return site.deaf_s > DEAF_S and site.running_s - unit.state.heard_running_s > DEAF_S


def _link(unit: Unit) -> bool:
    problems = unit.state.problems
    if not cut_off(unit):
        return problems.pop("link", None) is not None
    known, problems["link"] = "link" in problems, "The agent has not reached its broker for over a day."
    return not known


def _silence(unit: Unit) -> bool:
    state = unit.state
    silent_s = unit.context.state.listened_s - state.heard_s
    if silent_s <= HOUR or "silent" in state.problems or (state.lab and state.clock.latest is None):
        return False
    # A learned cadence may be the quick one that a monitor uses during an event.
    patient = unit.monitor.cadence_s is None and unit.standing("gassing") < FAULT
    learning = unit.monitor.cadence_s is None and 0 < len(state.screen.gaps_s) + (state.latest is not None) < 4
    least_s = 2 * DAY if learning else DAY if patient else HOUR if unit.monitor.cadence_s else 12 * HOUR
    if silent_s <= max(MISSED_READINGS * unit.cadence_s, least_s):
        return False
    since = state.clock.latest and f"{moment(state.clock.latest):%Y-%m-%d %H:%M} UTC"
    state.problems["silent"] = f"It has been silent since {since}." if since else "It has never reported."
    return True


def _overdue(unit: Unit, time: int) -> bool:
    state, screen = unit.state, unit.state.screen
    if len(screen.steps.pending) != 1 or state.unconfirmed or not unit.context.settings.alarms.gassing:
        return False
    if unit.context.state.listened_s - state.measured_s <= 2 * unit.cadence_s or "bad" in screen.problems:
        return False
    sample = screen.steps.pending[0]
    if sample.time <= state.detector.ended or not screen.steps.could_be_fault(sample, screen.noise.sigma):
        return False
    state.unconfirmed = state.detector.unconfirmed(sample, screen.footing(unit.monitor), unit.table.care, unit.tuning)
    if state.unconfirmed:
        name_cause(unit, state.unconfirmed, time)
    return state.unconfirmed is not None


def _expiry(unit: Unit, time: int) -> bool:
    state, expired = unit.state, False
    for kind, hold in list(state.holds.items()):
        if hold.until.timestamp() <= time:
            del state.holds[kind]
            unit.relevel()
            expired = True
    for name, alarm in state.alarms.items():
        if alarm.shelf and alarm.shelf.until <= time:
            announce(unit, name, alarm.unshelve(), time)
            expired = True
    return expired


def _remind(unit: Unit, time: int) -> bool:
    settings, sent = unit.context.settings.alarms, False
    if "out_of_service" not in unit.state.holds:
        for kind, alarm in unit.state.alarms.items():
            every_s = settings.remind_minutes * MINUTE
            if alarm.standing >= FAULT and (
                event := alarm.remind(unit.context.state.running_s, every_s, settings.reminders)
            ):
                announce(unit, kind, event, time, reminder=alarm.reminders)
                sent = True
    return sent
