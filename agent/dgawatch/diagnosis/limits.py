"""The care, fault and danger levels of one transformer, from a published table and the site's own."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from dgawatch.diagnosis.arrays import Floats
from dgawatch.diagnosis.ieee import AgeBand, Breathing, IeeeTables
from dgawatch.readings import C2H2, C2H6, GASES, Ppm
from dgawatch.settings.tuning import LevelTable, OwnLevels, Tuning

STEP = 1.5  # between two levels from different sources that would otherwise cross
NO_OWN_LEVELS = OwnLevels()


@dataclass(frozen=True)
class Levels:
    """Limits in ppm, inf where there is none."""

    care: Ppm
    fault: Ppm
    danger: Ppm
    source: str
    published: bool  # False for a fluid that no table covers
    age: AgeBand = "unknown"  # these two pick the rows for the IEEE status, whatever the table
    breathing: Breathing = "breathing"

    @cached_property
    def rows(self) -> Floats:
        return np.array([self.care, self.fault, self.danger])


@dataclass(frozen=True)
class Table:
    source: str
    care: Ppm = ()
    fault: Ppm = ()
    danger: Ppm = ()


@dataclass(frozen=True)
class TapChanger:
    source: str
    c2h2: tuple[float, float, float]


@dataclass(frozen=True)
class Limits:
    """The shipped limits.toml."""

    tables: dict[LevelTable, Table]
    tap_changer: TapChanger
    ieee2019: dict[Breathing, IeeeTables]

    def levels(self, tuning: Tuning, age: AgeBand, breathing: Breathing) -> Levels:
        published = tuning.oil == "mineral"
        if published:
            ladders, sources = self._published(tuning, age, breathing)
        else:
            ladders, sources = [[inf] * 3 for _ in GASES], []
        own = tuning.own_levels or NO_OWN_LEVELS
        if own.care or own.fault or own.danger:
            sources.insert(0, own.source)
        given = [[row.get(gas) for row in (own.care, own.fault, own.danger)] for gas in GASES]
        care, fault, danger = zip(*map(_merged, ladders, given))
        source = "; otherwise ".join(sources) or f"no published limits for {tuning.oil.replace('_', ' ')}"
        return Levels(care, fault, danger, source, published, age, breathing)

    def _published(self, tuning: Tuning, age: AgeBand, breathing: Breathing) -> tuple[list[list[float]], list[str]]:
        """Each gas's three levels, and their sources from the most particular."""
        table, cigre = self.tables[tuning.levels], self.tables["cigre771"]
        care, fault = table.care, table.fault or cigre.fault
        if tuning.levels == "ieee2019":
            care, fault = self.ieee2019[breathing].table1[age], self.ieee2019[breathing].table2[age]
        ladders = [list(ladder) for ladder in zip(care, fault, table.danger or cigre.danger)]
        ladders[C2H6][1:] = inf, inf  # many working units hold 300 to 600 ppm for years
        if not tuning.tap_changer_leaks:
            return ladders, [table.source]
        ladders[C2H2] = list(self.tap_changer.c2h2)
        return ladders, [self.tap_changer.source, table.source]


def _merged(table: list[float], own: list[float | None]) -> list[float]:
    """One gas's three levels. The site's stand as given, and the table's move to keep the order."""
    levels = [theirs if ours is None else ours for theirs, ours in zip(table, own)]
    for step in (1, 2):
        if own[step] is None and levels[step] <= levels[step - 1]:
            levels[step] = levels[step - 1] * STEP
    for step in (1, 0):
        if own[step] is None and levels[step] >= levels[step + 1]:
            floor = (own[0] or 0) if step else 0
            levels[step] = max(levels[step + 1] / STEP, floor)
    return levels
