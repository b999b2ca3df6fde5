"""The console's addresses."""

from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from dgawatch.console.guard import Guard
from dgawatch.settings import Settings


def application(settings: Settings, health: Callable[[], dict[str, Any]], metrics: Callable[[], str]) -> ASGIApp:
    async def report_health(request: Request) -> Response:
        report = health()
        ok = report.get("ok", True)
        stranger = settings.console.users and request.user is None
        return JSONResponse({"ok": ok} if stranger else report, 200 if ok else 503)

    async def report_metrics(request: Request) -> Response:
        return PlainTextResponse(metrics(), media_type="text/plain; version=0.0.4")

    routes = [Route("/health", report_health), Route("/metrics", report_metrics)]
    return Guard(Starlette(routes=routes), settings.console)
