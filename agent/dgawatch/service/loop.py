"""The agent's one busy thread: receive, commit, acknowledge, analyse, commit, publish.

With a thread for each stage, every system call of one would wait for the others to give up the interpreter.
"""

import json
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from dgawatch.points import heartbeat
from dgawatch.service.analyst import STATUSES_A_COMMIT, Analyst
from dgawatch.service.equipment import Equipment
from dgawatch.service.health import Figures, Heartbeat
from dgawatch.service.link import Link
from dgawatch.service.publisher import Publisher
from dgawatch.service.ticker import Ticker
from dgawatch.service.topics import Topics
from dgawatch.service.upkeep import Upkeep
from dgawatch.storage import journal, outbox
from dgawatch.storage.database import limit_size, note, set_note, wal_bytes
from dgawatch.storage.reading import StoreReader

IDLE_S = 0.1  # also how soon a row from another thread or process is seen
SLICE_S = 0.02
BURST = 8  # messages at once
BURST_GAP_S, BURST_ENDS_S = 0.002, 0.02
MAX_STARVED_S = 0.25
MAX_BACKLOG = 200_000
DRAIN_S = 10


class Loop:
    def __init__(
        self,
        path: Path,
        db: sqlite3.Connection,
        store: StoreReader,
        equipment: Equipment,
        committed: Callable[[], None],
    ) -> None:
        self._path, self._db, self._committed = path, db, committed
        self._settings = settings = equipment.settings
        self._topics = Topics(settings.site)
        self._filters = note(db, "filters", "[]")
        limit_size(db, settings.service.max_database_mib)
        self.upkeep = Upkeep(path, db, settings.service)
        self.analyst = Analyst(db, store, equipment)
        self.link = Link(settings, equipment.inputs.topics, json.loads(self._filters))
        self.publisher = Publisher(db, self.link, self._topics)
        self._ticker = Ticker()
        self._started = self._analysed_at = self._burst_at = time.monotonic()
        self._behind, self._backlog = True, 0
        self._messages = self._beats = 0

    def reconfigure(self, equipment: Equipment) -> None:
        settings, former = equipment.settings, self._settings
        self._settings = settings
        limit_size(self._db, settings.service.max_database_mib)
        self.upkeep.settings = settings.service
        self.analyst.reconfigure(equipment)
        if (settings.mqtt, settings.inputs) != (former.mqtt, former.inputs):
            self.link.hang_up()
        self.link.reconfigure(settings, equipment.inputs.topics)

    def turn(self) -> None:
        working = not self.upkeep.fault and (self._behind or not self.analyst.settled)
        bursting = time.monotonic() - self._burst_at < BURST_ENDS_S
        # Past the limit, messages wait at the broker while the engine catches up.
        room = self._backlog < MAX_BACKLOG or bool(self.upkeep.fault)
        arrived = self.link.turn(IDLE_S if not working else BURST_GAP_S if bursting and room else 0, read=room)
        self.upkeep.attempt("journal", self._store)
        now = time.monotonic()
        if arrived >= BURST:
            self._burst_at, bursting = now, True
        self._ticker.observe(self.link.subscribed and room and not self.upkeep.fault, bool(arrived), self._settings)
        # A burst is made safe first, and analysed in large batches afterwards.
        if not (arrived and bursting) or now - self._analysed_at > MAX_STARVED_S:
            self.upkeep.attempt("analysis", lambda: self._analyse(bursting))
            self._analysed_at = time.monotonic()
        else:
            self._behind = True
        self.publisher.pump()

    def chores(self) -> None:
        """About once a second."""
        self.upkeep.watch_wal()
        if not self._behind:
            self._db.execute("PRAGMA shrink_memory")
        self.upkeep.attempt("outbox", self._save_cursors)

    def figures(self) -> Figures:
        counts = self.analyst.counts
        return Figures(
            uptime_s=int(time.monotonic() - self._started),
            connected=self.link.connected,
            connections=self.link.connections,
            messages=self._messages,
            readings=counts["readings"],
            rejects=counts["rejects"],
            events=counts["events"],
            transformers=len(self.analyst.transformers()),
            backlog=journal.backlog(self._db),
            database_bytes=self._path.stat().st_size,
            wal_bytes=wal_bytes(self._path),
            waiting=outbox.waiting(self._db),
        )

    def announce(self, beat: Heartbeat) -> None:
        payload = beat.model_dump_json()
        self.publisher.say(self._topics.agent, payload, retain=True)
        self.upkeep.attempt("health", lambda: self._save_health(payload))
        # The counter stops when the other points can no longer be trusted.
        if self._settings.mqtt.points and beat.ok:
            self._beats += 1
            for name in self.analyst.transformers():
                topic = self._topics.of(name, outbox.POINTS + "heartbeat")
                self.publisher.say(topic, str(heartbeat(self._beats)), retain=False)

    def drain(self, done: Callable[[], bool] = lambda: True, seconds: float = DRAIN_S) -> None:
        """Take nothing new, and finish what there is time for. The rest stays in the journal and the outbox."""
        self.link.deaf, deadline = True, time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.turn()
            analysed = self.upkeep.fault or (not self._behind and self.analyst.settled)
            if analysed and (self.publisher.idle or not self.link.connected) and done():
                break
        self.upkeep.attempt("outbox", self._save_cursors)

    def _store(self) -> None:
        if self.link.inbox:
            self._messages += journal.append_deliveries(self._db, self.link.inbox)
            self._backlog += len(self.link.inbox)
        self.link.stored()
        self._ticker.tick(self._db, self._settings)

    def _analyse(self, bursting: bool) -> None:
        self._behind = self.analyst.work(SLICE_S)
        self._backlog = journal.backlog(self._db, self.analyst.position) if self._behind else 0
        caught_up = not (self._behind or bursting)
        if self.analyst.due or (caught_up and not self.analyst.settled):
            # In a backlog most statuses would be out of date again at once.
            self.analyst.commit(STATUSES_A_COMMIT if caught_up else STATUSES_A_COMMIT // 10)
            self.publisher.wake()
            self._committed()

    def _save_cursors(self) -> None:
        self.publisher.save()
        if self.link.connections and (filters := json.dumps(self.link.filters)) != self._filters:
            set_note(self._db, "filters", filters)
            self._filters = filters

    def _save_health(self, payload: str) -> None:
        set_note(self._db, "health", payload)
        journal.forget_topics(self._db)
