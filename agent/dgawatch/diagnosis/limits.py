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
MOVED = ", adjusted"
NO_OWN_LEVELS = OwnLevels()


@dataclass(frozen=True)
class Limit:
    ppm: float
    source: str

    def moved(self, ppm: float) -> "Limit":
        return Limit(ppm, self.source.removesuffix(MOVED) + MOVED)


NO_LIMIT = Limit(inf, "")


@dataclass(frozen=True)
class Levels:
    """Limits in ppm, inf where there is none."""

    care: Ppm
    fault: Ppm
    danger: Ppm
    source: str
    published: bool  # False for a fluid that no table covers
    age: AgeBand  # these two pick the rows for the IEEE status, whatever the table
    breathing: Breathing
    sources: tuple[tuple[str, ...], ...]  # of each single limit, laid out as `rows`

    @cached_property
    def rows(self) -> Floats:
        """[care, fault or danger][gas]"""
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
    c2h2: tuple[float, float]


@dataclass(frozen=True)
class Limits:
    """The shipped limits.toml."""

    tables: dict[LevelTable, Table]
    tap_changer: TapChanger
    ieee2019: dict[Breathing, IeeeTables]

    def levels(self, tuning: Tuning, age: AgeBand, breathing: Breathing) -> Levels:
        published = tuning.oil == "mineral"
        ladders = self._published(tuning, age, breathing) if published else [[NO_LIMIT] * 3 for _ in GASES]
        own = tuning.own_levels or NO_OWN_LEVELS
        given = [[row.get(gas) for row in (own.care, own.fault, own.danger)] for gas in GASES]
        rows = list(zip(*(_merged(ladder, ours, own.source) for ladder, ours in zip(ladders, given))))
        care, fault, danger = (tuple(limit.ppm for limit in row) for row in rows)
        sources = tuple(tuple(limit.source for limit in row) for row in rows)
        used = dict.fromkeys(source.removesuffix(MOVED) for row in sources for source in row if source)
        source = " and ".join(used) or f"no published limits for {tuning.oil.replace('_', ' ')}"
        return Levels(care, fault, danger, source, published, age, breathing, sources)

    def _published(self, tuning: Tuning, age: AgeBand, breathing: Breathing) -> list[list[Limit]]:
        """Each gas's three levels."""
        table, cigre = self.tables[tuning.levels], self.tables["cigre771"]
        if tuning.levels == "ieee2019":
            table = Table(table.source, self.ieee2019[breathing].table1[age], self.ieee2019[breathing].table2[age])
        rows = [
            [Limit(ppm, table.source if own else cigre.source) for ppm in own or borrowed]
            for own, borrowed in ((table.care, cigre.care), (table.fault, cigre.fault), (table.danger, cigre.danger))
        ]
        ladders = [list(ladder) for ladder in zip(*rows)]
        ladders[C2H6][1:] = NO_LIMIT, NO_LIMIT  # many working units hold 300 to 600 ppm for years
        if tuning.tap_changer_leaks:
            raised = [Limit(ppm, self.tap_changer.source) for ppm in self.tap_changer.c2h2]
            ladders[C2H2] = [*raised, Limit(cigre.danger[C2H2], cigre.source)]
        return ladders


def _merged(table: list[Limit], own: list[float | None], own_source: str) -> list[Limit]:
    """One gas's three levels. The site's stand as given, and the table's move to keep the order."""
    levels = [theirs if ours is None else Limit(ours, own_source) for theirs, ours in zip(table, own)]
    for step in (1, 2):
        below = levels[step - 1]
        if own[step] is None and levels[step].ppm <= below.ppm < inf:
            levels[step] = below.moved(below.ppm * STEP)
    for step in (1, 0):
        above = levels[step + 1]
        if own[step] is None and above.ppm < inf and levels[step].ppm >= above.ppm:
            levels[step] = above.moved(max(above.ppm / STEP, own[0] or 0))
    return levels
