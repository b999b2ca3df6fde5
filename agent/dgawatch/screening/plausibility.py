"""What one reading gives away by itself: invalid values, saturation, zeros and air."""

from math import inf, nan

from dgawatch.readings import CO, CO2, GASES, H2, MOST_PPM, Flag, Ppm
from dgawatch.settings import Tuning

LEAST_PPM = -20  # some monitors let their noise go below zero
AIR_CO2_PPM = (400, 800)
AIR_H2_PPM, AIR_CO_PPM = 0.5, 3.5


class Plausibility:
    def __init__(self, tuning: Tuning) -> None:
        self._markers = frozenset(tuning.invalid_markers)
        self._tops = tuple(tuning.ranges.get(gas, inf) for gas in GASES) if tuning.ranges else None

    def masked(self, ppm: Ppm) -> tuple[Ppm, Flag]:
        """The values that can be used, NaN for the rest."""
        flag, markers = Flag.OK, self._markers
        if any([x < 0 or x > MOST_PPM or x in markers for x in ppm]):  # noqa: C419 (a list is quicker here)
            kept = tuple(max(x, 0.0) if LEAST_PPM <= x <= MOST_PPM and x not in markers else nan for x in ppm)
            if any(raw == raw and x != x for raw, x in zip(ppm, kept)):
                flag = Flag.PARTIAL
            ppm = kept
        if self._tops and any(x >= top for x, top in zip(ppm, self._tops)):
            flag = Flag.SATURATED
        return ppm, flag


def dead(ppm: Ppm, level: Ppm, noise: Ppm) -> Flag | None:
    """Why this is no measurement of the oil, if it is none."""
    if ppm[CO] > 50:  # the usual case
        return None
    measured = [gas for gas, x in enumerate(ppm) if x == x]
    if not measured:
        return Flag.INVALID
    if not any(ppm[gas] for gas in measured):
        # All oil holds carbon oxides, but a clean unit may truly hold none of the other gases.
        held = measured[-1] >= CO or any(level[gas] > 5 + 5 * noise[gas] for gas in measured)
        return Flag.ZERO if held else None
    empty = ppm[H2] <= AIR_H2_PPM + 2.5 * noise[H2] and ppm[CO] <= AIR_CO_PPM + 2.5 * noise[CO]
    return Flag.AIR if empty and AIR_CO2_PPM[0] < ppm[CO2] < AIR_CO2_PPM[1] else None
