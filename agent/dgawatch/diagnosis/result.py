"""A diagnosis, as it is published."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from dgawatch.readings import Cause, State

Method = Literal[
    "triangle1", "triangle3", "triangle4", "triangle5", "pentagon1", "pentagon2",
    "iec60599", "rogers", "doernenburg", "co2_co", "ieee2019", "nei",
]  # fmt: skip

CAUSE_NAMES: dict[Cause, str] = {
    "PD": "partial discharge",
    "D1": "low-energy discharge",
    "D2": "high-energy discharge",
    "T1": "thermal fault under 300 °C",
    "T2": "thermal fault of 300 to 700 °C",
    "T3": "thermal fault over 700 °C",
    "paper": "paper degradation",
    "co2": "excess of carbon dioxide",
}


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Opinion(Frozen):
    """What one standard method says."""

    name: str
    result: str | None = Field(description="Its zone, code or value. Null when it gives none; `detail` says why.")
    detail: str
    agrees: bool | None = Field(default=None, description="With the diagnosis. Null when they cannot be compared.")


class Aging(Frozen):
    """A normal unit's gas level, between clean oil and the care levels. It is not the age of the insulation."""

    grade: Literal["Good", "Medium", "Low"]
    paper_percent: float | None = Field(description="CO as a percentage of its care level.")
    co2_percent: float | None = Field(description="CO2 as a percentage of its care level.")
    meaning: str = "Gas level, not the age of the insulation: degassing resets it."


class Diagnosis(Frozen):
    state: State | None = Field(description="Null when no measured gas has a limit, as in an ester.")
    cause: Cause | None = Field(description="Null for a normal unit, and when the gases cannot name one.")
    confidence: float | None = Field(description="The chance that the cause is right.")
    normal: float | None = Field(description="The classifier's normal output. Under 0.5 is care.")
    scores: dict[Cause, float] = Field(
        description="Whatever the state. The six fault types add up to 1; paper and co2 each stand alone."
    )
    aging: Aging | None = Field(description="For a normal unit.")
    methods: dict[Method, Opinion]
    notes: tuple[str, ...]
