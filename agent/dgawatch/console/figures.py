"""Duval's triangle and pentagon, laid out on a 100 by 100 drawing."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

from dgawatch.console.ranking import recent_days
from dgawatch.diagnosis import duval
from dgawatch.diagnosis.duval import Percentages, Point
from dgawatch.payloads import Status
from dgawatch.readings import GASES, Ppm
from dgawatch.settings.tuning import Oil
from dgawatch.storage.reading import StoreReader

LAB_PATH = 10


@dataclass(frozen=True)
class Figure:
    name: str
    zones: dict[str, list[Point]]
    labels: dict[str, Point]
    path: list[Point]
    now: Point | None
    zone: str | None
    made: Point | None  # the mix of the gas that is being made
    made_zone: str | None


def figures(store: StoreReader, status: Status, oil: Oil) -> list[Figure]:
    """Those for which the gases give a point: from the monitor, or from the laboratory where there is none."""
    path = [day.median for day in recent_days(store, status)]
    now = tuple(status.gases.get(gas, nan) for gas in GASES)
    if status.time is None and status.lab:
        *path, now = [one.reading.ppm for one in store.readings(status.transformer, source="lab")][-LAB_PATH:] or [now]
    made = _being_made(store, status)

    def figure(
        name: str,
        zones: dict[str, list[Point]],
        labels: dict[str, Point],
        place: Callable[[Ppm], Point | None],
        zone: Callable[[Ppm], str | None],
    ) -> Figure:
        points = [point for point in map(place, path) if point]
        return Figure(name, zones, labels, points, place(now), zone(now), place(made), zone(made))

    triangle = figure(
        f"Triangle {1 if oil == 'mineral' else 3}",
        {zone: [_in_triangle(corner) for corner in corners] for zone, corners in duval.triangle_zones(oil).items()},
        _triangle_labels(oil),
        lambda ppm: _in_triangle(shares) if (shares := duval.percentages(ppm, duval.TRIANGLE_1_GASES)) else None,
        lambda ppm: duval.triangle_1(ppm, oil),
    )
    pentagon = figure(
        "Pentagon 1",
        {zone: [_in_pentagon(corner) for corner in corners] for zone, corners in duval.PENTAGON_1_ZONES.items()},
        {text: _in_pentagon(point) for text, point in _PENTAGON_LABELS.items()},
        lambda ppm: _in_pentagon(point) if (point := duval.centroid(ppm)) else None,
        lambda ppm: duval.zone_at(point, duval.PENTAGON_1_ZONES) if (point := duval.centroid(ppm)) else None,
    )
    return [one for one in ([triangle, pentagon] if oil == "mineral" else [triangle]) if one.now]


def _being_made(store: StoreReader, status: Status) -> Ppm:
    """The rise from which a standing gassing alarm took its cause. Old gas hides it in the oil's own mix."""
    rise: dict[str, float] = {}
    if any(alarm.alarm == "gassing" and alarm.active and alarm.cause for alarm in status.alarms):
        events = (event for _, event in store.events(status.transformer, limit=100) if event.alarm == "gassing")
        rise = next((event.evidence["rise"] for event in events if "rise" in event.evidence), {})
    return tuple(max(rise.get(gas, nan), 0) for gas in GASES)


def _in_triangle(shares: Percentages) -> Point:
    ch4, c2h4, _ = shares
    return 2 + 0.96 * (c2h4 + ch4 / 2), 91 - 0.8314 * ch4


def _triangle_labels(oil: Oil) -> dict[str, Point]:
    d1_d2, t1_t2, t2_t3 = duval.ETHYLENE_BORDERS[oil]
    # Percentages of ethylene and acetylene. The narrow zones are named from outside the edge.
    places = {
        "PD": (7, -7),
        "T1": (t1_t2 / 2 + 7, -5),
        "T2": ((t1_t2 + t2_t3) / 2 + 3, -5),
        "T3": ((t2_t3 + 85) / 2, 7.5),
        "D1": (d1_d2 / 2, 70),
        "D2": (d1_d2 + 16, 44),
        "DT": (58, 22),
        "CH₄": (-7, 0),
        "C₂H₄": (99, 7),
        "C₂H₂": (7, 99),
    }
    return {text: _in_triangle((100 - c2h4 - c2h2, c2h4, c2h2)) for text, (c2h4, c2h2) in places.items()}


def _in_pentagon(point: Point) -> Point:
    return 50 + 1.15 * point[0], 53.8 - 1.15 * point[1]


_PENTAGON_LABELS: dict[str, Point] = {
    "PD": (-5.5, 28.5), "D1": (20, 15), "D2": (17, -8), "S": (-18, 14), "T1": (-22, -10), "T2": (-8, -25),
    "T3": (8, -25), "H₂": (0, 43.5), "C₂H₆": (-38, 19.5), "CH₄": (-23.5, -36.7),
    "C₂H₄": (23.5, -36.7), "C₂H₂": (38, 19.5),
}  # fmt: skip
