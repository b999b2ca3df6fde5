"""Duval's triangles and pentagons. Each takes a whole sample, so that no caller can swap two gases."""

from itertools import pairwise
from math import cos, radians, sin

from dgawatch.readings import C2H2, C2H4, C2H6, CH4, H2, Ppm
from dgawatch.settings.tuning import Oil

Point = tuple[float, float]
Percentages = tuple[float, ...]

TRIANGLE_1_GASES = (CH4, C2H4, C2H2)
# Ethylene's percentage at the D1/D2, T1/T2 and T2/T3 borders. Triangle 3 is triangle 1 with another fluid's.
ETHYLENE_BORDERS: dict[Oil, tuple[int, int, int]] = {
    "mineral": (23, 20, 50),
    "soybean_ester": (25, 43, 63),
    "sunflower_ester": (20, 52, 82),
    "synthetic_ester": (26, 39, 68),
    "silicone": (9, 16, 46),
}

PENTAGON_GASES = (H2, C2H6, CH4, C2H4, C2H2)
_AXES = [(cos(radians(angle)), sin(radians(angle))) for angle in (90, 162, 234, 306, 18)]
_IN_BOTH: dict[str, tuple[Point, ...]] = {
    "PD": ((0, 33), (-1, 33), (-1, 24.5), (0, 24.5)),
    "D1": ((0, 40), (38, 12.4), (32, -6.1), (4, 16), (0, 1.5)),
    "D2": ((4, 16), (32, -6.1), (24.3, -30), (0, -3), (0, 1.5)),
    "S": ((0, 1.5), (-35, 3.1), (-38, 12.4), (0, 40), (0, 33), (-1, 33), (-1, 24.5), (0, 24.5)),
}
PENTAGON_1_ZONES = _IN_BOTH | {
    "T3": ((0, -3), (24.3, -30), (23.5, -32.4), (1, -32.4), (-6, -4)),
    "T2": ((-6, -4), (1, -32.4), (-22.5, -32.4)),
    "T1": ((-6, -4), (-22.5, -32.4), (-23.5, -32.4), (-35, 3.1), (0, 1.5), (0, -3)),
}
PENTAGON_2_ZONES = _IN_BOTH | {
    "T3-H": ((0, -3), (24.3, -30), (23.5, -32.4), (2.5, -32.4), (-3.5, -3)),
    "C": ((-3.5, -3), (2.5, -32.4), (-21.5, -32.4), (-11, -8)),
    "O": ((-3.5, -3), (-11, -8), (-21.5, -32.4), (-23.5, -32.4), (-35, 3.1), (0, 1.5), (0, -3)),
}


def percentages(ppm: Ppm, gases: tuple[int, ...]) -> Percentages | None:
    """None if a gas is missing or all are zero. The rounding only keeps an exact border exact."""
    total = sum(ppm[gas] for gas in gases)
    return tuple(round(100 * ppm[gas] / total, 10) for gas in gases) if total > 0 else None


def triangle_1(ppm: Ppm, oil: Oil = "mineral") -> str | None:
    if (point := percentages(ppm, TRIANGLE_1_GASES)) is None:
        return None
    ch4, c2h4, c2h2 = point
    d1_d2, t1_t2, t2_t3 = ETHYLENE_BORDERS[oil]
    if ch4 >= 98:
        return "PD"
    if c2h2 < 4 and c2h4 < t2_t3:
        return "T1" if c2h4 < t1_t2 else "T2"
    if c2h2 < 15 and c2h4 >= t2_t3:
        return "T3"
    if c2h2 >= 13 and c2h4 < d1_d2:
        return "D1"
    return "D2" if c2h2 >= 29 or (c2h2 >= 13 and c2h4 < 40) else "DT"


def triangle_zones(oil: Oil = "mineral") -> dict[str, tuple[Percentages, ...]]:
    """For drawing: each zone's vertices, as percentages of TRIANGLE_1_GASES."""
    d1_d2, t1_t2, t2_t3 = ETHYLENE_BORDERS[oil]
    zones = {  # as (ethylene, acetylene)
        "PD": [(0, 0), (2, 0), (0, 2)],
        "T1": [(0, 2), (2, 0), (t1_t2, 0), (t1_t2, 4), (0, 4)],
        "T2": [(t1_t2, 0), (t2_t3, 0), (t2_t3, 4), (t1_t2, 4)],
        "T3": [(100, 0), (t2_t3, 0), (t2_t3, 15), (85, 15)],
        "D1": [(0, 13), (d1_d2, 13), (d1_d2, 100 - d1_d2), (0, 100)],
        "D2": [(d1_d2, 13), (40, 13), (40, 29), (71, 29), (d1_d2, 100 - d1_d2)],
        "DT": [(0, 4), (t2_t3, 4), (t2_t3, 15), (85, 15), (71, 29), (40, 29), (40, 13), (0, 13)],
    }
    return {zone: tuple((100 - c2h4 - c2h2, c2h4, c2h2) for c2h4, c2h2 in points) for zone, points in zones.items()}


def triangle_4(ppm: Ppm) -> str | None:
    """To follow PD, T1 or T2 in triangle 1."""
    if (point := percentages(ppm, (H2, CH4, C2H6))) is None:
        return None
    h2, ch4, c2h6 = point
    if c2h6 < 1 and 2 <= ch4 < 15:
        return "PD"
    if c2h6 >= 30 and h2 < 9:
        return "O"
    if c2h6 >= 46:
        return "ND"
    # IEEE's printed table has the first sign the wrong way round.
    return "C" if (c2h6 < 24 and ch4 >= 36) or (24 <= c2h6 < 30 and h2 < 15) else "S"


def triangle_5(ppm: Ppm) -> str | None:
    """To follow T2 or T3 in triangle 1."""
    if (point := percentages(ppm, (CH4, C2H4, C2H6))) is None:
        return None
    _, c2h4, c2h6 = point
    if c2h4 < 1 and 2 <= c2h6 < 15:
        return "PD"
    if c2h4 < 10:
        return "S" if 15 <= c2h6 < 54 else "O"
    if c2h6 >= 30 and c2h4 < 35:
        return "ND"
    if c2h6 < 12 and c2h4 < 35:
        return "T2"
    return "C" if (12 <= c2h6 < 14 and c2h4 < 49) or (14 <= c2h6 < 30 and c2h4 < 70) else "T3"


def centroid(ppm: Ppm) -> Point | None:
    """The sample's point in the pentagons. None when no two neighbouring gases are present: there is no area."""
    if (point := percentages(ppm, PENTAGON_GASES)) is None:
        return None
    corners = [(share * x, share * y) for share, (x, y) in zip(point, _AXES)]
    area = x = y = 0.0
    for (x0, y0), (x1, y1) in pairwise([*corners, corners[0]]):
        cross = x0 * y1 - x1 * y0
        area, x, y = area + cross / 2, x + (x0 + x1) * cross, y + (y0 + y1) * cross
    return (x / (6 * area), y / (6 * area)) if area > 0 else None


def zone_at(point: Point, zones: dict[str, tuple[Point, ...]]) -> str | None:
    # Hydrogen alone lies on the edge of D1, and rounding must not make a discharge of it.
    x, y = point[0] - 1e-6, point[1]
    for zone, corners in zones.items():
        inside = False
        for (x0, y0), (x1, y1) in pairwise((*corners, corners[0])):
            if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
                inside = not inside
        if inside:
            return zone
    return None
