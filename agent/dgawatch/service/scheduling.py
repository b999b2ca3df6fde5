"""Starts a refit when enough new days are stored. The readings' days decide that, not the box's clock."""

import json
import math
import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from dgawatch.service.logs import log
from dgawatch.settings import Settings
from dgawatch.storage import journal
from dgawatch.storage.database import note
from dgawatch.storage.reading import FIRST, StoreReader

RETRY_S = 3600
MAX_BACKLOG = 1000
NICENESS = 10
_NEEDED = {"site", "forecast", "defaults", "transformers"}  # and so no secret
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def is_due(store: StoreReader, refit_days: float) -> bool:
    fitted, days = json.loads(note(store.db, "refit_days", "{}")), math.ceil(refit_days)
    return any(store.days_after(name, fitted.get(name, FIRST), days) >= days for name in store.watched())


class FromNow(BaseTrigger):  # type: ignore[misc]
    """Counts from the present. APScheduler's own interval lists every missed run, for ages after a boot in 1970."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._interval


class Refits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._busy = self._stopped = False
        self._not_before = 0.0
        self.problem: str | None = None
        self._scheduler = BackgroundScheduler(timezone=UTC)
        # A second instance returns at once; with only one, APScheduler would warn at each look during a refit.
        self._job = self._scheduler.add_job(
            self._look, FromNow(settings.service.refit_check_s), misfire_grace_time=None, max_instances=2
        )

    def start(self) -> None:
        self._scheduler.start()

    def reconfigure(self, settings: Settings) -> None:
        self._settings, self._not_before = settings, 0.0
        self.reschedule()

    def reschedule(self) -> None:
        """Also needed when the clock steps back, since APScheduler would wait for it to catch up."""
        self._job.reschedule(FromNow(self._settings.service.refit_check_s))

    def stop(self) -> None:
        self._stopped = True
        if self._scheduler.running:
            self._scheduler.shutdown(wait=False)
        if process := self._process:
            process.kill()

    def _look(self) -> None:
        settings = self._settings
        if self._busy or not settings.service.refit or time.monotonic() < self._not_before:
            return
        self._busy = True
        try:
            with StoreReader(settings.data_dir) as store:
                due = journal.backlog(store.db) < MAX_BACKLOG and is_due(store, settings.forecast.refit_days)
            failure = self._refit(settings) if due else None
        except Exception as error:
            failure = repr(error)
        finally:
            self._busy = False
        if failure and not self._stopped:
            self._not_before = time.monotonic() + RETRY_S
            log.error("refit_failed", reason=failure)
        self.problem = failure and f"the last refit failed, and the models in service stay: {failure}"

    def _refit(self, settings: Settings) -> str | None:
        """Why it failed, if it did."""
        given = settings.model_dump(mode="json", include=_NEEDED, exclude_unset=True)
        given["data_dir"] = str(settings.data_dir)
        # -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", "dgawatch.service.refitting"]
        lifeline, ours = os.pipe()
        with (
            open(ours, "wb", buffering=0) as pipe,
            open(lifeline, "rb") as theirs,
            subprocess.Popen(command, stdin=theirs, stderr=subprocess.PIPE, env=os.environ | _ONE_THREAD) as process,
        ):
            self._process = process
            theirs.close()
            log.info("refit_started", pid=process.pid)
            with suppress(OSError):  # it died at once, which its exit status tells
                os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + NICENESS)
            with suppress(BrokenPipeError):
                pipe.write(json.dumps(given).encode() + b"\n")
            try:
                said = process.communicate(timeout=0 if self._stopped else settings.service.refit_timeout_s)[1]
            except subprocess.TimeoutExpired:
                process.kill()
                return f"it took more than {settings.service.refit_timeout_s:g} s"
        if process.returncode:
            last_line = said.decode(errors="replace").strip().rpartition("\n")[2]
            return f"it ended with status {process.returncode}. {last_line}".strip()
        with StoreReader(settings.data_dir) as store:
            log.info("refit_done", **{key: store.refit()[key] for key in ("groups", "peak_mib")})
        return None
