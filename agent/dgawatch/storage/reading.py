"""Read-only queries, safe from any process while the agent runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from dgawatch.commands import parse_command
from dgawatch.engine.outputs import Audit, Checkpoint, History, Kept
from dgawatch.payloads import Event, Forecast, LabResult, Reply, Status
from dgawatch.readings import DAY, Source
from dgawatch.storage.database import FILE_NAME, Damaged, is_damage, note, open_to_read
from dgawatch.storage.rows import day_of, kept_of
from dgawatch.window import WINDOW_DAYS, Day

FIRST, LAST = -(1 << 62), 1 << 62
ALL = -1
_PAGE = 5000


@dataclass(frozen=True, slots=True)
class Reject:
    seq: int  # counts every reject so far, though only the newest are kept
    time: int
    topic: str
    transformer: str | None
    reason: str
    excerpt: bytes


class StoreReader:
    """Spans of time include `start` and leave out `end`. Every query ends its read before it returns."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / FILE_NAME
        self.db = open_to_read(self._path)

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.close()
        if error and is_damage(error):
            raise Damaged(self._path, error) from error

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Around the parsing of stored JSON. SQLite checks its pages, and cannot see a garbled value in one."""
        try:
            yield
        except ValidationError as error:
            raise Damaged(self._path, "a stored value cannot be read") from error

    def revision(self) -> int:
        """Changes whenever the engine commits."""
        return int(note(self.db, "revision", 0))

    def health(self) -> dict[str, Any]:
        """What the agent last said of itself; empty if it never ran."""
        return dict(json.loads(note(self.db, "health", "{}")))

    def refit(self) -> dict[str, Any]:
        """What the last refit decided; empty if there was none."""
        return dict(json.loads(note(self.db, "refit", "{}")))

    def statuses(self) -> list[Status]:
        """Of every watched transformer, by name."""
        rows = self._all("SELECT payload FROM latest WHERE channel = 'status' ORDER BY transformer")
        with self.parsing():
            return [Status.model_validate_json(payload) for (payload,) in rows]

    def status(self, transformer: str) -> Status | None:
        payload = self._latest(transformer, "status")
        with self.parsing():
            return Status.model_validate_json(payload) if payload else None

    def forecast(self, transformer: str) -> Forecast | None:
        payload = self._latest(transformer, "forecast")
        return Forecast.model_validate_json(payload) if payload else None

    def transformers(self) -> list[str]:
        """Every name that has readings, retired and archived ones too."""
        names = [""]
        while name := self._all("SELECT min(transformer) FROM readings WHERE transformer > ?", names[-1])[0][0]:
            names.append(name)
        return names[1:]

    def span(self, transformer: str, source: Source = "monitor") -> tuple[int, int] | None:
        """The times of the first and the last reading."""
        own = "FROM readings WHERE transformer = ?1 AND source = ?2"
        first, last = self._all(f"SELECT (SELECT min(time) {own}), (SELECT max(time) {own})", transformer, source)[0]
        return None if first is None else (first, last)

    def readings(
        self, transformer: str, start: int = FIRST, end: int = LAST, limit: int = ALL, source: Source = "monitor"
    ) -> list[Kept]:
        """Oldest first, with their flags."""
        rows = self._all(
            "SELECT * FROM readings WHERE transformer = ? AND source = ? AND time >= ? AND time < ?"
            " ORDER BY time LIMIT ?",
            *(transformer, source, start, end, limit),
        )
        return [kept_of(row) for row in rows]

    def count(self, transformer: str, start: int = FIRST, end: int = LAST) -> int:
        """How many readings, the laboratory's included."""
        query = "SELECT count(*) FROM readings WHERE transformer = ? AND source IN ('lab', 'monitor')"
        return int(self._all(f"{query} AND time >= ? AND time < ?", transformer, start, end)[0][0])

    def flagged(self, transformer: str, start: int = FIRST, end: int = LAST, limit: int = ALL) -> list[Kept]:
        """The monitor's readings whose flag is not ok, oldest first."""
        rows = self._all(
            "SELECT * FROM readings INDEXED BY flagged_readings WHERE transformer = ? AND source = 'monitor'"
            " AND time >= ? AND time < ? AND flag != 'ok' ORDER BY time LIMIT ?",
            *(transformer, start, end, limit),
        )
        return [kept_of(row) for row in rows]

    def every_reading(self, transformer: str, start: int = FIRST, end: int = LAST) -> Iterator[Kept]:
        """The monitor's and then the laboratory's, a page at a time, so that a slow consumer holds no read open."""
        sources: tuple[Source, ...] = ("monitor", "lab")
        for source in sources:
            since = start
            while page := self.readings(transformer, since, end, _PAGE, source):
                yield from page
                since = page[-1].reading.time + 1

    def days(self, transformer: str, first_day: int = FIRST, last_day: int = LAST) -> list[Day]:
        """Closed days, oldest first, both ends included."""
        rows = self._all(
            "SELECT * FROM days WHERE transformer = ? AND day BETWEEN ? AND ? ORDER BY day",
            *(transformer, first_day, last_day),
        )
        return [day_of(row) for row in rows]

    def watched(self) -> list[str]:
        """The names that have a status."""
        return [name for (name,) in self._all("SELECT transformer FROM latest WHERE channel = 'status' ORDER BY 1")]

    def days_after(self, transformer: str, day: int, limit: int) -> int:
        """How many later days are stored, counted no further than `limit`."""
        query = "SELECT count(*) FROM (SELECT 1 FROM days WHERE transformer = ? AND day > ? LIMIT ?)"
        return int(self._all(query, transformer, day, limit)[0][0])

    def newest_day(self, transformer: str) -> int | None:
        day: int | None = self._all("SELECT max(day) FROM days WHERE transformer = ?", transformer)[0][0]
        return day

    def labs(self, transformer: str) -> list[LabResult]:
        """Oldest first."""
        rows = self._all("SELECT payload FROM labs WHERE transformer = ? ORDER BY time", transformer)
        return [LabResult.model_validate_json(payload) for (payload,) in rows]

    def events(
        self, transformer: str | None = None, start: int = FIRST, end: int = LAST, before: int = LAST, limit: int = ALL
    ) -> list[tuple[int, Event]]:
        """Newest first, each with its sequence number. For the next page, pass the last one as `before`."""
        rows = self._all(
            f"SELECT seq, payload FROM events WHERE {_of(transformer)} AND time >= ? AND time < ? AND seq < ?"
            " ORDER BY seq DESC LIMIT ?",
            *(transformer, start, end, before, limit),
        )
        return [(seq, Event.model_validate_json(payload)) for seq, payload in rows]

    def audit(self, transformer: str | None = None, limit: int = ALL) -> list[Audit]:
        """Operators' commands, carried out or refused, newest first."""
        rows = self._all(
            f"SELECT time, command, reply FROM audit WHERE {_of(transformer)} ORDER BY seq DESC LIMIT ?",
            *(transformer, limit),
        )
        return [Audit(time, parse_command(command), Reply.model_validate_json(reply)) for time, command, reply in rows]

    def rejects(self, limit: int = ALL) -> list[Reject]:
        """Newest first."""
        return [Reject(*row) for row in self._all("SELECT * FROM rejects ORDER BY seq DESC LIMIT ?", limit)]

    def models(self) -> dict[str, bytes]:
        """The refitted forecasters in service, as .npz files, by peer group."""
        return dict(self._all("SELECT peer_group, arrays FROM models"))

    def checkpoint(self) -> Checkpoint | None:
        site = note(self.db, "site")
        return None if site is None else Checkpoint(site, dict(self._all("SELECT * FROM states ORDER BY transformer")))

    def history(self, transformer: str) -> History:
        """The bounded span from which the engine rebuilds a window."""
        newest, span = self.newest_day(transformer), self.span(transformer)
        days = [] if newest is None else self.days(transformer, newest - WINDOW_DAYS + 1)
        return History(days, [] if span is None else self.readings(transformer, (span[1] // DAY - 1) * DAY))

    def _latest(self, transformer: str, channel: str) -> str | None:
        rows = self._all("SELECT payload FROM latest WHERE transformer = ? AND channel = ?", transformer, channel)
        return rows[0][0] if rows else None

    def _all(self, query: str, *values: object) -> list[Any]:
        return self.db.execute(query, values).fetchall()


def _of(transformer: str | None) -> str:
    return "? IS NULL" if transformer is None else "transformer = ?"
