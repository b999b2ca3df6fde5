"""Which calls for attention a change of settings adds, loses or moves."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from dgawatch.payloads import ASK_ATTENTION, Event

SAME_EPISODE = timedelta(days=30)


@dataclass(frozen=True)
class Difference:
    change: Literal["added", "lost", "moved"]
    event: Event  # under the new settings, or the old if it was lost
    was: datetime | None = None


def compare(old: Iterable[Event], new: Iterable[Event]) -> list[Difference]:
    before, after = ([e for e in events if e.event in ASK_ATTENTION] for events in (old, new))
    pairs = sorted(
        (abs(a.time - b.time), i, j)
        for i, a in enumerate(before)
        for j, b in enumerate(after)
        if (a.transformer, a.alarm, a.severity) == (b.transformer, b.alarm, b.severity)
        and abs(a.time - b.time) <= SAME_EPISODE
    )
    lost, added, differences = dict(enumerate(before)), dict(enumerate(after)), []
    for apart, i, j in pairs:
        if i in lost and j in added:
            was, event = lost.pop(i), added.pop(j)
            if apart:
                differences.append(Difference("moved", event, was.time))
    differences += [Difference("lost", event) for event in lost.values()]
    differences += [Difference("added", event) for event in added.values()]
    return sorted(differences, key=lambda difference: difference.event.time)
