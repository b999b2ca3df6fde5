"""Alarm events gathered into episodes: one for each time that an alarm stood."""

from dataclasses import dataclass
from datetime import datetime

from dgawatch.payloads import SEVERITIES, AlarmKind, Event, Outcome, Severity
from dgawatch.readings import Cause
from dgawatch.storage.reading import StoreReader


@dataclass(frozen=True)
class Episode:
    transformer: str
    alarm: AlarmKind
    start: datetime
    end: datetime | None  # None while it stands
    severity: Severity  # the gravest that it reached
    cause: Cause | None
    message: str
    ending: str | None  # the agent's or the operator's words when it cleared
    outcome: Outcome | None  # only an engineer who closes an alarm gives one
    closed_by: str | None


def episodes(store: StoreReader, transformer: str) -> list[Episode]:
    """Oldest first."""
    occurrences: dict[str, list[Event]] = {}
    for _, event in reversed(store.events(transformer)):
        occurrences.setdefault(event.occurrence, []).append(event)
    return [_episode(events) for events in occurrences.values()]


def _episode(events: list[Event]) -> Episode:
    first = events[0]
    gravest = max(events, key=lambda event: SEVERITIES.index(event.severity))
    standing = [place for place, event in enumerate(events) if event.active]
    ended = next(iter(events[max(standing, default=-1) + 1 :]), None)
    closed = next((event for event in reversed(events) if event.outcome), None)
    return Episode(
        first.transformer,
        first.alarm,
        first.time,
        ended.time if ended else None,
        gravest.severity,
        gravest.cause or next((event.cause for event in events if event.cause), None),
        gravest.message,
        ended.message if ended else None,
        closed.outcome if closed else None,
        closed.by if closed else None,
    )
