"""What each page shows. The template has the function's name."""

from datetime import timedelta
from typing import Any

from dgawatch.console import api
from dgawatch.console.figures import figures
from dgawatch.console.query import Query
from dgawatch.console.ranking import rank, trend

RECENT_EVENTS = 8


def site(query: Query) -> dict[str, Any]:
    ranking, asked = rank(query.store), query.asked
    found = [name for name in ranking.names if asked.find.strip().casefold() in name.casefold()]
    statuses = filter(None, map(query.store.status, found[asked.offset :][: asked.limit]))
    return {"ranking": ranking, "found": len(found), "units": ((one, trend(query.store, one)) for one in statuses)}


def transformer(query: Query) -> dict[str, Any]:
    status, store = query.status(), query.store
    name = status.transformer
    # A rise that began this week would be a mere vertical line on a quarter's chart.
    began = [alarm.since for alarm in status.alarms if alarm.alarm == "gassing" and alarm.active]
    sudden = any(status.time and status.time - since < timedelta(days=7) for since in began)
    return {
        "status": status,
        "days": query.asked.days or ("all" if status.time is None else 30 if sudden else 90),
        "figures": figures(store, status, query.settings.tuning(name).oil),
        "events": [event for _, event in store.events(name, limit=RECENT_EVENTS)],
        "measured": bool(store.span(name) or store.span(name, "lab")),
    }


def history(query: Query) -> dict[str, Any]:
    return api.events(query) | {"audit": query.store.audit(query.asked.transformer, query.asked.limit)}


PAGES = {"/": site, "/transformer": transformer, "/alarms": api.alarms, "/history": history, "/handover": api.handover}
