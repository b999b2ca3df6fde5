"""Stamps as people write them, with day and month order settled from the whole column."""
# ruff: noqa: DTZ001 (a stamp has no zone until `clock` gives it the site's)

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal, cast, get_args

from dateutil import parser

from dgawatch.gases import fold
from dgawatch.tables.numbers import CellError

DateOrder = Literal["dmy", "mdy", "ymd"]
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)


class _Languages(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "del", "er", "uhr", "h", "hrs"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        cast("tuple[str, str]", tuple(names.split()))  # the stubs allow too few; any number works
        for names in (
            "jan january ene enero janeiro janv janvier januar janner",
            "feb february febrero fev fevereiro fevr fevrier februar",
            "mar march marzo marco mars marz mrz",
            "apr april abr abril avr avril",
            "may mayo mai maio",
            "jun june junio junho juin juni",
            "jul july julio julho juil juillet juli",
            "aug august ago agosto aout",
            "sep sept september set septiembre setembro septembre",
            "oct october octubre out outubro octobre okt oktober",
            "nov november noviembre novembro novembre",
            "dec december dic diciembre dez dezembro decembre dezember",
        )
    ]


_LANGUAGES = _Languages()
_SERIAL_EPOCH = datetime(1899, 12, 30)  # of spreadsheets
_NOT_A_DATE = "is not a date; write it like 2024-03-14 08:00"
_BARE_NUMBER = re.compile(r"\d+([.,]\d+)?")
_USUAL = re.compile(r"([\d/.-]{6,10}) (\d\d?:[\d:]+)", re.ASCII)  # a short cut for most stamps
_DATE_AND_CLOCK = re.compile(
    r"(?P<date>.*?)(?:(?:[\s,_-]+|t)(?:(?:at|a|as|a las|um) )?"
    r"(?P<clock>(?:[上下]午 ?)?\d{1,2}[:h]\d\d.*|\d{1,2} ?[ap]\.? ?m\.?"
    r"|(?<=\d\s)\d{1,2}\.\d\d(?:\.\d\d)?))?"
)
_CLOCK_AND_DATE = re.compile(r"(?P<clock>\d{1,2}:[\d:]+(?: ?[ap]m)?)[\s,]+(?P<date>.+)")
_CLOCK_AND_ZONE = re.compile(
    r"(?P<clock>.*?) ?\(?"
    r"(?P<zone>(?:utc|gmt)? ?[-+]\d[\d:]*|z|[a-z]+/[a-z_/]+|(?!uhr|hrs)[a-z]{3,5})?\)?"
)
_OFFSET = re.compile(r"(?:z|utc|gmt)? ?(?:([-+])(\d{1,2})(?::?(\d\d))?)?")
_ALL_FIGURES = re.compile(r"(?:[a-z]+\.?,? )?(\d{1,4})([-/. ]) ?(\d{1,2})[-/. ] ?(\d{1,4})\.?")


def fixed_zone(text: str) -> tzinfo | None:
    """The zone of a folded `utc`, `gmt+1` or `-05:00`."""
    match = _OFFSET.fullmatch(text) if text else None
    if not match or int(match[2] or 0) > 14:
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def read_stamps(cells: Collection[str], zone: tzinfo, order: DateOrder | None) -> dict[str, datetime]:
    """The stamp of each distinct cell. It has a zone only if the cell gives one."""
    stamps: dict[str, datetime] = {}
    written: dict[str, tuple[str, str]] = {}
    for cell in cells:
        if "/" in cell:
            written[cell] = _split(cell)
            continue
        try:
            if cell[4:5] == "-" or not (stamp := _from_number(cell.strip())):
                stamp = datetime.fromisoformat(cell)
            stamps[cell] = stamp
        except ValueError:
            written[cell] = _split(cell)
    # Dates and clock times repeat, so the slow, general parser sees each only once.
    days = _settle({day: cell for cell, (day, _) in written.items()}, order)
    _refuse_half_converted(stamps, written, days)
    for cell, (day, clock) in written.items():
        try:
            since_midnight, zone_name = _clock(clock)
            stamp = datetime.combine(days[day], time()) + since_midnight
        except (ValueError, OverflowError) as error:
            raise CellError(cell, "has no time of day that can be read") from error
        stamps[cell] = _in_named_zone(cell, stamp, zone_name, zone) if zone_name else stamp
    for cell, stamp in stamps.items():
        if not 1900 <= stamp.year <= 2999:
            raise CellError(cell, _NOT_A_DATE)
    return stamps


