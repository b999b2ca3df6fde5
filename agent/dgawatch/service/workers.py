"""Pollers and notifiers. Each has its own thread and connection, so one that hangs delays nothing else."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from dgawatch.payloads import Event
from dgawatch.plugins import BadMessage, Notifier, Poller, Undelivered
from dgawatch.readings import Part
from dgawatch.service.logs import log
from dgawatch.storage import journal, outbox
from dgawatch.storage.database import open_to_write
from dgawatch.storage.journal import Row

FIRST_RETRY_S, LAST_RETRY_S = 1.0, 300.0


class Worker(threading.Thread):
    def __init__(self, name: str, database: Path) -> None:
        super().__init__(name=name, daemon=True)
        self._database = database
        self.stopping = threading.Event()
        self.problem: str | None = None
        self.died = False

    def run(self) -> None:
        try:
            with closing(open_to_write(self._database)) as db:
                self.work(db)
        except BaseException:
            log.exception("thread_died", thread=self.name)
            self.died = True

    def work(self, db: sqlite3.Connection) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        self.stopping.set()


class Polling(Worker):
    def __init__(self, poller: Poller, database: Path) -> None:
        super().__init__(f"poller {poller.name}", database)
        self._poller = poller

    def work(self, db: sqlite3.Connection) -> None:
        rows: list[Row] = []
        due = time.monotonic()
        while not self.stopping.wait(max(due - time.monotonic(), 0)):
            due = max(due, time.monotonic() - self._poller.every_s / 2) + self._poller.every_s
            # What could not be stored is tried again with the next poll.
            rows = [*rows[-1000:], *self._poll(int(time.time()))]
            try:
                if rows:
                    journal.append(db, rows)
                rows = []
            except sqlite3.OperationalError as error:
                self.problem = f"{self.name}: cannot store: {error}"

    def _poll(self, now: int) -> list[Row]:
        name = self._poller.name
        try:
            readings, bad = self._poller.poll(now), None
        except BadMessage as error:
            readings, bad = [one.reading if isinstance(one, Part) else one for one in error.kept], error
        except Exception as error:
            readings, bad = [], BadMessage(f"the plugin failed: {error!r}")
        self.problem = f"{self.name}: {bad.reason}" if bad else None
        rows = [journal.unreadable(name, now, bad.transformer, bad.reason, partly=bool(readings))] if bad else []
        return [*rows, Row("polled", name, now, journal.pack_readings(readings))] if readings else rows


class Notifying(Worker):
    """Gives one notifier its events in order, each until it is taken."""

    def __init__(self, notifier: Notifier, database: Path) -> None:
        super().__init__(_consumer(notifier), database)
        self._notifier = notifier
        self._news, self._retry_now = threading.Event(), threading.Event()
        self.idle = False

    def wake(self) -> None:
        self.idle = False
        self._news.set()

    def use(self, notifier: Notifier) -> None:
        """New settings may be the cure, so they are tried at once."""
        self._notifier = notifier
        self._retry_now.set()

    def stop(self) -> None:
        super().stop()
        self._news.set()
        self._retry_now.set()

    def work(self, db: sqlite3.Connection) -> None:
        seq = outbox.cursor(db, self.name)
        while True:
            self._news.clear()
            if self.stopping.is_set():
                return
            letters = outbox.queued(db, seq, 100)
            for letter in letters:
                event = Event.model_validate_json(letter.payload) if letter.channel == outbox.EVENTS else None
                wanted = event is not None and self._notifier.wants(event)
                if event and wanted and not self._deliver(event):
                    return
                seq = letter.seq
                if wanted or letter is letters[-1]:
                    with suppress(sqlite3.OperationalError):  # on a full disk, a restart sends it again
                        outbox.advance(db, self.name, seq)
            if not letters:
                self.idle = not self._news.is_set()
                self._news.wait()

    def _deliver(self, event: Event) -> bool:
        retry_s = FIRST_RETRY_S
        while True:
            self._retry_now.clear()
            if self.stopping.is_set():
                return False
            try:
                if self._notifier.wants(event):
                    self._notifier.send(event)
                    log.info("notified", notifier=self._notifier.name, id=event.id)
            except Undelivered as error:
                self.problem = f"{self.name} is failing: {error}"
                log.warning(
                    "undelivered", notifier=self._notifier.name, id=event.id, reason=str(error), retry_s=retry_s
                )
                self._retry_now.wait(retry_s)
                retry_s = min(2 * retry_s, LAST_RETRY_S)
            else:
                self.problem = None
                return True


class Crew:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._polling: list[Polling] = []
        self._notifying: dict[str, Notifying] = {}

    @property
    def workers(self) -> list[Worker]:
        return [*self._polling, *self._notifying.values()]

    def staff(self, db: sqlite3.Connection, pollers: Sequence[Poller], notifiers: Sequence[Notifier]) -> None:
        """Run these and no others. A notifier that stays keeps its thread, so it sends nothing twice."""
        self.stop_polling()
        wanted = {_consumer(notifier): notifier for notifier in notifiers}
        former = self._notifying
        for name in former.keys() - wanted.keys():
            former[name].stop()
        with suppress(sqlite3.OperationalError):  # on a full disk, a new notifier starts from what the outbox holds
            outbox.enrol(db, wanted)
        self._notifying = {name: former.get(name) or Notifying(wanted[name], self._database) for name in wanted}
        self._polling = [Polling(poller, self._database) for poller in pollers]
        for name, worker in self._notifying.items():
            worker.use(wanted[name])
        for new in self.workers:
            if new.ident is None:
                new.start()

    def wake(self) -> None:
        for worker in self._notifying.values():
            worker.wake()

    def idle(self) -> bool:
        """Whether every notifier that works has sent all it had."""
        return all(worker.idle or worker.problem or worker.died for worker in self._notifying.values())

    def stop_polling(self) -> None:
        for worker in self._polling:
            worker.stop()

    def stop(self) -> None:
        for worker in self.workers:
            worker.stop()


def _consumer(notifier: Notifier) -> str:
    return f"notifier {notifier.name}"
