"""The standard methods side by side, each marked as agreeing with the classifier or not."""

from math import isfinite, isnan

from dgawatch.diagnosis import duval, ratios
from dgawatch.diagnosis.result import CAUSE_NAMES, Method, Opinion
from dgawatch.readings import CO, CO2, Cause, Ppm, State
from dgawatch.settings.tuning import Oil

NAMES: dict[Method, str] = {
    "triangle1": "Duval triangle 1",
    "triangle3": "Duval triangle 3",
    "triangle4": "Duval triangle 4",
    "triangle5": "Duval triangle 5",
    "pentagon1": "Duval pentagon 1",
    "pentagon2": "Duval pentagon 2",
    "iec60599": "IEC 60599 ratios",
    "rogers": "Rogers ratios",
    "doernenburg": "Doernenburg ratios",
    "co2_co": "CO2/CO",
    "ieee2019": "IEEE C57.104-2019",
    "nei": "Energy intensity",
}

# Each code's meaning, and the fault types that it is consistent with.
CODES: dict[str, tuple[str, tuple[str, ...]]] = {
    **{cause: (name, (cause,)) for cause, name in CAUSE_NAMES.items()},
    "D": ("arcing", ("D1", "D2")),
    "D1/D2": ("discharge; both rows fit", ("D1", "D2")),
    "DT": ("mixed discharge and thermal fault", ("D1", "D2", "T1", "T2", "T3")),
    "T": ("thermal fault", ("T1", "T2", "T3")),
    "T3-H": ("thermal fault over 700 °C, in oil only", ("T3",)),
    "C": ("thermal fault that may be carbonising paper", ("T1", "T2", "T3")),
    "O": ("overheating under 250 °C", ("T1",)),
    "S": ("stray gassing of the oil, under 200 °C", ("T1",)),
    "Normal": ("the ratios of a unit without a fault", ()),
    "ND": ("not determined, which does not mean healthy", ()),
}
UNDEFINED = "undefined: a gas it needs is missing or zero"


def opinions(
    ppm: Ppm, oil: Oil, status: tuple[int, str], state: State | None, cause: Cause | None
) -> dict[Method, Opinion]:
    """`status` is the IEEE 2019 status with its reason."""
    fault = None if cause in ("paper", "co2") else cause

    def code(method: Method, result: str | None, otherwise: str = UNDEFINED) -> Opinion:
        if result is None:
            return Opinion(name=NAMES[method], result=None, detail=otherwise)
        meaning, consistent = CODES[result]
        agrees = None if fault is None or result == "ND" else fault in consistent
        return Opinion(name=NAMES[method], result=result, detail=meaning, agrees=agrees)

    zone = duval.triangle_1(ppm, oil)
    if oil != "mineral":
        return {"triangle3": code("triangle3", zone)}

    def follow(method: Method, result: str | None, after: tuple[str, ...]) -> Opinion:
        if zone in after:
            return code(method, result)
        return code(method, None, f"applies only when triangle 1 gives {', '.join(after[:-1])} or {after[-1]}")

    point = duval.centroid(ppm)
    return {
        "triangle1": code("triangle1", zone),
        "triangle4": follow("triangle4", duval.triangle_4(ppm), ("PD", "T1", "T2")),
        "triangle5": follow("triangle5", duval.triangle_5(ppm), ("T2", "T3")),
        "pentagon1": code("pentagon1", duval.zone_at(point, duval.PENTAGON_1_ZONES) if point else None),
        "pentagon2": code("pentagon2", duval.zone_at(point, duval.PENTAGON_2_ZONES) if point else None),
        "iec60599": code("iec60599", ratios.iec_60599(ppm)),
        "rogers": code("rogers", ratios.rogers(ppm)),
        "doernenburg": code("doernenburg", ratios.doernenburg(ppm))
        if ratios.doernenburg_applies(ppm)
        else code("doernenburg", None, "does not apply: too few gases are above its L1 levels"),
        "co2_co": _carbon_oxides(ppm),
        "ieee2019": _status(status, state),
        "nei": _energy(ppm),
    }


def _carbon_oxides(ppm: Ppm) -> Opinion:
    value = ratios.ratio(ppm[CO2], ppm[CO])
    if not isfinite(value):
        return Opinion(name=NAMES["co2_co"], result=None, detail=UNDEFINED)
    return Opinion(name=NAMES["co2_co"], result=f"{value:.1f}", detail=ratios.carbon_oxides(ppm))


def _status(status: tuple[int, str], state: State | None) -> Opinion:
    if state is None:
        return Opinion(name=NAMES["ieee2019"], result=None, detail="no gas was measured")
    number, why = status
    agrees = (number == 1) == (state == "normal")
    return Opinion(name=NAMES["ieee2019"], result=f"Status {number}", detail=why, agrees=agrees)


def _energy(ppm: Ppm) -> Opinion:
    oil, paper = ratios.nei_oil(ppm), ratios.nei_paper(ppm)
    if isnan(oil):
        return Opinion(name=NAMES["nei"], result=None, detail=UNDEFINED)
    detail = "kJ/kL in the hydrocarbons" + ("" if isnan(paper) else f", and {paper:.2f} in the carbon oxides")
    return Opinion(name=NAMES["nei"], result=f"{oil:.2f}", detail=detail)