def _from_number(cell: str) -> datetime | None:
    """Spreadsheet serials, compact dates, and epoch seconds, milliseconds or finer."""
    if not _BARE_NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", "."))
    if 20_000 <= number < 80_000:
        return _SERIAL_EPOCH + timedelta(seconds=round(number * 86_400))
    if len(cell) in (12, 14) and cell.startswith(("19", "20")) and cell.isdigit():
        return datetime.fromisoformat(f"{cell[:8]}T{cell[8:]}")
    for per_second in (1, 10**3, 10**6, 10**9):
        if 3e8 <= number / per_second < 5e9:
            return datetime.fromtimestamp(number // per_second, UTC)
    return None


def _split(cell: str) -> tuple[str, str]:
    if usual := _USUAL.fullmatch(cell):
        return usual[1], usual[2]
    text = cell.strip() if cell.isascii() else fold(cell)
    if not cell.isascii():
        text = re.sub("[年月]", "-", re.sub("[时時分]", ":", text)).replace("日", " ")
        text = text.rstrip(":秒 ")
    text = " ".join(text.lower().split())
    text = re.sub(r"( \d\d:\d\d:\d\d.*)( \d{4})$", r"\2\1", text) if text[:1].isalpha() else text  # as in `date`
    match = _CLOCK_AND_DATE.fullmatch(text) or _DATE_AND_CLOCK.fullmatch(text)
    return (match["date"], match["clock"] or "") if match else (text, "")


@lru_cache(maxsize=4096)
def _clock(text: str) -> tuple[timedelta, str]:
    """Time since midnight, and the zone's name or offset if one follows."""
    text = re.sub(r"([ap])\.? ?m\b\.?", r"\1m", text)
    match = _CLOCK_AND_ZONE.fullmatch(text)
    if not text or not match:
        return timedelta(), ""
    clock = re.sub(r"^(\d+)[.h](\d\d)(?:\.(\d\d))?", r"\1:\2:\3", match["clock"])
    clock = re.sub(r":(?!\d)", "", clock)
    if clock.startswith(("上午", "下午")):
        clock = clock[2:] + (" am" if clock[0] == "上" else " pm")
    if clock in ("24:00", "24:00:00"):
        return timedelta(days=1), match["zone"] or ""
    midnight = datetime(2000, 1, 1)
    parsed = parser.parse(clock, _LANGUAGES, default=midnight, ignoretz=True)
    if parsed.date() != midnight.date():
        raise ValueError(text)
    return parsed - midnight, match["zone"] or ""


def _in_named_zone(cell: str, stamp: datetime, name: str, zone: tzinfo) -> datetime:
    if fixed := fixed_zone(name):
        return stamp.replace(tzinfo=fixed)
    if name == str(zone).lower():
        return stamp
    # Abbreviations are not unique (CST, IST), so only those of the site's own zone count.
    for repeat in (0, 1):
        local = stamp.replace(tzinfo=zone, fold=repeat)
        if (local.tzname() or "").lower() == name:
            return local
    raise CellError(cell, f"is not in the time zone {zone}; set `timezone` in the site file")


def _dates(text: str) -> dict[DateOrder, date]:
    """The date that a text means under each order that fits it."""
    if len(text) == 5 and (serial := _from_number(text)):
        return dict.fromkeys(_ORDERS, serial.date())
    figures = _ALL_FIGURES.fullmatch(text)
    if not figures or _LANGUAGES.month(text.split()[0].strip(".,")):
        try:
            # Two defaults expose a missing day or year, which the parser would fill in.
            one, other = (
                parser.parse(text, _LANGUAGES, default=default, dayfirst=not text[:4].isdigit())
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
        except (ValueError, OverflowError):
            return {}
        return dict.fromkeys(_ORDERS, one.date()) if one == other and one.time() == time() else {}
    first, _, second, third = figures.groups()
    fields: dict[DateOrder, tuple[str, str, str]] = {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
        "ymd": (first, second, third),
    }
    dates = {}
    for order, (year, month, day) in fields.items():
        if len(year) in (2, 4):
            try:
                full_year = int(year) if len(year) == 4 else _LANGUAGES.convertyear(int(year))
                dates[order] = date(full_year, int(month), int(day))
            except ValueError:
                continue
    if len(first) == 4 and dates:
        return dict.fromkeys(_ORDERS, dates["ymd"])
    return dates


def _settle(cells: dict[str, str], asked: DateOrder | None) -> dict[str, date]:
    """The date of each text (given with a cell that holds it), under one order for all."""
    dates = {text: _dates(text) for text in cells}
    orders = list(_ORDERS)
    witness = ""
    for text, by_order in dates.items():
        if not by_order:
            raise CellError(cells[text], _NOT_A_DATE)
        fitting = [order for order in orders if order in by_order]
        if not fitting:
            raise CellError(cells[text], f"has day and month in another order than {witness!r}")
        if fitting != orders:
            orders, witness = fitting, cells[text]
    if asked and asked in orders:
        orders = [asked]

    def span(order: DateOrder) -> timedelta:
        days = [by_order[order] for by_order in dates.values()]
        return max(days) - min(days)

    # Nobody writes month.day.year with dots. A two-digit year leads only in rare files, which
    # show it by spanning decades when read any other way.
    if "dmy" in orders and all("." in text for text in dates):
        orders = [order for order in orders if order != "mdy"]
    if dates and "ymd" in orders[1:] and span("ymd") >= span(orders[0]):
        orders.remove("ymd")
    for text, by_order in dates.items():
        if len({by_order[order] for order in orders}) > 1:
            choices = " or ".join(f"{by_order[o]:%d %B %Y} (--date-order {o})" for o in orders)
            raise CellError(cells[text], f"could be {choices}; no date in the file settles it")
    return {text: by_order[orders[0]] for text, by_order in dates.items()}


def _refuse_half_converted(
    stamps: dict[str, datetime], written: dict[str, tuple[str, str]], days: dict[str, date]
) -> None:
    """A spreadsheet set to the other order converts the dates it can, swapped, and leaves the rest."""
    left_as_text = [cell for cell, (day, _) in written.items() if _ALL_FIGURES.fullmatch(day)]
    if (
        left_as_text
        and all(days[written[cell][0]].day > 12 for cell in left_as_text)
        and all(stamp.day <= 12 for stamp in stamps.values())
        and any(stamp.day != stamp.month for stamp in stamps.values())
    ):
        raise CellError(
            left_as_text[0],
            "is text among converted dates, so a spreadsheet has probably swapped day and month"
            " in the others; use the original export",
        )
