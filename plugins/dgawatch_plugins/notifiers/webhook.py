"""Posts each event, as it is published over MQTT, to a URL."""

import re
from base64 import b64encode
from http.client import HTTPException
from typing import Annotated
from urllib.error import URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

from pydantic import StringConstraints

from dgawatch import __version__
from dgawatch.errors import InputError
from dgawatch.payloads import Event
from dgawatch.plugins import Secret, Undelivered
from dgawatch.settings import Settings
from dgawatch_plugins.notifiers.network import ServerOptions


class WebhookNotifier:
    class Options(ServerOptions):
        url: Secret  # many services put their token in it
        headers: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")], Secret] = {}  # noqa: RUF012

    def __init__(self, options: Options, settings: Settings) -> None:
        self._options = options
        url, _ = self._target()
        # No redirect handler: it would turn the POST into a GET, report success, and take the headers elsewhere.
        self._opener = OpenerDirector()
        self._opener.add_handler(ProxyHandler())
        self._opener.add_handler(HTTPHandler())
        if url.startswith("https") or options.ca_file:
            self._opener.add_handler(HTTPSHandler(context=options.tls()))

    def _target(self) -> tuple[str, dict[str, str]]:
        """The URL and the headers. They are checked here because the library's own errors would quote them."""
        try:
            url = urlsplit(self._options.url.reveal().strip())
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except InputError:
            raise
        except ValueError:
            usable = False
        if not usable or not re.fullmatch("[!-~]+", url.geturl()):
            raise InputError("url: give an http or https address, with spaces and accents percent-encoded")
        headers = {"Content-Type": "application/json", "User-Agent": f"dgawatch/{__version__}"}
        if url.username is not None:
            login = unquote(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        for name, secret in self._options.headers.items():
            headers[name] = secret.reveal().strip()
            if not re.fullmatch("[ -~]*", headers[name]):
                raise InputError(f"headers.{name}: it must be one line of ASCII")
        return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl(), headers

    def send(self, event: Event) -> None:
        url, headers = self._target()
        request = Request(url, event.model_dump_json().encode(), headers | {"Idempotency-Key": quote(event.id)})
        # What the server says is never repeated, since it may echo the path or a header.
        try:
            with self._opener.open(request, timeout=self._options.timeout_s) as response:
                status = response.status
        except URLError as error:
            raise Undelivered(f"cannot reach the server: {error.reason}") from None
        except TimeoutError:
            raise Undelivered(f"no answer in {self._options.timeout_s:g} s") from None
        except (HTTPException, OSError) as error:
            raise Undelivered(f"the server broke off ({type(error).__name__})") from None
        if not 200 <= status < 300:
            hint = "; redirects are not followed, so give the final address" if 300 <= status < 400 else ""
            raise Undelivered(f"the server answered HTTP {status}{hint}")
