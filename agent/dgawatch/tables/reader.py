"""The one reader of monitor exports, laboratory reports and labelled cases."""

import gc
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path

from dgawatch.errors import InputError
from dgawatch.gases import fold
from dgawatch.readings import MINUTE, Ppm, Reading, Source, iso
from dgawatch.tables.blocks import Block, read_blocks
from dgawatch.tables.clock import Clock
from dgawatch.tables.dates import DateOrder
from dgawatch.tables.mixing import refuse_unnamed_units
from dgawatch.tables.names import Names, name_column, owners
from dgawatch.tables.timing import When, read_clock
from dgawatch.tables.writer import unguard

ONE_READING_WITHIN_S = 5 * MINUTE
_LABORATORY = re.compile(r"lab(?![a-z])|labor|manual|off.?line|实验室|离线|化验")
_MONITOR = re.compile(r"monitor|on.?line|在线")


@dataclass(frozen=True)
class Table:
    readings: list[Reading]  # in time order
    monitors: dict[str, str]  # for the tanks that share a monitor, its name
    notes: list[str] = field(default_factory=list)  # what the user should know about how the files were read


@dataclass(frozen=True, slots=True)
class Sample:
    line: int
    name: str  # the transformer or sample that the row names; blank if it names none
    time: int | None
    ppm: Ppm
    extras: tuple[float, ...]
    other: dict[str, str]  # the remaining cells, by lower-case heading


def read_readings(
    paths: Iterable[Path], zone: tzinfo, date_order: DateOrder | None = None, source: Source = "monitor"
) -> Table:
    """Every reading in the files. `source` is for the rows that do not state theirs."""
    names, monitors = Names(), {}
    series: dict[str, list[Reading]] = {}
    with _collector_paused():
        for path in paths:
            for name, monitor, readings in _series(path, zone, date_order, source, names):
                series.setdefault(name, []).extend(readings)
                if monitor:
                    monitors[name] = monitor
        notes = [f"{written!r} is read as {name!r}" for name, written in names.written.items() if name != written]
        spellings = Counter(map(fold, series))
        if alike := [name for name in sorted(series) if spellings[fold(name)] > 1]:
            notes.append(f"names that differ only in case or accents are different transformers: {', '.join(alike)}")
        readings = [reading for name in sorted(series) for reading in _merged(series[name], notes)]
        readings.sort(key=attrgetter("time"))
    return Table(readings, monitors, notes)


def read_samples(path: Path, zone: tzinfo, date_order: DateOrder | None = None) -> list[Sample]:
    """Every sample in a file, in the file's order. A time and a name are optional."""
    samples: list[Sample] = []
    with _collector_paused():
        sheets = read_blocks(path)
        for blocks in sheets:
            found: list[tuple[int, Sample]] = []
            for block, (cells, clock) in zip(blocks, _clocks(blocks, zone, date_order, required=False)):
                found.extend(_samples(block, cells, clock, len(sheets) > 1, len(blocks) > 1))
            samples.extend(sample for _, sample in sorted(found, key=lambda item: item[0]))
    return samples


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of small tuples hold no cycles, yet scanning them would double the time to read."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Freezing and thawing makes them old at once, without the three scans of growing up.
        gc.freeze()
        gc.unfreeze()
        if was_on:
            gc.enable()


def _series(
    path: Path, zone: tzinfo, order: DateOrder | None, source: Source, names: Names
) -> Iterator[tuple[str, str, list[Reading]]]:
    """Each tank in a file: its name, that of its monitor if it shares one, and its readings."""
    sheets = read_blocks(path)
    for blocks in sheets:
        refuse_unnamed_units(blocks)
        for block, (cells, clock) in zip(blocks, _clocks(blocks, zone, order, required=True)):
            sources = _sources(block, source)
            column = name_column(block.layout) or 0
            for (unit, tank), positions in owners(block, len(sheets) > 1, len(blocks) > 1).items():
                place = block.layout.sheet.place(block.rows[positions[0]], column)
                name = names.fit(f"{unit}-{tank}" if unit and tank else unit, place)
                positions, times = _in_logged_order(block, positions, cells, clock)
                readings = [
                    Reading(name, t, block.ppm[p], block.extras[p], sources[p]) for p, t in zip(positions, times)
                ]
                if block.layout.long:
                    # Moisture or oxygen logged at other times than the gases makes no reading.
                    measured = {r.time for r in readings if not all(map(math.isnan, r.ppm))}
                    readings = [r for r in readings if r.time in measured]
                yield name, names.fit(unit, place) if block.tank and len(blocks) > 1 else "", readings


def _clocks(
    blocks: list[Block], zone: tzinfo, order: DateOrder | None, required: bool
) -> list[tuple[list[str], Clock]]:
    """Each block's stamps. Tanks that share a column settle its day and month order together."""
    layout = blocks[0].layout
    rows: dict[When | None, list[int]] = {}
    for block in blocks:
        rows.setdefault(block.when, []).extend(block.rows)
    clocks: dict[When | None, tuple[list[str], Clock]] = {}
    for when, used in rows.items():
        if when is not None:
            clocks[when] = read_clock(layout, when, sorted(used), zone, order)
        elif required:
            raise InputError(
                f"{layout.sheet.name}: no column of dates; head one `time`, with values like 2024-03-14 08:00"
            )
        else:
            clocks[when] = [""] * layout.sheet.height, Clock({}, zone)
    return [clocks[block.when] for block in blocks]


