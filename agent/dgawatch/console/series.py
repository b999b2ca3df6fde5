"""What the gas charts draw. The work is bounded whatever the span, so that years cost little more than a month."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dgawatch.payloads import Status
from dgawatch.readings import DAY, GASES, USABLE, Ppm
from dgawatch.storage.reading import FIRST, LAST, StoreReader
from dgawatch.window import Mark

MAX_READINGS = 1500  # beyond this, daily medians stand in
MAX_EVENTS = 2000
MAX_AUDIT = 1000
BASELINES = {"degassed": "Degassed", "recalibrated": "Recalibrated", "replace_monitor": "Monitor replaced"}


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

    kept = store.readings(name, start, end, most + 1)
    closed = store.days(name, start // DAY, end // DAY)
    daily = len(kept) > most and bool(closed)
    points = [(day.day * DAY + DAY // 2, day.median) for day in closed if day.count] if daily else []
    if daily:
        # The day that is still open has no median yet, and it is the one that an alarm is about.
        kept = store.readings(name, (closed[-1].day + 1) * DAY, end, most)
    points += [(one.reading.time, one.reading.ppm) for one in kept if one.flag in USABLE]
    flagged = [one for one in store.flagged(name, start, end, 2 * most) if one.flag not in USABLE]
    lab = store.readings(name, start, end, most, "lab")

    forecast = store.forecast(name)
    return {
        "schema": 1,
        "transformer": name,
        "first": first,
        "last": last,
        "resolution": "day" if daily else "reading",
        "readings": _columns(points),
        "flagged": _columns([(one.reading.time, one.reading.ppm) for one in flagged])
        | {"flag": [one.flag for one in flagged]},
        "lab": _columns([(one.reading.time, one.reading.ppm) for one in lab]),
        "marks": _marks(store, name, start, end, [day.day for day in closed if day.marks & Mark.BASELINE.value]),
        "levels": status.levels,
        "forecast": forecast,
    }


def _columns(points: Sequence[tuple[int, Ppm]]) -> dict[str, list[Any]]:
    table = np.array([ppm for _, ppm in points]).reshape(-1, len(GASES)).round(2)
    return {"time": [time for time, _ in points], **dict(zip(GASES, table.T.tolist()))}


def _marks(store: StoreReader, name: str, start: int, end: int, baselines: list[int]) -> list[dict[str, Any]]:
    marks: list[tuple[int, str, str]] = [
        (int(event.time.timestamp()), "monitor" if event.alarm == "monitor" else event.severity, event.message)
        for _, event in store.events(name, start, end, limit=MAX_EVENTS)
        if event.event in ("raised", "escalated")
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
