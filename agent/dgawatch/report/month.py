"""The monthly review: who made gas, whose monitor could be believed, and how each episode ended."""

from calendar import monthrange, timegm
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import inf, isfinite
from statistics import median

from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.errors import InputError
from dgawatch.payloads import LabResult
from dgawatch.readings import DAY, FAULT_GASES, GASES, USABLE, Gas, Ppm, by_gas, moment
from dgawatch.report.episodes import Episode, episodes
from dgawatch.settings import Settings, Tuning
from dgawatch.storage.reading import StoreReader
from dgawatch.window import Day, Mark

EDGE_DAYS = 3  # a level at the start or end of a stretch is the median of this many days
LOOK_BACK_DAYS = 7  # days this near the month's start give its opening level, so that months join up
NOISE_STEPS = 1.5  # a change under this many mean steps between readings is noise


@dataclass(frozen=True)
class UnitMonth:
    transformer: str
    made: dict[Gas, float]  # ppm; a gas without enough trusted days is left out
    share: float | None  # the fault gases made, each as a share of its typical level, added up
    new_baseline: bool
    days: int
    days_watched: int
    readings: int
    flagged: int
    labs: list[LabResult]
    episodes: list[Episode]


def latest_month(store: StoreReader) -> date:
    """The last month that the record sees out, or the only one that it touches."""
    first, last = _record(store)
    complete = moment(last + DAY).date().replace(day=1) - timedelta(days=1)
    return max(complete, moment(first).date()).replace(day=1)


def _record(store: StoreReader) -> tuple[int, int]:
    """From the first reading to the last, or to the agent's last heartbeat: monitors may have fallen silent."""
    times = [time for name in store.transformers() for time in store.span(name) or ()]
    if not times:
        raise InputError("there are no monitor readings to report on")
    beat = store.health().get("time")
    return min(times), max(*times, int(datetime.fromisoformat(beat).timestamp()) if beat else 0)


def review(store: StoreReader, names: list[str], month: date) -> list[UnitMonth]:
    """Ranked by the gas made. Months are UTC, like the engine's days."""
    start = timegm(month.timetuple())
    end = start + monthrange(month.year, month.month)[1] * DAY
    first, last = _record(store)
    if first >= end or last < start:
        raise InputError(f"{month:%Y-%m} is not on record, which covers {moment(first):%Y-%m} to {moment(last):%Y-%m}")
    last_day = min(end - 1, last) // DAY  # days still to come are no outage
    # One scale for every unit, whatever its own limits, so that they can be ranked together.
    typical = load_diagnoser(Settings()).levels(Tuning(levels="cigre771"), month.year).care
    watched, units = set(store.watched()), []
    for name in names:
        first, last = store.span(name) or (start, start)
        if first < end and (name in watched or last >= start):
            units.append(_unit(store, name, start, end, last_day - max(first, start) // DAY + 1, typical))
    return sorted(units, key=lambda unit: (inf if unit.share is None else -unit.share, unit.transformer))


def _unit(store: StoreReader, name: str, start: int, end: int, days: int, typical: Ppm) -> UnitMonth:
    first_day = start // DAY
    closed = store.days(name, first_day - LOOK_BACK_DAYS, end // DAY - 1)
    made = by_gas(tuple(gas_made(closed, first_day, gas) for gas in range(len(GASES))), 1)
    shares = [max(made[GASES[gas]], 0) / typical[gas] for gas in FAULT_GASES if GASES[gas] in made]
    kept = store.readings(name, start, end)
    usable = [one.reading.time // DAY for one in kept if one.flag in USABLE]
    return UnitMonth(
        name,
        made,
        round(sum(shares), 3) if shares else None,
        any(day.marks & Mark.BASELINE for day in closed if day.day >= first_day),
        days,
        len(set(usable) - {day.day for day in closed if day.marks & Mark.DOUBTFUL}),
        len(kept),
        len(kept) - len(usable),
        [lab for lab in store.labs(name) if start <= lab.time.timestamp() < end],
        [one for one in episodes(store, name) if one.start < moment(end) and (not one.end or one.end >= moment(start))],
    )


def gas_made(days: list[Day], first_day: int, gas: int) -> float:
    """The change in ppm from `first_day` on, NaN if unknown. A degassing or recalibration is stepped over."""
    stretches: list[list[Day]] = [[]]
    for day in days:
        if day.marks & Mark.BASELINE:
            stretches.append([])
        if isfinite(day.median[gas]) and not day.marks & Mark.DOUBTFUL:
            stretches[-1].append(day)
    changes = []
    for stretch in stretches:
        before, within = (
            [day for day in stretch if day.day < first_day],
            [day for day in stretch if day.day >= first_day],
        )
        opening = before[-EDGE_DAYS:] or within[: min(EDGE_DAYS, len(within) // 2)]
        closing = within[-EDGE_DAYS:] if before else within[len(opening) :][-EDGE_DAYS:]
        if opening and closing:
            change = median(day.median[gas] for day in closing) - median(day.median[gas] for day in opening)
            noise = median([day.scatter[gas] for day in stretch if isfinite(day.scatter[gas])] or [0])
            changes.append(change if abs(change) > NOISE_STEPS * noise else 0.0)
    return sum(changes) if changes else float("nan")
