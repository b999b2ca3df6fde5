"""JSON logs on stderr, at a bounded rate."""

import logging
import sys
import threading
import time
from collections.abc import MutableMapping
from contextlib import suppress
from importlib import import_module
from typing import Any, TextIO

# structlog loads Rich if it can, for a renderer that is not used here. A None entry makes that import fail.
if "rich" not in sys.modules:
    sys.modules["rich"] = None  # type: ignore[assignment]
    import_module("structlog")
    del sys.modules["rich"]

import structlog

LINES_A_MINUTE = 120  # of each event name
MAX_FIELD_LENGTH = 4000

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def configure(level: str = "info", file: TextIO | None = None) -> None:
    """Send this process's logs, its libraries' warnings included, to stderr or `file`."""
    structlog.configure(
        processors=[
            Limiter(),
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            _shortened,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Sink(file or sys.stderr),
    )
    logging.basicConfig(handlers=[_Libraries()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


class Limiter:
    """Drops the lines of one event name past the limit. The next line that passes says how many."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: dict[str, tuple[float, int]] = {}

    def __call__(self, _logger: object, _level: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        now = time.monotonic()
        with self._lock:
            since, count = self._counts.get(line["event"], (now, 0))
            if now - since >= 60:
                if count > LINES_A_MINUTE:
                    line["dropped"] = count - LINES_A_MINUTE
                since, count = now, 0
            self._counts[line["event"]] = (since, count + 1)
        if count >= LINES_A_MINUTE:
            raise structlog.DropEvent
        return line


def _shortened(_logger: object, _level: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    # The end of a traceback says the most.
    return {key: value[-MAX_FIELD_LENGTH:] if isinstance(value, str) else value for key, value in line.items()}


class _Sink:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def _write(self, line: str) -> None:
        with suppress(OSError):  # a log on a full disk must not stop the agent
            self._file.write(line + "\n")
            self._file.flush()

    debug = info = warning = error = critical = _write


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write("library", name=record.name, message=record.getMessage(), exc_info=record.exc_info)
