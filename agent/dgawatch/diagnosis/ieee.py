"""IEEE C57.104-2019: which rows apply to a unit, and the status of a laboratory sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, isnan
from statistics import linear_regression
from typing import Literal

from dgawatch.readings import GAS_NAMES, Ppm

AgeBand = Literal["unknown", "young", "middle", "old"]
Breathing = Literal["sealed", "breathing"]
History = Sequence[tuple[float, Ppm]]
"""A unit's earlier laboratory samples, oldest first, each with its age in days."""

YEAR_DAYS = 365.25
MONTH_DAYS = YEAR_DAYS / 12
# The standard counts any increase of acetylene. Noise would be one, and so would "<1" followed by "<2".
LEAST_RISE_PPM = 0.5


@dataclass(frozen=True)
class IeeeTables:
    """The standard's four tables for one side of the oxygen ratio."""

    table1: dict[AgeBand, Ppm]
    table2: dict[AgeBand, Ppm]
    table3: Ppm
    table4: dict[Literal["short", "long"], Ppm]


def age_band(commissioned: int | None, year: int) -> AgeBand:
    if commissioned is None:
        return "unknown"
    age = year - commissioned
    return "young" if age < 10 else "middle" if age <= 30 else "old"


def breathing(o2_n2: float, sealed: bool | None) -> Breathing:
    """A measured ratio decides. With nothing known, the standard takes the rows above 0.2."""
    return "sealed" if (sealed if isnan(o2_n2) else o2_n2 <= 0.2) else "breathing"


def status(ppm: Ppm, tables: IeeeTables, age: AgeBand, earlier: History = ()) -> tuple[int, str]:
    """Status 1, 2 or 3, and the finding that decided it. Tests that lack the history are skipped."""
    findings: dict[tuple[int, str], list[str]] = {}
    for gas, (name, value) in enumerate(zip(GAS_NAMES, ppm)):
        if isnan(value):
            continue
        own = [(-days, sample[gas]) for days, sample in earlier if isfinite(sample[gas])]
        tests = {
            (3, "above Table 2"): value > tables.table2[age][gas],
            (3, "rising faster than Table 4"): _too_fast([*own[-5:], (0, value)], tables, gas),
            (2, "at or above Table 1"): value >= tables.table1[age][gas],
            (2, "up by more than Table 3"): bool(own) and _rose(own[-1][1], value, tables.table3[gas]),
        }
        for finding, failed in tests.items():
            if failed:
                findings.setdefault(finding, []).append(name)
    if not findings:
        return 1, "every measured gas under Table 1"
    worst = max(findings)
    return worst[0], f"{', '.join(findings[worst])} {worst[1]}"


def _rose(before: float, after: float, limit: float = 0) -> bool:
    return round(after - before, 6) > max(limit, LEAST_RISE_PPM)


def _too_fast(samples: list[tuple[float, float]], tables: IeeeTables, gas: int) -> bool:
    """Table 4 holds for 3 to 6 samples over 4 to 24 months. Over less, it is below the noise."""
    samples = [(day, value) for day, value in samples if -day <= 24 * MONTH_DAYS]
    months = -samples[0][0] / MONTH_DAYS
    if len(samples) < 3 or months < 4:
        return False
    days, values = zip(*samples)
    # Rounded, since a steady gas can leave a slope of 1e-16, which "any increase" would count.
    rate = round(linear_regression(days, values).slope * YEAR_DAYS, 6)
    return _rose(min(values), values[-1]) and rate > tables.table4["short" if months < 10 else "long"][gas]
