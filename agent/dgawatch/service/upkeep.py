"""Carries the agent through a disk that is full or failing, and keeps the write-ahead log in bounds."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dgawatch.service.logs import log
from dgawatch.settings.service import Service
from dgawatch.storage.database import MIB, WAL_KEPT_BYTES, shrink_wal, wal_bytes

RETRY_S = 1.0
LARGE_WAL_BYTES = WAL_KEPT_BYTES + 8 * MIB
_HELD = "another program is holding a read of the database open"


class Upkeep:
    def __init__(self, path: Path, db: sqlite3.Connection, settings: Service) -> None:
        self._path, self._db, self.settings = path, db, settings
        self._failures: dict[str, tuple[float, str]] = {}
        self._wal_full = False
        self.fault: str | None = None
        self.warning: str | None = None

    def attempt(self, job: str, write: Callable[[], None]) -> None:
        """Run a job that writes, and can be run again if that fails."""
        failed_at, _ = self._failures.get(job, (-RETRY_S, ""))
        if self._wal_full or time.monotonic() - failed_at < RETRY_S:
            return
        try:
            write()
        except sqlite3.OperationalError as error:
            self._failures[job] = (time.monotonic(), str(error))
        else:
            if self._failures.pop(job, None) is None:
                return
        self._judge()

    def watch_wal(self) -> None:
        if wal_bytes(self._path) > LARGE_WAL_BYTES:
            with suppress(sqlite3.OperationalError):  # a full disk, which the next write reports
                shrink_wal(self._db)
        size = wal_bytes(self._path)
        if (large := size > LARGE_WAL_BYTES) != bool(self.warning):
            (log.warning if large else log.info)("wal_large" if large else "wal_shrunk", mib=size // MIB)
        self.warning = f"the write-ahead log cannot shrink: {_HELD}" if large else None
        self._wal_full = size >= self.settings.max_wal_mib * MIB
        self._judge()

    def _judge(self) -> None:
        # Only these two stop the work. The others fail with them, and are not retried as often.
        reasons = [self._failures[job][1] for job in ("journal", "analysis") if job in self._failures]
        if self._wal_full:
            reasons = [f"the write-ahead log has reached service.max_wal_mib, because {_HELD}"]
        fault = f"cannot store readings ({reasons[0]}); they wait at the broker" if reasons else None
        if fault and fault != self.fault:
            log.error("storage_failed", reason=reasons[0])
        elif self.fault and not fault:
            log.info("storage_recovered")
        self.fault = fault
