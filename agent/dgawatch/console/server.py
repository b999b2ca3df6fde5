"""Runs the console in a thread of the agent's process."""

import socket
import threading
from collections.abc import Callable
from typing import Any

import uvicorn

from dgawatch.console.routes import application
from dgawatch.errors import InputError
from dgawatch.settings import Settings
from dgawatch.settings.console import Console


class Server:
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"{'https' if config.is_ssl else 'http'}://{f'[{host}]' if ':' in host else host}:{port}/"
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="console", daemon=True)
        self._thread.start()

    def alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join(10)


def serve(settings: Settings, health: Callable[[], dict[str, Any]], metrics: Callable[[], str]) -> Server:
    """The port is open when this returns. A taken port or a bad certificate is an InputError."""
    console = settings.console
    config = uvicorn.Config(
        application(settings, health, metrics),
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=100,
        timeout_graceful_shutdown=2,
        ssl_certfile=console.cert_file,
        ssl_keyfile=console.key_file,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f"console: cannot use the certificate {console.cert_file} and its key: {error}") from error
    return Server(config, _listen(console))


def _listen(console: Console) -> socket.socket:
    family = socket.AF_INET6 if ":" in console.host else socket.AF_INET
    try:
        listener = socket.create_server((console.host, console.port), family=family)
    except OSError as error:
        raise InputError(
            f"console: cannot listen on {console.host} port {console.port}: {error.strerror}. "
            "Set another host or port under [console]."
        ) from error
    # Connections inherit this. Without it each answer's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
