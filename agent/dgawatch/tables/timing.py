"""Which columns say when a row was measured, and the instants they give."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from dgawatch.errors import InputError
from dgawatch.tables.clock import Clock
from dgawatch.tables.dates import DateOrder, read_stamps
from dgawatch.tables.headings import TimeHeading, time_heading
from dgawatch.tables.layout import Layout
from dgawatch.tables.numbers import CellError

_CLOCK_ONLY = re.compile(
    r"\s*([上下]午 ?)?\d{1,2}([:：h]\d\d(?!.* \d+[-/.]).*|\.\d\d(\.\d\d)?| ?[ap]m)"
    r"|1 day, 0:00:00",
    re.IGNORECASE,
)
_DATE_LIKE = re.compile(r"\s*(\d{1,4}([-/.])\w{1,4}\2\d{2,4}(?![\d.-])|\d{4}年).*")
_DAY_FRACTION = re.compile(r"0([.,]\d+)?")
_MIDNIGHT = re.compile(r"[T ]0?0:00(:00)?$")
_UNNAMED = TimeHeading((3, True), None)


@dataclass(frozen=True)
class When:
    date: int
    clock: int | None
    zone: tzinfo | None  # if the heading names one


def find_when(layout: Layout) -> list[When]:
    """The best column of dates with its column of clock times; several if the tanks have their own."""
    dates: dict[int, TimeHeading] = {}
    clocks: list[int] = []
    for c, text in enumerate(layout.headings):
        cells = [] if c in layout.value_columns else layout.top(c)
        heading = time_heading(text)
        if _is_clock(cells, heading):
            clocks.append(c)
        elif heading and any(re.search(r"\d\D*\d\D*\d", cell) for cell in cells):
            dates[c] = heading
        elif _most(cells, _DATE_LIKE) and not re.search(r"\w{2}\W+\w{2}", text):
            dates[c] = _UNNAMED
    best = min((heading.rank for heading in dates.values()), default=None)
    whens = []
    for c, heading in dates.items():
        if heading.rank == best:
            clock = min(clocks, key=lambda other: (abs(other - c), other < c), default=None)
            if clock is not None and _has_clock(layout.top(c)):
                clock = None
            named = time_heading(layout.headings[clock]) if clock is not None else None
            whens.append(When(c, clock, heading.zone or (named.zone if named else None)))
    if len(whens) > 1 and len(whens) == len(layout.value_columns) > len(layout.tanks):
        first = layout.sheet.columns[whens[0].date][layout.start :]
        if any(layout.sheet.columns[when.date][layout.start :] != first for when in whens):
            raise InputError(f"{layout.sheet.name}: each gas has its own times; save it as time, gas, value rows")
    if len(whens) == len(layout.tanks):
        return whens
    # Of a date and a full stamp side by side, the stamp says more.
    return sorted(whens, key=lambda when: not _has_clock(layout.top(when.date)))[:1]


def _is_clock(cells: list[str], heading: TimeHeading | None) -> bool:
    if heading:
        return _most(cells, _CLOCK_ONLY) or _most(cells, _DAY_FRACTION)
    return _most(cells, _CLOCK_ONLY) and all(":" in cell for cell in cells)


def _has_clock(dates: list[str]) -> bool:
    return any(":" in _MIDNIGHT.sub("", cell) or (cell.isdigit() and len(cell) > 8) for cell in dates)


def _most(cells: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def read_clock(
    layout: Layout, when: When, rows: list[int], zone: tzinfo, order: DateOrder | None
) -> tuple[list[str], Clock]:
    """Every row's stamp as text, and the clock that knows those of `rows`."""
    cells = layout.sheet.columns[when.date]
    if when.clock is not None:
        cells = list(map(_joined, cells, layout.sheet.columns[when.clock]))
    zone = when.zone or zone
    distinct = dict.fromkeys(map(cells.__getitem__, rows))
    try:
        return cells, Clock(read_stamps([cell for cell in distinct if cell.strip()], zone, order), zone)
    except CellError as error:
        raise InputError(f"{layout.sheet.place(cells.index(error.cell), when.date)}: {error}") from error


def _joined(date: str, clock: str) -> str:
    if _DAY_FRACTION.fullmatch(clock):
        seconds = round(float(clock.replace(",", ".")) * 86_400)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    elif clock == "1 day, 0:00:00":  # a workbook's 24:00
        clock = "24:00"
    return f"{_MIDNIGHT.sub('', date.strip())} {clock.strip()}".strip() if date.strip() else ""
