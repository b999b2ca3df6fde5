"""What the next shift must know."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from dgawatch.console.ranking import alarm_urgency
from dgawatch.payloads import WAITING, AlarmStatus, Status


@dataclass(frozen=True, slots=True)
class Item:
    transformer: str
    message: str
    note: str = ""
    until: datetime | None = None
    alarm: AlarmStatus | None = None


@dataclass(frozen=True)
class Handover:
    unacknowledged: list[Item] = field(default_factory=list)
    standing: list[Item] = field(default_factory=list)
    shelved: list[Item] = field(default_factory=list)
    unresolved: list[Item] = field(default_factory=list)
    unwatched: list[Item] = field(default_factory=list)
    accepted: list[Item] = field(default_factory=list)


def alarm_list(statuses: Iterable[Status]) -> list[Item]:
    """Every listed alarm, the most urgent first."""
    return _in_order(item for status in statuses for item in _alarms(status))


def handover(statuses: Iterable[Status]) -> Handover:
    lists, alarms = Handover(), list[Item]()
    for status in statuses:
        alarms += _alarms(status)
        for kind, hold in status.holds.items():
            item = Item(status.transformer, _HOLDS[kind], f"{hold.by}: {hold.reason}", hold.until)
            (lists.accepted if kind == "accepted" else lists.unwatched).append(item)
        if status.monitor.quality != "good" and status.holds.keys() <= {"accepted"}:
            own = next((item for item in _alarms(status) if item.alarm and item.alarm.alarm == "monitor"), None)
            why = " ".join(status.monitor.problems) or "No reading has come yet."
            lists.unwatched.append(Item(status.transformer, why, own.note if own else "", own.until if own else None))
    for item in _in_order(alarms):
        assert item.alarm
        if item.alarm.unresolved:
            lists.unresolved.append(item)
        if item.alarm.phase in WAITING:
            lists.unacknowledged.append(item)
        elif item.alarm.phase == "shelved":
            lists.shelved.append(item)
        elif item.alarm.active:
            lists.standing.append(item)
    return lists


_HOLDS = {
    "maintenance": "Monitor under maintenance: its alarm is silenced.",
    "out_of_service": "Out of service: every alarm is silenced.",
    "accepted": "The present gas levels are accepted.",
}


def _alarms(status: Status) -> list[Item]:
    return [Item(status.transformer, alarm.message, alarm.note, alarm.shelved_until, alarm) for alarm in status.alarms]


def _in_order(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: alarm_urgency(item.alarm) if item.alarm else ())