def _in_logged_order(block: Block, positions: list[int], cells: list[str], clock: Clock) -> tuple[list[int], list[int]]:
    """One tank's positions, turned round if the file is newest first, and their times."""
    stamps = [cells[block.rows[position]] for position in positions]
    if not all(map(str.strip, stamps)):
        row = next(block.rows[p] for p, stamp in zip(positions, stamps) if not stamp.strip())
        raise InputError(f"{block.layout.sheet.place(row, block.when.date if block.when else 0)}: gases with no time")
    if clock.newest_first(stamps):
        positions, stamps = positions[::-1], stamps[::-1]
    if not block.layout.long:
        return positions, clock.times(stamps)
    # A long table repeats each stamp for every gas, so the repeated hour shows only gas by gas.
    tags = block.layout.sheet.columns[block.layout.long[0]]
    by_gas: dict[str, list[int]] = {}
    for position in positions:
        by_gas.setdefault(tags[block.rows[position]], []).append(position)
    timed = (zip(clock.times([cells[block.rows[p]] for p in own]), own) for own in by_gas.values())
    # A historian stamps each gas as it arrives. Those close together, none twice, are one reading.
    positions, times, gathered = [], [0], set[str]()
    for time, position in sorted(chain.from_iterable(timed), key=itemgetter(0)):
        tag = tags[block.rows[position]]
        if tag in gathered or time - times[-1] > ONE_READING_WITHIN_S:
            gathered.clear()
        times.append(times[-1] if gathered else time)
        gathered.add(tag)
        positions.append(position)
    return positions, times[1:]


def _sources(block: Block, default: Source) -> list[Source]:
    column = block.layout.column("source")
    if column is None:
        return [default] * len(block.rows)
    cells = block.layout.sheet.columns[column]
    meaning: dict[str, Source] = {
        cell: "lab" if _LABORATORY.search(fold(cell)) else "monitor" if _MONITOR.search(fold(cell)) else default
        for cell in set(cells)
    }
    return [meaning[cells[row]] for row in block.rows]


def _joined(one: tuple[float, ...], other: tuple[float, ...]) -> tuple[float, ...] | None:
    """Two partial rows as one, or None if they disagree."""
    joined = []
    for a, b in zip(one, other):
        if a != b and a == a and b == b:
            return None
        joined.append(a if a == a else b)
    return tuple(joined)


def _merged(readings: list[Reading], notes: list[str]) -> list[Reading]:
    """One tank's readings in time order, with copies dropped and the parts of one reading joined."""
    readings.sort(key=attrgetter("time", "source"))
    merged: list[Reading] = []
    clashes: list[int] = []
    last = None
    for reading in readings:
        if last and last.time == reading.time and last.source == reading.source:
            ppm, extras = _joined(last.ppm, reading.ppm), _joined(last.extras, reading.extras)
            if ppm and extras:
                merged[-1] = last = Reading(last.transformer, last.time, ppm, extras, last.source)
                continue
            clashes.append(reading.time)
        merged.append(last := reading)
    if clashes:
        what = f"{merged[0].transformer}: {len(clashes)} of {len(merged)} rows repeat a stamp with other values"
        if len(clashes) > max(2, len(merged) // 10):
            raise InputError(
                f"{what}, first {iso(clashes[0])}; if they are of several transformers, name those in a column"
                " headed `transformer`; if not, give each row its time of day"
            )
        notes.append(f"{what}, first {iso(clashes[0])}; if that is a clock change, set `timezone` in the site file")
    return merged


def _samples(
    block: Block, cells: list[str], clock: Clock, several_sheets: bool, several_tanks: bool
) -> Iterator[tuple[int, Sample]]:
    layout, sheet = block.layout, block.layout.sheet
    used = {*layout.value_columns, *(layout.long or ()), *((block.when.date, block.when.clock) if block.when else ())}
    other = {fold(heading): sheet.columns[c] for c, heading in enumerate(layout.headings) if heading and c not in used}
    label = layout.column("sample")
    named = name_column(layout) is not None or several_sheets or block.tank
    for (unit, tank), positions in owners(block, several_sheets, several_tanks).items():
        dated = [position for position in positions if cells[block.rows[position]].strip()]
        times = dict(zip(*_in_logged_order(block, dated, cells, clock)))
        parts: dict[tuple[object, ...], tuple[int, Sample]] = {}
        for position in positions:
            row = block.rows[position]
            own = unguard(sheet.columns[label][row].strip()) if label is not None else ""
            sample = Sample(
                row + 1 if sheet.turned else sheet.lines[row],
                "-".join(filter(None, (unit, tank))) if named or tank else own,
                times.get(position),
                block.ppm[position],
                block.extras[position],
                {heading: column[row].strip() for heading, column in other.items()},
            )
            key = (own, sample.time) if layout.long else (row,)
            if key in parts:
                row, earlier = parts[key]
                ppm, extras = _joined(earlier.ppm, sample.ppm), _joined(earlier.extras, sample.extras)
                if not ppm or not extras:
                    raise InputError(f"{sheet.place(block.rows[position], layout.value_columns[0])}: a gas comes twice")
                sample = replace(earlier, ppm=ppm, extras=extras)
            parts[key] = row, sample
        yield from (item for item in parts.values() if not all(map(math.isnan, item[1].ppm)))
