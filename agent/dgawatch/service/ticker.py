"""Puts the box's time in the journal, and says whether a silent monitor could have been heard meanwhile."""

import sqlite3
import time

from dgawatch.settings import Settings
from dgawatch.storage import journal

QUIET_S = 2.0
CATCH_UP_TICKS = 5


class Ticker:
    def __init__(self) -> None:
        self._ticked_at = self._deaf_at = self._heard_at = time.monotonic()
        self._caught_up = self._listened = False

    def observe(self, receiving: bool, heard: bool, settings: Settings) -> None:
        """The broker's backlog has come in once the line falls quiet, or at a busy site after a few ticks."""
        now, tick_s = time.monotonic(), settings.service.tick_s
        if heard or not receiving:
            self._heard_at = now
        if not receiving:
            self._deaf_at, self._caught_up, self._listened = now, False, False
        elif now - self._heard_at >= min(QUIET_S, tick_s) or now - self._deaf_at >= CATCH_UP_TICKS * tick_s:
            self._caught_up = True

    def tick(self, db: sqlite3.Connection, settings: Settings) -> None:
        now = time.monotonic()
        if (elapsed_s := now - self._ticked_at) >= settings.service.tick_s:
            journal.append(db, [journal.tick(int(time.time()), elapsed_s, self._listened)])
            self._ticked_at, self._listened = now, self._caught_up
