"""Turns what is known of a transformer into its four alarms, and their changes into events."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any

from dgawatch.alarms import wording
from dgawatch.alarms.lifecycle import Alarm, Finding, Words
from dgawatch.engine.unit import Unit
from dgawatch.gassing.episode import Episode, made
from dgawatch.payloads import SEVERITIES, AlarmKind, AlarmStatus, Event, EventKind
from dgawatch.readings import CARE, DAY, FAULT, FAULT_GASES, NORMAL, known, moment
from dgawatch.screening.noise import medians

CARRY_OVER_SHARE = 0.15  # of a sister's rise, at most, passes through a shared monitor
LAB_STANDS_S = 90 * DAY
GAS_ALARMS: tuple[AlarmKind, ...] = ("gassing", "condition", "forecast")


def reconcile(unit: Unit, time: int) -> None:
    """Bring each alarm into line with the evidence."""
    if unit.quiet:
        return
    episode = unit.state.detector.episode
    if episode and _latches(unit, episode):
        unit.state.latched = episode
    # One episode asks for attention once at each severity: a later kind rises only past what already stands.
    covered = NORMAL
    for kind, find in zip(GAS_ALARMS, (_gassing, _condition, _forecast)):
        finding, standing = find(unit, time), unit.standing(kind)
        severity = finding.severity if finding else NORMAL
        withheld = standing < severity <= covered
        # A monitor that is not trusted lowers nothing.
        if not withheld and (severity >= standing or unit.trusted or _retracted(unit, kind)):
            _follow(unit, kind, finding, time)
        covered = max(covered, unit.standing(kind))
    _follow(unit, "monitor", _monitor(unit, covered >= FAULT), time)


def announce(unit: Unit, kind: AlarmKind, event: EventKind, time: int, **more: Any) -> None:
    alarm = unit.state.alarms[kind]
    if event in ("raised", "escalated", "unshelved"):
        alarm.announced_s = unit.context.state.running_s
    made = unit.state.retained[kind] = event_of(unit, kind, alarm, event, time, **more)
    unit.context.outputs.append(made)


def event_of(unit: Unit, kind: AlarmKind, alarm: Alarm, event: EventKind, time: int, **more: Any) -> Event:
    fields = {
        "id": new_id(unit, time),
        "occurrence": alarm.occurrence,
        "time": moment(time),
        "site": unit.context.settings.site,
        "transformer": unit.name,
        "alarm": kind,
        "event": event,
        "severity": SEVERITIES[alarm.severity - CARE],
        "cause": alarm.cause,
        "active": alarm.active,
        "acknowledged": alarm.acknowledged,
        "message": alarm.words.message,
        "advice": _advice(unit, alarm),
        "evidence": alarm.words.evidence,
        "shelved_until": moment(alarm.shelf.until) if alarm.shelf else None,
    }
    return Event.model_validate(fields | more)


def describe(unit: Unit, kind: AlarmKind) -> AlarmStatus | None:
    alarm = unit.state.alarms.get(kind)
    if alarm is None or alarm.phase == "normal":
        return None
    return AlarmStatus(
        alarm=kind,
        occurrence=alarm.occurrence,
        phase="out_of_service" if _silenced(unit, kind) else alarm.phase,
        active=alarm.active,
        severity=SEVERITIES[alarm.severity - CARE],
        cause=alarm.cause,
        since=moment(alarm.since),
        message=alarm.words.message,
        advice=_advice(unit, alarm),
        note=alarm.shelf.note if alarm.shelf else alarm.note,
        shelved_until=moment(alarm.shelf.until) if alarm.shelf else None,
    )


def new_id(unit: Unit, time: int) -> str:
    """The serial alone would repeat after a backup is restored, and subscribers drop an id that they have seen."""
    state = unit.state
    state.serial += 1
    return blake2b(f"{state.origin} {state.serial} {time}".encode(), digest_size=8).hexdigest()


def carrier(unit: Unit) -> Unit | None:
    """The sister whose alarm already reports their shared monitor, or the unit that reports a lost broker."""
    if unit.problems.keys() == {"link"}:
        return None if unit.context.link_carrier is unit else unit.context.link_carrier
    return next((sister for sister in unit.sisters if sister.standing("monitor") and not sister.trusted), None)


def _advice(unit: Unit, alarm: Alarm) -> str:
    action = getattr(unit.context.settings.alarms.actions, SEVERITIES[alarm.severity - CARE])
    return f"{action} {alarm.words.advice}".strip() if alarm.active else "Review what happened, and acknowledge it."


def _silenced(unit: Unit, kind: AlarmKind) -> bool:
    holds = unit.state.holds
    return "out_of_service" in holds or (kind == "monitor" and "maintenance" in holds)


def _follow(unit: Unit, kind: AlarmKind, finding: Finding | None, time: int) -> None:
    alarms = unit.state.alarms
    if finding is None and kind not in alarms:
        return
    if finding and _silenced(unit, kind):
        return
    alarm = alarms.setdefault(kind, Alarm())
    if event := alarm.follow(finding, time, lambda: new_id(unit, time)):
        if event == "cleared":
            degassed = kind != "monitor" and unit.state.cleaned == time
            alarm.words = Words(wording.cleared(kind, alarm.words.message, degassed), "", alarm.words.evidence)
        announce(unit, kind, event, time)


def _retracted(unit: Unit, kind: AlarmKind) -> bool:
    """An alarm raised on one reading goes when the next refutes it, trusted or not."""
    return kind == "gassing" and unit.state.alarms[kind].words.evidence.get("confirmed") is False


def _echoed(unit: Unit, episode: Episode) -> Unit | None:
    """The gassing sister whose gas this small rise could be."""
    ours = episode.rise
    for sister in unit.sisters:
        if theirs := sister.state.detector.episode:
            # Only what the sister has gained since this rise began can have been carried over.
            day = episode.onset // DAY - 1
            then = known(medians(sister.window.series.between(day - 2, day).median.tolist()), theirs.base)
            allowed = [CARRY_OVER_SHARE * max(0, theirs.now[gas] - then[gas]) for gas in FAULT_GASES]
            slack = [3 * error + 0.1 * sum(allowed) for error in episode.error]
            own = any(ours[gas] > allowed[gas] + slack[gas] for gas in FAULT_GASES)
            if not own and any(allowed[gas] > ours[gas] > episode.error[gas] for gas in FAULT_GASES):
                return sister
    return None


def _latches(unit: Unit, episode: Episode) -> bool:
    grave = episode.severity >= FAULT and episode.confirmed and not _echoed(unit, episode)
    return grave and (episode.cause in wording.DISCHARGES or "acetylene" in episode.rule)


def _gassing(unit: Unit, time: int) -> Finding | None:
    state = unit.state
    latched, current = state.latched, state.detector.episode or state.unconfirmed
    if state.unconfirmed and current and state.unconfirmed.severity > current.severity:
        current = state.unconfirmed
    episode = current or latched
    if episode is None:
        return None
    remarks: list[str] = []
    evidence: dict[str, Any] = {}
    severity = episode.severity
    if sister := current and _echoed(unit, episode):
        severity = CARE
        remarks.append(f"This may be carry-over from {sister.name}, which shares the monitor.")
        evidence["carry_over"] = sister.name
    if episode is state.unconfirmed:
        remarks.append("No reading has followed to confirm it.")
    if latched:
        severity = max(severity, latched.severity)
        remarks.append("A discharge stands until an engineer closes it or the oil is degassed.")
    doublings = int(made(episode.rise) / 10).bit_length()  # each one brings the words up to date
    detail = f"{episode.confirmed} {doublings} {evidence}"
    return Finding(
        severity, lambda: wording.gassing(episode, time, remarks, evidence), episode.cause, episode.opened, detail
    )


def _discharging(unit: Unit) -> bool:
    episode = unit.state.detector.episode
    return unit.state.latched is not None or (episode is not None and episode.arcing)


def _condition(unit: Unit, time: int) -> Finding | None:
    state = unit.state
    severity, ppm, remark = state.outlook.present.state, state.outlook.ppm, ""
    if state.lab and state.lab.diagnosis.state in SEVERITIES:
        sample, graded = state.lab_samples[-1], SEVERITIES.index(state.lab.diagnosis.state) + CARE
        # The laboratory speaks where there is no monitor, and where it has found what the monitor missed.
        fresh = time - sample.time < LAB_STANDS_S
        heeded = (fresh or unit.standing("condition")) if state.latest is None else fresh and state.lab.disagrees
        if heeded and graded > severity and sample.time > state.cleaned:
            severity, ppm, remark = graded, sample.ppm, "In the laboratory's sample: "
    if severity == NORMAL:
        return None

    def words() -> Words:
        said = wording.condition(ppm, severity, unit.levels, unit.diagnose(ppm), _discharging(unit))
        return Words(remark + said.message, said.advice, said.evidence)

    return _steady(unit, "condition", severity, words, ppm)


def _forecast(unit: Unit, time: int) -> Finding | None:
    outlook = unit.state.outlook
    if outlook.forecast_severity == NORMAL or (not unit.trusted and not unit.standing("forecast")):
        return None

    def words() -> Words:
        return wording.forecast(outlook, time, unit.levels, unit.diagnose(outlook.ahead_ppm), _discharging(unit))

    return _steady(unit, "forecast", outlook.forecast_severity, words, outlook.ahead_ppm)


def _steady(unit: Unit, kind: AlarmKind, severity: int, words: Callable[[], Words], ppm: tuple[float, ...]) -> Finding:
    """The cause is named when the severity changes; the status carries each day's diagnosis."""
    unchanged = unit.standing(kind) == severity
    return Finding(severity, words, unit.state.alarms[kind].cause if unchanged else unit.diagnose(ppm).cause)


def _monitor(unit: Unit, under_fault: bool) -> Finding | None:
    problems = unit.problems
    if not problems:
        # The first reading after a failure proves nothing until it has passed screening.
        alarm, last, latest = unit.state.alarms.get("monitor"), unit.state.screen.last, unit.state.latest
        unproved = alarm and alarm.active and last and (latest is None or last.time > latest.time)
        return Finding(alarm.severity, lambda: alarm.words, detail=alarm.detail) if alarm and unproved else None
    lost = under_fault and not problems.keys() <= {"clock", "lab", "saturated"}
    if not lost and not unit.standing("monitor") and carrier(unit):
        return None
    sisters = [sister.name for sister in unit.sisters]
    detail = " ".join(sorted(problems))
    return Finding(FAULT if lost else CARE, lambda: wording.monitor(problems, lost, sisters), detail=detail)
