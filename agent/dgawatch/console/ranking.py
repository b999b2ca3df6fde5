"""The site at a glance: which transformer to look at first, and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite

from dgawatch.alarms.wording import DISCHARGES
from dgawatch.payloads import ALARMS, WAITING, AlarmStatus, Crossing, Status
from dgawatch.readings import DAY, FAULT_GASES, GASES, STATES, Gas
from dgawatch.storage.reading import StoreReader
from dgawatch.window import Day

TREND_DAYS = 30
# A gas is shown as rising once a month at its rate would add this share of its care level.
NOTABLE_SHARE = 0.1
DWARFED = 20  # a sudden fault's rates span only hours, in which the other gases' noise looks like a rate


def each_status(store: StoreReader) -> Iterator[Status]:
    """One at a time, since a large site's would not fit the agent's memory together."""
    return filter(None, map(store.status, store.watched()))


def by_urgency(alarms: list[AlarmStatus]) -> list[AlarmStatus]:
    return sorted(alarms, key=alarm_urgency)


def alarm_urgency(alarm: AlarmStatus) -> tuple[int, ...]:
    """Smaller is more urgent."""
    past = not (alarm.active or alarm.unresolved)
    return past, -STATES.index(alarm.severity), alarm.phase not in WAITING, ALARMS.index(alarm.alarm)


def crossings(status: Status) -> list[tuple[Gas, Crossing]]:
    """Those that are expected, soonest first, and then those that are only possible."""
    return sorted(status.limits.items(), key=lambda item: (_days_to(item[1]), item[1].earliest))


def _days_to(crossing: Crossing) -> float:
    return inf if crossing.days is None else crossing.days


def urgency(status: Status) -> tuple[float, ...]:
    """The gravest first; among equals, the unacknowledged, gas before monitor, a discharge, the nearest limit."""
    standing = [alarm for alarm in status.alarms if alarm.active or alarm.unresolved]
    grave = max(
        STATES.index(state) for state in ("normal", status.state, *(a.severity for a in standing)) if state in STATES
    )
    return (
        -grave,
        not any(alarm.phase in WAITING for alarm in status.alarms),
        min((ALARMS.index(alarm.alarm) for alarm in standing), default=inf),
        status.cause not in DISCHARGES,
        status.state == "normal",
        min(map(_days_to, status.limits.values()), default=inf),
    )


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    states: Counter[str]
    waiting: int


def rank(store: StoreReader) -> Ranking:
    order, states, waiting = [], Counter[str](), 0
    for status in each_status(store):
        order.append((urgency(status), status.transformer))
        states[status.state] += 1
        waiting += sum(alarm.phase in WAITING for alarm in status.alarms)
    return Ranking([name for _, name in sorted(order)], states, waiting)


def rising(status: Status) -> list[Gas]:
    """The gases that rise notably against their own care levels: fault gases first, then the fastest."""
    care = status.levels.get("care", {})
    shares = {gas: TREND_DAYS * rate / care.get(gas, 100) for gas, rate in status.rates.items()}
    least = max(NOTABLE_SHARE, max(shares.values(), default=0) / DWARFED)
    notable = [gas for gas, share in shares.items() if share >= least]
    return sorted(notable, key=lambda gas: (GASES.index(gas) not in FAULT_GASES, -shares[gas]))


def recent_days(store: StoreReader, status: Status) -> list[Day]:
    """The month before the latest reading, as far back as it can be compared with that reading."""
    today, baseline = (int(time.timestamp()) // DAY if time else 0 for time in (status.time, status.baseline))
    return store.days(status.transformer, max(today - TREND_DAYS, baseline), today - 1)


@dataclass(frozen=True)
class Trend:
    gas: Gas
    rising: bool
    change: float
    days: int
    points: list[tuple[float, float]]  # both from 0 to 1


def trend(store: StoreReader, status: Status) -> Trend | None:
    """The last month of the gas that rises fastest, or else of the one nearest its care level."""
    if status.time is None or not status.gases:
        return None
    care, climbing = status.levels.get("care", {}), rising(status)
    gas = climbing[0] if climbing else max(status.gases, key=lambda gas: status.gases[gas] / care.get(gas, inf))
    today = int(status.time.timestamp()) // DAY
    values = [(day.day, ppm) for day in recent_days(store, status) if isfinite(ppm := day.median[GASES.index(gas)])]
    values.append((today, status.gases[gas]))
    top = max(*(ppm for _, ppm in values), care.get(gas, 1) / 2)
    points = [(1 - (today - day) / TREND_DAYS, ppm / top) for day, ppm in values]
    change = values[-1][1] - values[0][1]
    return Trend(gas, bool(climbing) and change > 0, change, today - values[0][0], points)
