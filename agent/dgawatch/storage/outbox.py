"""What is yet to be sent. Events queue and are never dropped; a retained payload replaces the one before it."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from dgawatch.storage.database import transaction

EVENTS, REPLY, ALARM, POINTS = "events", "reply", "alarm/", "points/"
BROKER = "mqtt"  # the consumer that every site has


class Letter(NamedTuple):
    seq: int
    transformer: str | None  # None for the site's own channels, which are not retained
    channel: str
    payload: str


def send(db: sqlite3.Connection, transformer: str | None, channel: str, payload: str) -> None:
    db.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (transformer, channel, payload))


def retain(db: sqlite3.Connection, transformer: str, channel: str, payload: str) -> None:
    db.execute(
        "REPLACE INTO latest SELECT NULL, ?1, ?2, ?3"
        " WHERE NOT EXISTS (SELECT 1 FROM latest WHERE transformer = ?1 AND channel = ?2 AND payload = ?3)",
        (transformer, channel, payload),
    )


def withdraw(db: sqlite3.Connection, transformer: str, channels: str = "*") -> None:
    """Remove retained topics from the broker, which an empty payload does. `channels` is a glob."""
    which = "FROM latest WHERE transformer = ? AND channel GLOB ?"
    db.execute(f"INSERT INTO outbox SELECT NULL, transformer, channel, '' {which}", (transformer, channels))
    db.execute(f"DELETE {which}", (transformer, channels))


def queued(db: sqlite3.Connection, after: int, limit: int) -> list[Letter]:
    return [Letter(*row) for row in db.execute("SELECT * FROM outbox WHERE seq > ? LIMIT ?", (after, limit))]


def retained(db: sqlite3.Connection, after: int, limit: int) -> list[Letter]:
    return [Letter(*row) for row in db.execute("SELECT * FROM latest WHERE seq > ? LIMIT ?", (after, limit))]


def last_retained(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM latest").fetchone()[0])


def enrol(db: sqlite3.Connection, notifiers: Collection[str]) -> None:
    """Keep messages for these consumers and no others. A new notifier is told only of later events."""
    with transaction(db):
        for (known,) in db.execute("SELECT consumer FROM cursors").fetchall():
            if known != BROKER and known not in notifiers:
                db.execute("DELETE FROM cursors WHERE consumer = ?", (known,))
        db.executemany(
            "INSERT OR IGNORE INTO cursors SELECT ?, coalesce(max(seq), 0) FROM outbox", [(name,) for name in notifiers]
        )


def cursor(db: sqlite3.Connection, consumer: str) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM cursors WHERE consumer = ?", (consumer,)).fetchone()[0])


def advance(db: sqlite3.Connection, consumer: str, seq: int) -> None:
    """Record a delivery, and drop what every consumer has had."""
    with transaction(db):
        db.execute("UPDATE cursors SET seq = ? WHERE consumer = ?", (seq, consumer))
        db.execute("DELETE FROM outbox WHERE seq <= (SELECT min(seq) FROM cursors)")


def waiting(db: sqlite3.Connection) -> dict[str, int]:
    """How many events each consumer has yet to take."""
    count = "SELECT count(*) FROM outbox WHERE outbox.seq > cursors.seq AND channel = ?"
    return dict(db.execute(f"SELECT consumer, ({count}) FROM cursors", (EVENTS,)))
