"""The only way in. Inputs, the console and the command line append rows, and the engine takes them in order."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple
from zlib import crc32

from dgawatch.commands import Command
from dgawatch.payloads import Reply
from dgawatch.readings import Reading
from dgawatch.storage.database import FILE_NAME, explained, open_to_write, set_note, transaction

MAX_SEEN_TOPICS = 100_000

Kind = Literal[
    "message",  # subject: the topic; body: the payload as it came
    "retained",  # the same, replayed by the broker on subscribing
    "leftover",  # a retained one on a topic that was heard before, so it may be older than what was heard
    "polled",  # subject: the poller; body: readings
    "unreadable",  # subject: the topic or poller; body: the transformer if known, why, and whether part was read
    "command",  # body: a command that was submitted on this box
    "import",  # subject: the transformer; body: readings
    "tick",  # body: seconds elapsed, and whether the agent was listening
    "model",  # subject: the peer group; body: an .npz file
]


class Row(NamedTuple):
    kind: Kind
    subject: str
    arrived: int
    body: bytes


def pack_readings(readings: Iterable[Reading]) -> bytes:
    fields = [(r.transformer, r.time, r.ppm, r.extras, r.source, r.arrived, r.stamped) for r in readings]
    return json.dumps(fields, separators=(",", ":")).encode()


def unpack_readings(body: bytes) -> tuple[Reading, ...]:
    return tuple(
        Reading(name, at, tuple(ppm), tuple(extras), *rest) for name, at, ppm, extras, *rest in json.loads(body)
    )


def unreadable(source: str, arrived: int, transformer: str | None, reason: str, partly: bool = False) -> Row:
    return Row("unreadable", source, arrived, json.dumps([transformer, reason, partly]).encode())


def tick(now: int, elapsed_s: float, listening: bool) -> Row:
    return Row("tick", "", now, json.dumps([elapsed_s, listening]).encode())


def append(db: sqlite3.Connection, rows: Iterable[Row], **notes: str) -> int:
    """Commit these rows and notes together, and return the position of the last row."""
    with transaction(db):
        for key, value in notes.items():
            set_note(db, key, value)
        db.executemany(_APPEND, rows)
        return last_position(db)


def append_deliveries(db: sqlite3.Connection, deliveries: Sequence[tuple[Row, int, bool]]) -> int:
    """Commit messages, each with its packet id and DUP flag, and return how many were new.

    A reading without a stamp would count again under a later arrival time, so two kinds of repeat are left out: a
    packet sent again because its acknowledgement was lost, and a retained copy of the last message on its topic.
    """
    rows: list[Row] = []
    packets: dict[int, int] = {}
    topics: dict[str, int] = {}
    with transaction(db):
        for row, packet, duplicate in deliveries:
            digest = crc32(row.body) << 31 ^ crc32(row.subject.encode())
            repeat = duplicate and digest == (packets.get(packet) or _seen(db, "packet", packet))
            if row.kind == "retained" and not repeat:
                last = topics.get(row.subject) or _seen(db, "topic", row.subject)
                repeat, row = digest == last, row if last is None else row._replace(kind="leftover")
            if packet:
                packets[packet] = digest
            if not repeat:
                topics[row.subject] = digest
                rows.append(row)
        db.executemany(_APPEND, rows)
        db.executemany("REPLACE INTO seen_packets VALUES (?, ?)", packets.items())
        db.executemany("REPLACE INTO seen_topics VALUES (?, ?)", topics.items())
    return len(rows)


def forget_topics(db: sqlite3.Connection) -> None:
    """Bound the table of digests against a publisher that never uses a topic twice."""
    if db.execute("SELECT count(*) FROM seen_topics").fetchone()[0] > MAX_SEEN_TOPICS:
        db.execute("DELETE FROM seen_topics")


def pending(db: sqlite3.Connection, after: int, limit: int, max_bytes: int = 1 << 18) -> list[tuple[int, Row]]:
    rows = []
    with closing(db.execute("SELECT * FROM journal WHERE position > ? LIMIT ?", (after, limit))) as found:
        for position, kind, subject, arrived, body in found:
            rows.append((position, Row(kind, subject, arrived, body)))
            if (max_bytes := max_bytes - len(body)) < 0:
                break
    return rows


def backlog(db: sqlite3.Connection, after: int = 0) -> int:
    query = "SELECT (SELECT max(position) FROM journal) - (SELECT min(position) FROM journal WHERE position > ?) + 1"
    return int(db.execute(query, (after,)).fetchone()[0] or 0)


def last_position(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'journal'").fetchone()[0])


def release(db: sqlite3.Connection, position: int) -> None:
    """Drop the rows whose outputs are part of the caller's transaction."""
    db.execute("DELETE FROM journal WHERE position <= ?", (position,))


def await_reply(
    db: sqlite3.Connection, position: int, timeout_s: float, meanwhile: Callable[[], object] = lambda: None
) -> Reply | None:
    deadline = time.monotonic() + timeout_s
    while True:
        meanwhile()
        for (payload,) in db.execute("SELECT payload FROM replies WHERE position = ?", (position,)).fetchall():
            return Reply.model_validate_json(payload)
        if time.monotonic() > deadline:
            return None
        time.sleep(0.01)


def submit(
    data_dir: Path, command: Command, timeout_s: float = 30, meanwhile: Callable[[], object] = lambda: None
) -> Reply:
    """Append an operator's command and wait for the engine's answer."""
    path = data_dir / FILE_NAME
    with explained(path), closing(open_to_write(path)) as db:
        position = append(db, [Row("command", "", int(time.time()), command.model_dump_json().encode())])
        reply = await_reply(db, position, timeout_s, meanwhile)
    late = f"No answer within {timeout_s:g} s. The command is stored, and the agent will take it when it catches up."
    return reply or Reply(id=command.id, ok=False, message=late)


def _seen(db: sqlite3.Connection, key: Literal["packet", "topic"], value: int | str) -> int | None:
    row = db.execute(f"SELECT digest FROM seen_{key}s WHERE {key} = ?", (value,)).fetchone()
    return row[0] if row else None


_APPEND = "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)"
