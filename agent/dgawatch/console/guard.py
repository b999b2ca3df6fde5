"""What every request must pass: our own host name, our own origin, and the login if there is one."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dgawatch.console.logins import Logins
from dgawatch.settings.console import Console, is_loopback

HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"schema": 1, "ok": False, "message": message}, status, headers)


class Guard:
    """Sets `request.user` to the operator's login, or to None where there is none."""

    def __init__(self, app: ASGIApp, console: Console) -> None:
        self._app = app
        self._names = {name.lower() for name in (console.host, *console.names)}
        self._logins = Logins(console.users) if console.users else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (await self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    async def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self._is_ours(headers.get("host", ""), scope["server"][0]):
            return refusal(400, "This host name is not the console's. If it should be, add it to console.names.")
        if scope["method"] not in ("GET", "HEAD"):
            origin = headers.get("origin")
            foreign = origin is not None and origin.partition("://")[2] != headers["host"]
            if foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
                return refusal(403, "Actions from another site are refused.")
            # No form can send this type, and another site's script cannot without a preflight, which fails.
            if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
                return refusal(415, "Send the action as application/json.")
        scope["user"] = await self._logins.user(headers.get("authorization", "")) if self._logins else None
        if self._logins and scope["user"] is None and scope["path"] != "/health":
            return refusal(401, "Log in.", {"www-authenticate": 'Basic realm="dgawatch", charset="UTF-8"'})
        return None

    def _is_ours(self, host: str, address: str) -> bool:
        """A stranger's name that resolves to this box would make his pages our origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name == address or name in self._names or is_loopback(name)
