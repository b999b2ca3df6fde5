"""The ratio methods (IEC 60599, Rogers, Doernenburg, CO2/CO) and normalised energy intensity."""

from math import inf, isnan, nan

from dgawatch.readings import C2H2, C2H4, C2H6, CH4, CO, CO2, H2, Ppm

DOERNENBURG_L1 = {H2: 100, CH4: 120, C2H2: 1, C2H4: 50, C2H6: 65, CO: 350}
DOERNENBURG_RATIOS = ((CH4, H2), (C2H2, C2H4), (C2H2, CH4), (C2H6, C2H2))


def ratio(above: float, below: float) -> float:
    """Some over none is infinite. None over none, or a missing gas, is NaN and passes no test."""
    if below == 0:
        return inf if above > 0 else nan
    return round(above / below, 10)


def basic_ratios(ppm: Ppm) -> tuple[float, float, float]:
    return ratio(ppm[C2H2], ppm[C2H4]), ratio(ppm[CH4], ppm[H2]), ratio(ppm[C2H4], ppm[C2H6])


def _matching(rows: dict[str, bool], ratios: tuple[float, ...]) -> str | None:
    """Every row that fits; else ND (not determined), or None if a ratio was undefined."""
    return "/".join(code for code, fits in rows.items() if fits) or (None if any(map(isnan, ratios)) else "ND")


def iec_60599(ppm: Ppm) -> str | None:
    arcing, methane, heat = ratios = basic_ratios(ppm)
    rows = {
        "PD": methane < 0.1 and heat < 0.2,
        "D1": arcing > 1 and 0.1 <= methane <= 0.5 and heat > 1,
        "D2": 0.6 <= arcing <= 2.5 and 0.1 <= methane <= 1 and heat > 2,
        "T1": methane > 1 and heat < 1,
        "T2": arcing < 0.1 and methane > 1 and 1 <= heat <= 4,
        "T3": arcing < 0.2 and methane > 1 and heat > 4,
    }
    return _matching(rows, ratios)


def rogers(ppm: Ppm) -> str | None:
    arcing, methane, heat = ratios = basic_ratios(ppm)
    rows = {
        "Normal": arcing < 0.1 and 0.1 <= methane <= 1 and heat < 1,
        "PD": arcing < 0.1 and methane < 0.1 and heat < 1,
        "D2": 0.1 <= arcing <= 3 and 0.1 <= methane <= 1 and heat > 3,
        "T1": arcing < 0.1 and 0.1 <= methane <= 1 and 1 <= heat <= 3,
        "T2": arcing < 0.1 and methane > 1 and 1 <= heat <= 3,
        "T3": arcing < 0.1 and methane > 1 and heat > 3,
    }
    return _matching(rows, ratios)


def doernenburg_applies(ppm: Ppm) -> bool:
    """A key gas at twice its L1 level, any other gas above its own, and a gas above L1 in every ratio."""
    high = {gas for gas, level in DOERNENBURG_L1.items() if ppm[gas] > level}
    doubled = any(ppm[gas] > 2 * DOERNENBURG_L1[gas] for gas in (H2, CH4, C2H2, C2H4))
    return doubled and len(high) > 1 and all(high.intersection(pair) for pair in DOERNENBURG_RATIOS)


def doernenburg(ppm: Ppm) -> str | None:
    """T (thermal), PD or D (arcing)."""
    ratios = tuple(ratio(ppm[above], ppm[below]) for above, below in DOERNENBURG_RATIOS)
    methane, arcing, acetylene, ethane = ratios
    rows = {
        "T": methane > 1 and arcing < 0.75 and acetylene < 0.3 and ethane > 0.4,
        "PD": methane < 0.1 and acetylene < 0.3 and ethane > 0.4,
        "D": 0.1 <= methane <= 1 and arcing > 0.75 and acetylene > 0.3 and ethane < 0.4,
    }
    return _matching(rows, ratios)


def carbon_oxides(ppm: Ppm) -> str:
    """IEC 60599's reading of CO2/CO, which counts only when the gas is high."""
    value = ratio(ppm[CO2], ppm[CO])
    if value < 3 and ppm[CO] >= 1000:
        return "paper probably involved, if other fault gases are present"
    if value > 10 and ppm[CO2] > 10_000:
        return "mild overheating of paper, or oxidation of the oil"
    return "no sign of paper"


def nei_oil(ppm: Ppm) -> float:
    """kJ per kL of oil. Hydrogen is not in it, so it is nearly blind to partial discharge."""
    return (77.7 * ppm[CH4] + 93.5 * ppm[C2H6] + 104.1 * ppm[C2H4] + 278.3 * ppm[C2H2]) / 22_400


def nei_paper(ppm: Ppm) -> float:
    return (101.4 * ppm[CO] + 30.2 * ppm[CO2]) / 22_400
