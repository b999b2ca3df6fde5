"""The console's addresses, and the threads that answer them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4
from zlib import crc32

from pydantic import ValidationError
from pydantic_core import from_json, to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from dgawatch.commands import MAX_COMMAND_BYTES, parse_command
from dgawatch.console.api import ANSWERS
from dgawatch.console.guard import Guard, refusal
from dgawatch.console.pages import PAGES
from dgawatch.console.query import Parameters, Query
from dgawatch.console.rendering import STATIC, render
from dgawatch.errors import InputError, explain
from dgawatch.readings import iso
from dgawatch.settings import Settings
from dgawatch.storage.journal import submit
from dgawatch.storage.reading import StoreReader

COMMAND_WAIT_S = 20
MEDIA = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def application(settings: Settings, health: Callable[[], dict[str, Any]], metrics: Callable[[], str]) -> ASGIApp:
    site = Endpoints(settings, health, metrics)
    assets = [path for path in STATIC.rglob("*") if path.suffix in MEDIA]
    routes = [
        *(Route(path, partial(site.page, page)) for path, page in PAGES.items()),
        *(Route(f"/api/{answer.__name__}", partial(site.answer, answer)) for answer in ANSWERS),
        Route("/api/pulse", site.pulse),
        Route("/api/commands", site.command, methods=["POST"], max_body_size=MAX_COMMAND_BYTES),
        Route("/health", site.health),
        Route("/metrics", site.metrics),
        *(Route(f"/static/{path.relative_to(STATIC).as_posix()}", partial(_static, path)) for path in assets),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: site.refuse}), settings.console)


class Endpoints:
    def __init__(self, settings: Settings, health: Callable[[], dict[str, Any]], metrics: Callable[[], str]) -> None:
        self._settings, self._health, self._metrics = settings, health, metrics
        # However many people look, the engine shares the interpreter with one query at a time.
        self._reader = ThreadPoolExecutor(1, "console-read")
        self._sender = ThreadPoolExecutor(2, "console-act")

    async def page(self, values: Callable[[Query], dict[str, Any]], request: Request) -> Response:
        def work(query: Query) -> Response:
            frame = {"revision": self._revision(query), "asked": query.asked}  # read first, so no change is missed
            return HTMLResponse(self._html(values.__name__, request, **frame, **values(query)))

        return await self._read(request, work)

    async def answer(self, value: Callable[[Query], object], request: Request) -> Response:
        return await self._read(request, lambda query: _json(value(query)))

    async def pulse(self, request: Request) -> Response:
        return await self.answer(lambda query: {"schema": 1, "revision": self._revision(query)}, request)

    async def command(self, request: Request) -> Response:
        try:
            fields = from_json(await request.body(), allow_inf_nan=False)
            if not isinstance(fields, dict):
                raise InputError("a command is a JSON object")
            signed = {"by": request.user} if request.user else {}
            command = parse_command({"id": uuid4().hex, "time": iso(int(time.time())), **fields, **signed})
        except ValueError as error:
            raise HTTPException(400, str(error)) from error
        began = time.monotonic()
        try:
            reply = await asyncio.wrap_future(
                self._sender.submit(submit, self._settings.data_dir, command, COMMAND_WAIT_S)
            )
        except InputError as error:
            raise HTTPException(503, str(error)) from error
        return _json(reply, 200 if reply.ok else 504 if time.monotonic() - began >= COMMAND_WAIT_S else 409)

    async def health(self, request: Request) -> Response:
        report = self._health()
        stranger = self._settings.console.users and request.user is None
        return _json({"ok": report["ok"]} if stranger else report, 200 if report["ok"] else 503)

    async def metrics(self, request: Request) -> Response:
        return PlainTextResponse(self._metrics(), media_type="text/plain; version=0.0.4")

    async def refuse(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        if request.url.path not in PAGES:
            return refusal(error.status_code, error.detail, error.headers)
        return HTMLResponse(self._html("refusal", request, message=error.detail), error.status_code, error.headers)

    def _read(self, request: Request, work: Callable[[Query], Response]) -> Awaitable[Response]:
        def run() -> Response:
            try:
                asked = Parameters.model_validate(dict(request.query_params))
            except ValidationError as error:
                raise HTTPException(400, explain(error)) from error
            try:
                with StoreReader(self._settings.data_dir) as store:
                    return work(Query(self._settings, store, asked))
            except InputError as error:
                raise HTTPException(503, str(error)) from error

        return asyncio.wrap_future(self._reader.submit(run))

    def _revision(self, query: Query) -> str:
        """Changes with anything that a page shows, the agent's own trouble included."""
        return f"{query.store.revision()}.{hash(tuple(self._problems())):x}"

    def _problems(self) -> list[str]:
        return list(self._health().get("problems", ()))

    def _html(self, page: str, request: Request, **values: Any) -> str:
        frame = {"page": page, "user": request.user, "problems": self._problems(), "live": True}
        return render(f"{page}.html", self._settings, int(time.time()), **frame, **values)


async def _static(path: Path, request: Request) -> Response:
    """Starlette's own file server would cost the agent 2 MiB, for a thread pool and the system's table of types."""
    content = path.read_bytes()
    tag = f'"{crc32(content):x}"'
    if request.headers.get("if-none-match") == tag:
        return Response(None, 304, {"etag": tag})
    return Response(content, 200, {"etag": tag}, MEDIA[path.suffix])


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, media_type="application/json")
