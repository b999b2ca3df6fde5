"""Fills the report templates, with every style, script and reading inside the one file."""

from base64 import b64encode
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from typing import Any

from markupsafe import Markup
from pydantic_core import to_json

from dgawatch.console.figures import figures
from dgawatch.console.ranking import rank, trend
from dgawatch.console.rendering import STATIC, render
from dgawatch.console.series import MAX_READINGS, series
from dgawatch.payloads import SEVERITIES, Status
from dgawatch.report.episodes import Episode, episodes
from dgawatch.report.month import UnitMonth
from dgawatch.settings import Settings
from dgawatch.storage.reading import StoreReader

MAX_CHARTED = 60  # a browser holds seven canvases for each
READINGS_BUDGET = 200_000  # about 9 MB; a unit with more than its share is drawn from daily medians


def history_report(store: StoreReader, settings: Settings, names: list[str], source: str, now: int) -> str:
    wanted = set(names)
    statuses = [status for name in rank(store).names if name in wanted and (status := store.status(name))]
    past = {status.transformer: episodes(store, status.transformer) for status in statuses}
    grave = [one for own in past.values() for one in own if one.alarm != "monitor" and one.severity != "care"]
    spans = [span for name in past if (span := store.span(name))]
    return _document(
        "report.html",
        settings,
        now,
        scripts=_inline("vendor/uPlot.iife.min.js", "gas-chart.js", "charts.js"),
        source=source,
        span=(min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None,
        units=[(status, trend(store, status)) for status in statuses],
        grave=sorted(grave, key=lambda one: (-SEVERITIES.index(one.severity), -one.start.timestamp())),
        sections=list(_sections(store, settings, statuses[:MAX_CHARTED], past)),
    )


def month_report(units: list[UnitMonth], month: date, settings: Settings, source: str, now: int) -> str:
    return _document("month.html", settings, now, scripts="", source=source, month=month, units=units)


def _sections(
    store: StoreReader, settings: Settings, statuses: list[Status], past: dict[str, list[Episode]]
) -> Iterator[dict[str, Any]]:
    for status in statuses:
        name = status.transformer
        charted = series(store, status, most=max(MAX_READINGS, READINGS_BUDGET // len(statuses)))
        yield {
            "status": status,
            "figures": figures(store, status, settings.tuning(name).oil),
            "episodes": past[name][::-1],
            "measured": bool(charted["last"]),
            # No name or comment can end the script element once it holds no "<".
            "series": Markup(to_json(charted, inf_nan_mode="null").decode().replace("<", "\\u003c")),
        }


def _document(template: str, settings: Settings, now: int, scripts: str, **values: Any) -> str:
    styles = _inline("vendor/uPlot.min.css", "console.css")
    policy = f"default-src 'none'; style-src {_allowed(styles)}; script-src {_allowed(scripts)}"
    licence = _inline("vendor/uPlot.LICENSE")
    return render(
        template, settings, now, live=False, styles=styles, scripts=scripts, policy=policy, licence=licence, **values
    )


def _inline(*names: str) -> Markup:
    return Markup("\n".join((STATIC / name).read_text(encoding="utf-8") for name in names))


def _allowed(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
