"""Which columns say when a row was measured, and the instants they give."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from dgawatch.errors import InputError
from dgawatch.tables.clock import Clock
from dgawatch.tables.dates import DateOrder, read_stamps
from dgawatch.tables.headings import TimeHeading, claim, time_heading
from dgawatch.tables.layout import Layout
from dgawatch.tables.numbers import CellError

_CLOCK_ONLY = re.compile(
    r"\s*([上下]午 ?)?\d{1,2}([:：h]\d\d(?!.* \d+[-/.]).*|\.\d\d(\.\d\d)?| ?[ap]m)"
    r"|1 day, 0:00:00",
    re.IGNORECASE,
)
_DATE_LIKE = re.compile(r"\s*(\d{1,4}([-/.])\w{1,4}\2\d{2,4}(?![\d.-])|\d{4}年).*")
_DAY_FRACTION = re.compile(r"0([.,]\d+)?")
_DAY_ZERO = re.compile(r"(1899-12-3[01]|1900-01-01|12/30/1899|30[/.]12[/.]1899)[T ](\d.*)")  # how databases keep a time
_BARE_HOURS = re.compile(r"(\d{1,4}) ?h?")  # 8 or 0830
_MIDNIGHT = re.compile(r"[T ](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$")
_LACKS_ZONE = re.compile(r"[T ]\d\d?:[\d:.]+( [AaPp][Mm])?$")
_UNNAMED = TimeHeading((3, True), None)


@dataclass(frozen=True)
class When:
    date: int
    clock: int | None
    zone: tzinfo | None  # if the heading names one
    suffixes: tuple[int, ...]  # columns of AM or PM, and of zones


def find_when(layout: Layout) -> list[When]:
    """The best column of dates with its column of clock times; several if the tanks have their own."""
    dates: dict[int, TimeHeading] = {}
    clocks: list[int] = []
    for c, text in enumerate(layout.headings):
        cells = [] if c in layout.value_columns else layout.top(c)
        heading = time_heading(text)
        figures = [cell for cell in cells if sum(map(str.isdigit, cell[:40])) > 2]
        if _is_clock(cells, text):
            clocks.append(c)
        elif heading and figures:
            dates[c] = heading
        elif _most(figures, _DATE_LIKE) and 3 * len(figures) >= len(cells) and not re.search(r"\w{2}\W+\w{2}", text):
            dates[c] = _UNNAMED
    best = min((heading.rank for heading in dates.values()), default=None)
    whens = []
    suffixes = tuple(c for c in map(layout.column, ("half day", "zone")) if c is not None)
    for c, heading in dates.items():
        if heading.rank == best:
            clock = min(clocks, key=lambda other: (abs(other - c), other < c), default=None)
            if clock is not None and _has_clock(layout.top(c)):
                clock = None
            named = time_heading(layout.headings[clock]) if clock is not None else None
            whens.append(When(c, clock, heading.zone or (named.zone if named else None), suffixes))
    if len(whens) > 1 and len(whens) == len(layout.value_columns) > len(layout.tanks):
        first = layout.sheet.columns[whens[0].date][layout.start :]
        if any(layout.sheet.columns[when.date][layout.start :] != first for when in whens):
            raise InputError(f"{layout.sheet.name}: each gas has its own times; save it as time, gas, value rows")
    if len(whens) == len(layout.tanks):
        return whens
    # Of a date and a full stamp side by side, the stamp says more.
    return sorted(whens, key=lambda when: not _has_clock(layout.top(when.date)))[:1]


def _is_clock(cells: list[str], heading: str) -> bool:
    if claim(heading, "clock") is not None and _most(cells, _BARE_HOURS):
        return True
    if time_heading(heading):
        return _most(cells, _CLOCK_ONLY, _DAY_FRACTION, _DAY_ZERO)
    return _most(cells, _CLOCK_ONLY) and all(":" in cell for cell in cells)


def _has_clock(dates: list[str]) -> bool:
    return any(":" in _MIDNIGHT.sub("", cell) or (cell.isdigit() and len(cell) > 8) for cell in dates)


def _most(cells: list[str], *patterns: re.Pattern[str]) -> bool:
    return 2 * sum(any(pattern.fullmatch(cell) for pattern in patterns) for cell in cells) > len(cells)


def read_clock(
    layout: Layout, when: When, rows: list[int], zone: tzinfo, order: DateOrder | None
) -> tuple[list[str], Clock]:
    """Every row's stamp as text, and the clock that knows those of `rows`."""
    cells = layout.sheet.columns[when.date]
    if when.clock is not None:
        column = layout.sheet.columns[when.clock]
        clocks = _clock_texts(set(column))
        dates = {cell: _MIDNIGHT.sub("", cell.strip()) for cell in set(cells)}
        cells = [dates[date] and f"{dates[date]} {clocks[clock]}".strip() for date, clock in zip(cells, column)]
    for c in when.suffixes:
        ends = map(str.strip, layout.sheet.columns[c])
        cells = [f"{cell} {end}" if end and _LACKS_ZONE.search(cell) else cell for cell, end in zip(cells, ends)]
    zone = when.zone or zone
    distinct = dict.fromkeys(map(cells.__getitem__, rows))
    try:
        return cells, Clock(read_stamps([cell for cell in distinct if cell.strip()], zone, order), zone)
    except CellError as error:
        raise InputError(f"{layout.sheet.place(cells.index(error.cell), when.date)}: {error}") from error


def _clock_texts(cells: set[str]) -> dict[str, str]:
    """Each cell of a column of clock times, in a form that can follow a date."""
    texts = {}
    has_minutes = any(len(cell) > 2 and cell.isdigit() for cell in cells)
    for cell in cells:
        if _DAY_FRACTION.fullmatch(cell):
            seconds = round(float(cell.replace(",", ".")) * 86_400)
            texts[cell] = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        elif bare := _BARE_HOURS.fullmatch(cell):
            texts[cell] = "{:02}:{:02}".format(*divmod(int(bare[1]) * (1 if has_minutes else 100), 100))
        elif dated := _DAY_ZERO.fullmatch(cell):
            texts[cell] = dated[2]
        else:
            texts[cell] = "24:00" if cell == "1 day, 0:00:00" else cell.strip()  # as a workbook gives it
    return texts
