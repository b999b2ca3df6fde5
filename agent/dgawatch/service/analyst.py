"""Runs the engine over the journal.

Outputs gather in memory, and are committed in one transaction with the engine's state and the removal of the rows that
caused them. After a kill the same rows are taken again from the same state, and give the same outputs.
"""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from dgawatch.commands import MAX_COMMAND_BYTES, parse_command
from dgawatch.engine import Engine
from dgawatch.engine.entries import Entry, Import, Order, Tick, Unreadable
from dgawatch.engine.outputs import Audit, Checkpoint, Kept, Output, Refused
from dgawatch.errors import InputError
from dgawatch.forecasting.loading import forecaster_from_bytes
from dgawatch.payloads import Event, Forecast, Reply, Status
from dgawatch.plugins import BadMessage
from dgawatch.points import points
from dgawatch.readings import Part, Reading
from dgawatch.screening.clock import possible
from dgawatch.service.equipment import Equipment
from dgawatch.service.logs import log
from dgawatch.service.topics import Topics
from dgawatch.storage import journal, outbox
from dgawatch.storage.database import transaction
from dgawatch.storage.journal import Row
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import EXCERPT_BYTES, Writer

# A batch should hold several readings of each transformer, whose state is then saved once for all of them.
MIN_BATCH, BATCH_A_TRANSFORMER, MAX_BATCH_S = 500, 8, 2.0
STATUSES_A_COMMIT = 100
STUCK_FILE = "stuck"


@dataclass
class _Batch:
    since: float = field(default_factory=time.monotonic)
    outputs: list[Output] = field(default_factory=list)
    forecasts: dict[str, Forecast] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    rejects: list[tuple[int, str, str | None, str, bytes]] = field(default_factory=list)
    replies: list[tuple[int | None, Reply]] = field(default_factory=list)  # to a journal position, or to the topic
    models: dict[str, bytes] = field(default_factory=dict)
    closed: bool = False  # takes no more rows until it is committed
    checkpoint: Checkpoint | None = None


