"""The ISA-18.2 life cycle of one alarm. Every transition is here.

    normal ──finding──▶ unacknowledged ──acknowledge──▶ acknowledged
      ▲                      │ no finding                    │ no finding
      ├──acknowledge── returned ◀┘                           │
      └──────────────────────────────────────────────────────┘

A graver severity or a new episode makes it unacknowledged again and ends any shelving, so nothing that stands can
hide it. Each transition returns the kind of event to publish.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dgawatch.payloads import EventKind, Phase
from dgawatch.readings import NORMAL, Cause


@dataclass(frozen=True, slots=True)
class Words:
    message: str
    advice: str
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Finding:
    """What the evidence says now. The words are only made when an event needs them."""

    severity: int
    words: Callable[[], Words]
    cause: Cause | None = None
    episode: int = 0  # a higher number is a new episode
    detail: str = ""  # a change in this is worth an update


@dataclass(slots=True)
class Shelf:
    until: int
    severity: int
    note: str


@dataclass(slots=True)
class Alarm:
    occurrence: str = ""
    active: bool = False
    acknowledged: bool = True
    severity: int = NORMAL  # the last one, once it has cleared
    cause: Cause | None = None
    episode: int = 0
    detail: str = ""
    since: int = 0
    words: Words = field(default_factory=lambda: Words("", ""))
    note: str = ""
    shelf: Shelf | None = None
    announced_s: float = 0.0  # on the running clock
    reminders: int = 0

    @property
    def standing(self) -> int:
        return self.severity if self.active else NORMAL

    @property
    def phase(self) -> Phase:
        if self.shelf:
            return "shelved"
        if self.active:
            return "acknowledged" if self.acknowledged else "unacknowledged"
        return "normal" if self.acknowledged else "returned"

    def follow(self, finding: Finding | None, time: int, new_occurrence: Callable[[], str]) -> EventKind | None:
        if finding is None:
            was, self.active = self.active, False
            return "cleared" if was else None
        fresh = finding.episode > self.episode
        if self.shelf and (fresh or finding.severity > self.shelf.severity):
            self.shelf = None
        kind: EventKind
        if finding.severity > self.standing or fresh:
            if self.shelf:
                return None  # it waits, and is announced when the shelving ends
            kind = "escalated" if self.active and not fresh else "raised"
            if kind == "raised":
                self.occurrence, self.since, self.note = new_occurrence(), time, ""
            self.active, self.acknowledged, self.reminders = True, False, 0
        elif finding.severity < self.severity:
            kind = "lowered"
        elif (finding.cause, finding.detail) != (self.cause, self.detail):
            kind = "updated"
        else:
            return None
        self.severity, self.cause, self.episode = finding.severity, finding.cause, max(finding.episode, self.episode)
        self.detail, self.words = finding.detail, finding.words()
        return kind

    def acknowledge(self, note: str) -> EventKind:
        self.acknowledged, self.note = True, note
        return "acknowledged"

    def shelve(self, until: int, note: str) -> EventKind:
        self.shelf = Shelf(until, self.severity, note)
        return "shelved"

    def unshelve(self) -> EventKind:
        self.shelf, self.reminders = None, 0
        return "unshelved"

    def remind(self, running_s: float, every_s: float, most: int) -> EventKind | None:
        """A fault that nobody has acknowledged is sent again."""
        if self.acknowledged or self.shelf or self.reminders >= most or running_s - self.announced_s < every_s:
            return None
        self.reminders, self.announced_s = self.reminders + 1, running_s
        return "updated"
