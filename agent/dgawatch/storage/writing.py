"""Stores what the engine put out, with the messages that announce it."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from dgawatch.engine.outputs import Audit, Backfill, Checkpoint, Kept, Moved, Output, Reflagged, Retain, Retired
from dgawatch.payloads import Event, Forecast, LabResult, Reply, Status
from dgawatch.storage import outbox
from dgawatch.storage.database import note, open_to_write, prepare, set_note, transaction
from dgawatch.storage.rows import day_row, reading_row
from dgawatch.window import Day

MAX_REJECTS = 1000
MAX_REPLIES = 10_000
EXCERPT_BYTES = 1024


def record(data_dir: Path, outputs: Iterable[Output], statuses: Iterable[Status] = ()) -> None:
    """Put a replay's outputs in a store of their own, so that they can be read like an agent's."""
    with closing(open_to_write(prepare(data_dir))) as db, transaction(db):
        writer = Writer(db)
        writer.outputs(outputs)
        for status in statuses:
            writer.status(status)


class Writer:
    """The caller holds the transaction, so that facts, state and messages are committed together."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def outputs(self, outputs: Iterable[Output]) -> int:
        """Store them in order, and return how many readings were new."""
        execute, new = self._db.execute, 0
        forecasts: dict[str, Forecast] = {}
        for output in outputs:
            match output:
                case Kept():
                    new += execute(_KEEP, reading_row(output)).rowcount
                case Day():
                    execute("REPLACE INTO days VALUES (?, ?, ?, ?, ?)", day_row(output))
                case Backfill(day):
                    execute("INSERT OR IGNORE INTO days VALUES (?, ?, ?, ?, ?)", day_row(day))
                case Reflagged(transformer, time, flag):
                    execute(_REFLAG, (str(flag), transformer, time))
                case Forecast():
                    forecasts[output.transformer] = output
                case Event():
                    self._event(output)
                case Retain(event):
                    self._alarm(event, event.model_dump_json())
                case LabResult():
                    row = (output.transformer, int(output.time.timestamp()), output.model_dump_json())
                    execute("REPLACE INTO labs VALUES (?, ?, ?)", row)
                case Audit(time, command, reply):
                    entry = (command.transformer, time, command.model_dump_json(), reply.model_dump_json())
                    execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?)", entry)
                case Moved():
                    self._forecasts(forecasts)
                    self._move(output)
                case Retired(transformer):
                    forecasts.pop(transformer, None)
                    self._withdraw(transformer)
        self._forecasts(forecasts)
        set_note(self._db, "revision", note(self._db, "revision", 0) + 1)
        return new

    def status(self, status: Status) -> None:
        outbox.retain(self._db, status.transformer, "status", status.model_dump_json())

    def checkpoint(self, saved: Checkpoint) -> None:
        set_note(self._db, "site", saved.site)
        self._db.executemany(
            "INSERT INTO states VALUES (?, ?) ON CONFLICT DO UPDATE SET state = excluded.state",
            saved.transformers.items(),
        )

    def model(self, group: str, arrays: bytes) -> None:
        self._db.execute("REPLACE INTO models VALUES (?, ?)", (group, arrays))

    def reject(self, time: int, topic: str, transformer: str | None, reason: str, payload: bytes) -> None:
        row = (time, topic[:256], transformer and transformer[:256], reason[:1000], payload[:EXCERPT_BYTES])
        seq = self._db.execute("INSERT INTO rejects VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        self._db.execute("DELETE FROM rejects WHERE seq <= ? - ?", (seq, MAX_REJECTS))

    def reply(self, position: int, reply: Reply) -> None:
        """Leave the answer to a journal row for the process that appended it."""
        self._db.execute("REPLACE INTO replies VALUES (?, ?)", (position, reply.model_dump_json()))
        self._db.execute(
            "DELETE FROM replies WHERE position <= (SELECT position FROM replies ORDER BY 1 DESC LIMIT 1 OFFSET ?)",
            (MAX_REPLIES,),
        )

    def _event(self, event: Event) -> None:
        payload = event.model_dump_json()
        outbox.send(self._db, None, outbox.EVENTS, payload)
        if not event.test:
            row = (event.transformer, int(event.time.timestamp()), event.occurrence, payload)
            self._db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row)
            self._alarm(event, payload)

    def _alarm(self, event: Event, payload: str) -> None:
        channel = outbox.ALARM + event.alarm
        outbox.send(self._db, event.transformer, channel, payload)
        outbox.retain(self._db, event.transformer, channel, payload)

    def _forecasts(self, forecasts: dict[str, Forecast]) -> None:
        for transformer, forecast in forecasts.items():
            outbox.retain(self._db, transformer, "forecast", forecast.model_dump_json())
        forecasts.clear()

    def _move(self, moved: Moved) -> None:
        names = (moved.new, moved.old)
        renamed = "json_set(payload, '$.transformer', ?1)"
        for table in ("readings", "days", "audit"):
            self._db.execute(f"UPDATE OR IGNORE {table} SET transformer = ?1 WHERE transformer = ?2", names)
        for table in ("events", "labs"):
            query = f"UPDATE OR IGNORE {table} SET transformer = ?1, payload = {renamed} WHERE transformer = ?2"
            self._db.execute(query, names)
        if not moved.archived:
            query = f"SELECT {renamed} FROM latest WHERE transformer = ?2 AND channel = 'forecast'"
            for (payload,) in self._db.execute(query, names).fetchall():
                outbox.retain(self._db, moved.new, "forecast", payload)
        self._withdraw(moved.old)

    def _withdraw(self, transformer: str) -> None:
        self._db.execute("DELETE FROM states WHERE transformer = ?", (transformer,))
        outbox.withdraw(self._db, transformer)


_KEEP = f"INSERT OR IGNORE INTO readings VALUES ({', '.join('?' * 17)})"
_REFLAG = "UPDATE readings SET flag = ? WHERE transformer = ? AND source = 'monitor' AND time = ?"
