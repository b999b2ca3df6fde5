"""Past readings go in through the journal, like live ones."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from math import inf

from dgawatch.errors import InputError
from dgawatch.readings import DAY, Reading, iso
from dgawatch.service.offline import StandIn
from dgawatch.settings import Settings
from dgawatch.storage import journal
from dgawatch.storage.database import explained, open_to_write, prepare
from dgawatch.storage.journal import Row
from dgawatch.storage.reading import StoreReader

# A running agent holds one row in memory, and keeps live readings waiting, for as long as it takes to analyse.
ROW_READINGS = 2000
ROWS_AHEAD = 3

Piece = list[Reading]


@dataclass(frozen=True, slots=True)
class Imported:
    transformer: str
    read: int
    new: int
    refused: str | None


def import_readings(
    settings: Settings, readings: Iterable[Reading], track: Callable[[list[Piece]], Iterable[Piece]] = iter
) -> list[Imported]:
    """`readings` are in time order. One that is already stored stays as it is, so this can be run again."""
    series: dict[str, list[Reading]] = {}
    for reading in readings:
        series.setdefault(reading.transformer, []).append(reading)
    for name, own in series.items():
        # One such row would make every live reading after it a late one.
        if own[-1].time > (now := int(time.time())) + DAY:
            raise InputError(
                f"{name} has a reading dated {iso(own[-1].time)}, and this box's clock says {iso(now)}. "
                "Correct the file or the clock; nothing was imported."
            )
    path = prepare(settings.data_dir)
    refusals: dict[str, str] = {}
    sent: deque[tuple[str, int]] = deque()
    with (
        explained(path),
        closing(open_to_write(path)) as db,
        StoreReader(settings.data_dir) as store,
        StandIn(settings) as stand_in,
    ):

        def stored(name: str) -> int:
            return store.count(name, series[name][0].time, series[name][-1].time + 1)

        def await_all_but(ahead: int) -> None:
            while len(sent) > ahead:
                name, position = sent.popleft()
                if (reply := journal.await_reply(db, position, inf, stand_in.work)) and not reply.ok:
                    refusals[name] = reply.message

        before = {name: stored(name) for name in series}
        for piece in track([piece for own in series.values() for piece in _pieces(own)]):
            row = Row("import", piece[0].transformer, int(time.time()), journal.pack_readings(piece))
            sent.append((row.subject, journal.append(db, [row])))
            await_all_but(ROWS_AHEAD)
        await_all_but(0)
        return [
            Imported(name, len(series[name]), stored(name) - before[name], refusals.get(name))
            for name in sorted(series)
        ]


def _pieces(readings: list[Reading]) -> Iterator[Piece]:
    """Whole days each."""
    piece: Piece = []
    for reading in readings:
        if len(piece) >= ROW_READINGS and reading.time // DAY != piece[-1].time // DAY:
            yield piece
            piece = []
        piece.append(reading)
    yield piece