class Analyst:
    def __init__(self, db: sqlite3.Connection, store: StoreReader, equipment: Equipment, refresh: bool = True) -> None:
        """`refresh` writes every status again, since the last run may have ended before some, or had other limits."""
        self._db, self._writer, self._equipment = db, Writer(db), equipment
        settings = equipment.settings
        self._command_topic = Topics(settings.site).command
        with store.parsing():
            self._engine = Engine(settings, equipment.diagnoser, equipment.start, store.checkpoint(), store.history)
        self._batch: _Batch | None = None
        self._stale: dict[str, None] = dict.fromkeys(self._engine.transformers() if refresh else ())  # oldest first
        self._stuck_file = settings.data_dir / STUCK_FILE
        self._stuck_at = self._stuck_file.read_text() if self._stuck_file.exists() else ""
        self._taking: int | None = None
        self._batch_size = MIN_BATCH
        self.position = 0
        self.counts: Counter[str] = Counter()
        self.problems: dict[str, str] = {}
        for group, arrays in store.models().items():
            self._use_model(group, arrays)

    @property
    def due(self) -> bool:
        """Whether to commit now, even with more rows waiting."""
        batch = self._batch
        return batch is not None and (
            batch.closed
            or bool(batch.events)
            or len(batch.outputs) + len(batch.rejects) >= self._batch_size
            or time.monotonic() - batch.since > MAX_BATCH_S
        )

    @property
    def settled(self) -> bool:
        """Whether all that was taken is committed, statuses too."""
        return self._batch is None and not self._stale

    def transformers(self) -> list[str]:
        return self._engine.transformers()

    def reconfigure(self, equipment: Equipment) -> None:
        self._equipment = equipment
        self._engine.reconfigure(equipment.settings, equipment.diagnoser, equipment.start)
        self._stale |= dict.fromkeys(self._engine.transformers())
        self._batch = self._batch or _Batch()

    def blame(self) -> None:
        """Called from another thread when the engine hangs: the next run rejects this row and goes on."""
        if self._taking is not None:
            with suppress(OSError):
                self._stuck_file.write_text(str(self._taking))

    def work(self, budget_s: float) -> bool:
        """Take rows for about this long. Returns whether more may be waiting."""
        deadline = time.monotonic() + budget_s
        while not (self._batch and self._batch.closed):
            rows = journal.pending(self._db, self.position, 100)
            if not rows:
                return False
            batch = self._batch = self._batch or _Batch()
            for position, row in rows:
                self._taking = position
                self._take(batch, position, row)
                self.position, self._taking = position, None
                if batch.closed or time.monotonic() > deadline:
                    return True
        return True

    def commit(self, statuses: int = STATUSES_A_COMMIT) -> None:
        """Also writes up to this many outdated statuses. After a storage error it can be called again."""
        batch = self._batch = self._batch or _Batch()
        batch.closed = True
        batch.checkpoint = batch.checkpoint or self._engine.checkpoint()
        watched = set(self._engine.transformers())
        self._batch_size = max(MIN_BATCH, BATCH_A_TRANSFORMER * len(watched))
        self._stale = {name: None for name in (*self._stale, *self._engine.changed()) if name in watched}
        # An alarm never goes out with the status from before it.
        urgent = [output.transformer for output in batch.events if output.transformer in self._stale]
        names = dict.fromkeys([*urgent, *list(self._stale)[:statuses]])
        fresh = [status for name in names if (status := self._status(name))]
        with transaction(self._db):
            # Forecasts go first, since a command that renames or retires a transformer ends its batch.
            readings = self._writer.outputs([*batch.forecasts.values(), *batch.outputs])
            self._writer.checkpoint(batch.checkpoint)
            for status in fresh:
                self._write_status(status)
            for reject in batch.rejects:
                self._writer.reject(*reject)
            for group, arrays in batch.models.items():
                self._writer.model(group, arrays)
            for position, reply in batch.replies:
                if position is None:
                    outbox.send(self._db, None, outbox.REPLY, reply.model_dump_json())
                else:
                    self._writer.reply(position, reply)
            journal.release(self._db, self.position)
        self._batch = None
        for name in names:
            del self._stale[name]
        self.counts.update(readings=readings, rejects=len(batch.rejects), events=len(batch.events))
        for event in batch.events:
            fields = event.model_dump(include={"id", "transformer", "alarm", "severity", "cause", "message", "test"})
            log.info("alarm", change=event.event, **fields)
        if self._stuck_at and not journal.pending(self._db, 0, 1):
            self._stuck_file.unlink(missing_ok=True)
            self._stuck_at = ""

    def _take(self, batch: _Batch, position: int, row: Row) -> None:
        kind, subject, arrived, body = row
        if self._stuck_at and self._stuck_at == str(position):
            self._reject(batch, row, None, "the engine hung on this in an earlier run")
        elif kind in ("message", "retained", "leftover"):
            if subject == self._command_topic:
                self._command(batch, None, row)
                return
            try:
                entries = self._equipment.inputs.decode(subject, body, arrived)
            except BadMessage as bad:
                self._unreadable(batch, row, bad.transformer, bad.reason, silent=bool(bad.kept))
                entries = bad.kept
            if kind == "leftover" and not all(map(_dated, entries)):
                self._reject(batch, row, None, "a retained reading without a usable stamp may be of any age")
                entries = list(filter(_dated, entries))
            self._step(batch, row, entries)
        elif kind == "polled":
            self._step(batch, row, journal.unpack_readings(body))
        elif kind == "unreadable":
            transformer, reason, partly = json.loads(body)
            self._unreadable(batch, row._replace(body=b""), transformer, reason, silent=partly)
        elif kind == "tick":
            self._step(batch, row, [Tick(arrived, *json.loads(body))])
        elif kind == "command":
            self._command(batch, position, row)
        elif kind == "import":
            refusals = self._step(batch, row, [Import(subject, journal.unpack_readings(body), arrived)])
            self._answer(batch, position, None, refusals)
        elif self._use_model(subject, body):
            batch.models[subject] = body
            batch.closed = True
            log.info("model_in_service", group=subject)

    def _step(self, batch: _Batch, row: Row, entries: Iterable[Entry]) -> list[Audit | Refused]:
        verdicts: list[Audit | Refused] = []
        for entry in entries:
            for output in self._engine.step(entry):
                if type(output) is Forecast:  # the largest output by far, and only the newest is kept
                    batch.forecasts[output.transformer] = output
                    continue
                batch.outputs.append(output)
                if type(output) is Kept:
                    continue
                if isinstance(output, Event):
                    batch.events.append(output)
                elif isinstance(output, Audit):
                    verdicts.append(output)
                elif isinstance(output, Refused):
                    if isinstance(output.error, sqlite3.Error):
                        raise RuntimeError("a history could not be read") from output.error
                    verdicts.append(output)
                    self._reject(batch, row, output.transformer, output.reason, output.error)
        return verdicts

    def _command(self, batch: _Batch, asker: int | None, row: Row) -> None:
        if not row.body:
            return  # how a retained command is removed from the broker
        try:
            if len(row.body) > MAX_COMMAND_BYTES:
                raise InputError(f"a command may have at most {MAX_COMMAND_BYTES} bytes")
            command = parse_command(row.body)
        except InputError as error:
            self._reject(batch, row, None, str(error))
            batch.replies.append((asker, Reply(id=_command_id(row.body), ok=False, message=str(error)[:1000])))
            return
        verdicts = self._step(batch, row, [Order(command, row.arrived, retained=row.kind in ("retained", "leftover"))])
        reply = self._answer(batch, asker, command.id, verdicts)
        log.info("command", **command.model_dump(include={"id", "action", "transformer", "by"}), ok=reply.ok)

    def _answer(self, batch: _Batch, asker: int | None, name: str | None, verdicts: list[Audit | Refused]) -> Reply:
        replies = [v.reply if isinstance(v, Audit) else Reply(id=name, ok=False, message=v.reason) for v in verdicts]
        reply = replies[0] if replies else Reply(id=name, ok=True, message="Done.")
        batch.replies.append((asker, reply))
        # A command or an import may move or add the history that a later row recalls from the database.
        batch.closed = True
        return reply

    def _unreadable(self, batch: _Batch, row: Row, transformer: str | None, reason: str, silent: bool) -> None:
        self._reject(batch, row, transformer, reason)
        if transformer and not silent:  # in a row of this kind, only a poller names a transformer
            self._step(batch, row, [Unreadable(transformer, row.arrived, reason, configured=row.kind == "unreadable")])

    def _reject(self, batch: _Batch, row: Row, name: str | None, reason: str, error: Exception | None = None) -> None:
        source = row.subject or row.kind
        batch.rejects.append((row.arrived, source, name, reason, row.body[:EXCERPT_BYTES]))
        log.warning("rejected", topic=source, transformer=name, reason=reason, exc_info=error)

    def _use_model(self, group: str, arrays: bytes) -> bool:
        try:
            self._engine.use_forecaster(group, forecaster_from_bytes(arrays, f"the refitted model for {group}"))
        except InputError as error:
            self.problems[f"model {group}"] = f"{error}; another model serves until the next refit"
            log.error("model_refused", group=group, reason=str(error))
            return False
        self.problems.pop(f"model {group}", None)
        return True

    def _status(self, name: str) -> Status | None:
        try:
            status = self._engine.status(name)
        except sqlite3.Error:
            raise
        except Exception as error:
            self.problems[f"status {name}"] = f"the status of {name} is out of date: {error!r}"
            log.exception("status_failed", transformer=name)
            return None
        self.problems.pop(f"status {name}", None)
        return status

    def _write_status(self, status: Status) -> None:
        self._writer.status(status)
        if self._equipment.settings.mqtt.points:
            for key, value in points(status).items():
                outbox.retain(self._db, status.transformer, outbox.POINTS + key, str(value))
        else:
            outbox.withdraw(self._db, status.transformer, outbox.POINTS + "*")


def _dated(entry: Reading | Part) -> bool:
    reading = entry.reading if isinstance(entry, Part) else entry
    return reading.stamped and possible(reading.time)


def _command_id(body: bytes) -> str | None:
    """The id of a command that is wrong in some other way, so that its sender can match the reply."""
    try:
        found = json.loads(body[:MAX_COMMAND_BYTES])["id"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return found if isinstance(found, str) and found.isprintable() and len(found) <= 128 else None
