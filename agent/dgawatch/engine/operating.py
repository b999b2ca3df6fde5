"""Operators' actions on one transformer. A refusal is an InputError whose text is the reply."""

from dataclasses import replace

from dgawatch import commands
from dgawatch.alarms.lifecycle import Alarm, Words
from dgawatch.alarms.outlook import Held
from dgawatch.commands import Command
from dgawatch.engine.annunciation import GAS_ALARMS, announce, event_of, new_id, reconcile
from dgawatch.engine.outputs import Reflagged, Retain
from dgawatch.engine.unit import Unit
from dgawatch.engine.watching import clean_oil, new_baseline
from dgawatch.errors import InputError
from dgawatch.payloads import SEVERITIES, AlarmKind, Hold
from dgawatch.readings import CARE, DANGER, DAY, HOUR, NORMAL, Flag, iso, moment
from dgawatch.screening.screen import Screen
from dgawatch.screening.steps import Sample

MOST_REVIEW_S = 2 * 366 * DAY


def operate(unit: Unit, command: Command, time: int) -> str:
    """Carry out an action that leaves the transformer's identity alone, and say what was done."""
    state, note = unit.state, f"{command.by}: {command.reason}" if command.reason else command.by
    match command:
        case commands.Acknowledge():
            kind = _kind(unit, command.occurrence)
            if state.alarms[kind].acknowledged:
                return f"The {kind} alarm was already acknowledged."
            announce(unit, kind, state.alarms[kind].acknowledge(note), time, by=command.by)
            return f"Acknowledged the {kind} alarm."
        case commands.Shelve():
            if not unit.standing(command.alarm):
                raise InputError(f"no {command.alarm} alarm stands")
            until = time + round(command.hours * HOUR)
            announce(unit, command.alarm, state.alarms[command.alarm].shelve(until, note), time, by=command.by)
            return f"Shelved the {command.alarm} alarm until {iso(until)}."
        case commands.Unshelve():
            if command.alarm not in state.alarms or not state.alarms[command.alarm].shelf:
                raise InputError(f"the {command.alarm} alarm is not shelved")
            announce(unit, command.alarm, state.alarms[command.alarm].unshelve(), time, by=command.by)
            done = f"Unshelved the {command.alarm} alarm."
        case commands.Close():
            done = _close(unit, command, note, time)
        case commands.Suspend():
            hold = Hold(until=moment(time + round(command.hours * HOUR)), by=command.by, reason=command.reason)
            state.holds[command.action] = hold
            silenced = "The monitor alarm is" if command.action == "maintenance" else "All alarms are"
            done = f"{silenced} silenced until {iso(int(hold.until.timestamp()))}."
        case commands.Accept():
            done = _accept(unit, command, time)
        case commands.Prove():
            words = Words(f"TEST by {command.by}: no fault has been found.", "Confirm that this test arrived.")
            test = Alarm(new_id(unit, time), True, False, SEVERITIES.index(command.severity) + CARE, words=words)
            more = {"by": command.by, "test": True, "advice": words.advice}
            unit.context.outputs.append(event_of(unit, "gassing", test, "raised", time, **more))
            return "Sent a test alarm."
        case _:
            done = _declare(unit, command, time)
    reconcile(unit, time)
    return done


def clear_all(unit: Unit, command: Command, why: str, time: int, kinds: tuple[AlarmKind, ...]) -> None:
    for kind in kinds:
        if unit.standing(kind):
            _clear(unit, kind, why, time, by=command.by)


def _clear(unit: Unit, kind: AlarmKind, why: str, time: int, **more: object) -> None:
    alarm = unit.state.alarms[kind]
    was_active = alarm.active
    alarm.active, alarm.acknowledged, alarm.shelf = False, True, None
    alarm.words = replace(alarm.words, message=f"{why} {alarm.words.message}")
    announce(unit, kind, "cleared" if was_active else "updated", time, advice="", **more)


def _kind(unit: Unit, occurrence: str) -> AlarmKind:
    for kind, alarm in unit.state.alarms.items():
        if alarm.occurrence == occurrence:
            return kind
    raise InputError(f"{occurrence} is not the latest occurrence of any alarm on this transformer")


def _close(unit: Unit, command: commands.Close, note: str, time: int) -> str:
    state, more = unit.state, {"by": command.by, "outcome": command.outcome}
    why, done = f"Closed as {command.outcome} by {note}.", f"Closed as {command.outcome}."
    listed = next((old for old in state.unresolved if old.occurrence == command.occurrence), None)
    if listed:
        state.unresolved.remove(listed)
        state.unlatched = state.unlatched if state.unresolved else None
        if state.alarms["gassing"].occurrence != command.occurrence:
            # A later occurrence holds the alarm's topic, so that one is put back after this.
            old = Alarm(listed.occurrence, severity=SEVERITIES.index(listed.severity) + CARE, cause=listed.cause)
            closed = event_of(unit, "gassing", old, "updated", time, message=why, advice="", **more)
            unit.context.outputs += [closed, Retain(state.retained["gassing"])]
            return done
    kind = _kind(unit, command.occurrence)
    if kind == "monitor":
        state.problems.pop("lab", None)
        state.screen.accept_as_it_is()
    if kind != "gassing" and unit.standing(kind) and (kind != "monitor" or unit.problems):
        raise InputError(f"the {kind} alarm's cause still stands: shelve it, or accept the level")
    if kind == "gassing" and unit.standing(kind):
        state.latched = state.unconfirmed = None
        state.detector.close(Sample(state.clock.latest or time, state.screen.steps.level))
    _clear(unit, kind, why, time, **more)
    return done


def _accept(unit: Unit, command: commands.Accept, time: int) -> str:
    state = unit.state
    if not time < command.review.timestamp() <= time + MOST_REVIEW_S:
        raise InputError("the review date must be in the next two years")
    if state.latest is None or not unit.trusted:
        raise InputError("there is no trusted reading to accept")
    if state.outlook.present.state == DANGER:
        raise InputError("a level at danger cannot be accepted")
    state.accepted = tuple(map(max, state.screen.steps.level, state.outlook.ppm))
    state.holds["accepted"] = Hold(until=command.review, by=command.by, reason=command.reason)
    state.outlook.present, state.outlook.ahead = Held(NORMAL), Held(NORMAL)
    unit.relevel()
    clear_all(unit, command, f"The level was accepted by {command.by}.", time, ("condition", "forecast"))
    return f"Accepted the present level until {command.review.date()}."


def _declare(unit: Unit, command: Command, time: int) -> str:
    state = unit.state
    if command.action == "resume":
        ended = [state.holds.pop(kind, None) for kind in ("maintenance", "out_of_service")]
        if not any(ended):
            raise InputError("it is neither under maintenance nor out of service")
        return "All alarms are armed."
    for sample in state.screen.new_baseline():
        unit.window.reflag(sample.time, Flag.SPIKE)
        unit.context.outputs.append(Reflagged(unit.name, sample.time, Flag.SPIKE))
    state.problems.pop("lab", None)
    new_baseline(unit, (state.clock.latest or time) + 1)
    state.declared = state.clock.latest or time
    if command.action == "degassed":
        clean_oil(unit, time)
        state.unlatched = None
        clear_all(unit, command, f"The oil was degassed, says {command.by}.", time, GAS_ALARMS)
    elif command.action == "replace_monitor":
        state.screen, state.problems, state.clock.problem = Screen(), {}, None
        state.heard_s = unit.context.state.listened_s
        return "The new monitor's noise will be learned afresh. Gas alarms stay."
    return "A new baseline starts with the next reading."
