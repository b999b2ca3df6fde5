"""The JSON interface's answers. docs/console.md describes each."""

from typing import Any

from starlette.exceptions import HTTPException

from dgawatch.console import handover as shifts
from dgawatch.console import series as charts
from dgawatch.console.query import Query, seconds
from dgawatch.console.ranking import each_status, rank
from dgawatch.payloads import Forecast, Status
from dgawatch.readings import iso
from dgawatch.storage.reading import FIRST, LAST


def transformers(query: Query) -> dict[str, Any]:
    ranking, asked = rank(query.store), query.asked
    statuses = map(query.store.status, ranking.names[asked.offset :][: asked.limit])
    return {"schema": 1, "total": len(ranking.names), "transformers": list(filter(None, statuses))}


def status(query: Query) -> Status:
    return query.status()


def forecast(query: Query) -> Forecast:
    latest = query.store.forecast(query.status().transformer)
    if latest is None:
        raise HTTPException(404, "No forecast has been issued yet.")
    return latest


def series(query: Query) -> dict[str, Any]:
    asked = query.asked
    return charts.series(query.store, query.status(), seconds(asked.start, FIRST), seconds(asked.end, LAST), asked.days)


def alarms(query: Query) -> dict[str, Any]:
    return {"schema": 1, "alarms": shifts.alarm_list(each_status(query.store))}


def handover(query: Query) -> dict[str, Any]:
    return {"schema": 1, **vars(shifts.handover(each_status(query.store)))}


def events(query: Query) -> dict[str, Any]:
    asked = query.asked
    span = seconds(asked.start, FIRST), seconds(asked.end, LAST)
    rows = query.store.events(asked.transformer, *span, asked.before, asked.limit + 1)
    before = rows[asked.limit - 1][0] if len(rows) > asked.limit else None
    return {"schema": 1, "events": [event for _, event in rows[: asked.limit]], "before": before}


def audit(query: Query) -> dict[str, Any]:
    entries = query.store.audit(query.asked.transformer, query.asked.limit)
    return {
        "schema": 1,
        "audit": [{"time": iso(one.time), "command": one.command, "reply": one.reply} for one in entries],
    }


ANSWERS = (transformers, status, forecast, series, alarms, handover, events, audit)
