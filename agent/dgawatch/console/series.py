"""What the gas charts draw. The work is bounded whatever the span, so that years cost little more than a month."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dgawatch.engine.outputs import Kept
from dgawatch.payloads import ASK_ATTENTION, Status
from dgawatch.readings import DAY, GASES, USABLE, Ppm
from dgawatch.storage.reading import FIRST, LAST, StoreReader
from dgawatch.window import Day, Mark

MAX_READINGS = 1500  # beyond this many usable ones, daily medians stand in
ALWAYS_RAW_S = 3 * DAY
PAGE = 300  # rows held at a time, for the sake of the agent's memory
MAX_EVENTS = 2000
MAX_AUDIT = 1000
BASELINES = {"degassed": "Degassed", "recalibrated": "Recalibrated", "replace_monitor": "Monitor replaced"}

Point = tuple[int, Ppm]


def series(
    store: StoreReader,
    status: Status,
    start: int = FIRST,
    end: int = LAST,
    days: int | None = None,
    most: int = MAX_READINGS,
) -> dict[str, Any]:
    """From `start`, or `days` before the last reading, to `end`. With none of them, the whole history."""
    name = status.transformer
    spans = [span for span in (store.span(name), store.span(name, "lab")) if span]
    first, last = min((span[0] for span in spans), default=0), max((span[1] for span in spans), default=0)
    if days is not None:
        start = last - days * DAY
    since, until = max(start, first), min(end, last + 1)

    medians, baselines, usable, open_from = [], [], 0, since
    for day in _days(store, name, since // DAY, until // DAY):
        usable, open_from = usable + day.count, (day.day + 1) * DAY
        if day.count:
            medians.append((day.day * DAY + DAY // 2, day.median))
        if day.marks & Mark.BASELINE.value:
            baselines.append(day.day)
    # A monitor that is polled faster than it measures stores far more repeats than usable readings.
    daily = until - since > ALWAYS_RAW_S and (usable > most or store.count(name, since, until) > 10 * most)
    # The day that is still open has no median yet, and it is the one that an alarm is about.
    points = [*medians, *_usable(store, name, open_from, until)] if daily else [*_usable(store, name, since, until)]
    flagged = list(_flagged(store, name, since, until, (until - since) // most + 1))

    return {
        "schema": 1,
        "transformer": name,
        "first": first,
        "last": last,
        "resolution": "day" if daily else "reading",
        "readings": _columns(points),
        "flagged": _columns([_point(one) for one in flagged]) | {"flag": [one.flag for one in flagged]},
        "lab": _columns([_point(one) for one in store.readings(name, since, until, most, "lab")]),
        "marks": _marks(store, name, start, end, baselines),
        "levels": status.levels,
        "forecast": store.forecast(name),
    }


def _days(store: StoreReader, name: str, first_day: int, last_day: int) -> Iterator[Day]:
    for day in range(first_day, last_day + 1, PAGE):
        yield from store.days(name, day, min(day + PAGE - 1, last_day))


def _usable(store: StoreReader, name: str, start: int, end: int) -> Iterator[Point]:
    while page := store.readings(name, start, end, PAGE):
        yield from (_point(one) for one in page if one.flag in USABLE)
        start = page[-1].reading.time + 1


def _flagged(store: StoreReader, name: str, start: int, end: int, apart_s: int) -> Iterator[Kept]:
    """Those that were not used, less any so close to the one before that a chart could not tell them apart."""
    while page := store.flagged(name, start, end, 16):
        for one in page:
            if one.flag not in USABLE and one.reading.time >= start:
                yield one
                start = one.reading.time + apart_s
        start = max(start, page[-1].reading.time + 1)


def _point(kept: Kept) -> Point:
    return kept.reading.time, kept.reading.ppm


def _columns(points: Sequence[Point]) -> dict[str, list[Any]]:
    table = np.array([ppm for _, ppm in points]).reshape(-1, len(GASES)).round(2)
    return {"time": [time for time, _ in points], **dict(zip(GASES, table.T.tolist()))}


def _marks(store: StoreReader, name: str, start: int, end: int, baselines: list[int]) -> list[dict[str, Any]]:
    marks: list[tuple[int, str, str]] = [
        (int(event.time.timestamp()), "monitor" if event.alarm == "monitor" else event.severity, event.message)
        for _, event in store.events(name, start, end, limit=MAX_EVENTS)
        if event.event in ASK_ATTENTION
    ]
    declared = [
        (audit.time, "baseline", f"{BASELINES[audit.command.action]}, says {audit.command.by}.")
        for audit in store.audit(name, MAX_AUDIT)
        if audit.reply.ok and audit.command.action in BASELINES and start <= audit.time < end
    ]
    marks += declared + [
        (day * DAY, "baseline", "New baseline: degassed or recalibrated.")
        for day in baselines
        if all(abs(time // DAY - day) > 1 for time, _, _ in declared)
    ]
    return [{"time": time, "kind": kind, "label": label} for time, kind, label in sorted(marks)]
