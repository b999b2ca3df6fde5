"""How one transformer is watched: `[defaults]`, overridden by `[transformers.NAME]`."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from dgawatch.readings import GASES, Gas
from dgawatch.settings.section import Section

LevelTable = Literal["cigre771", "ieee2019", "ieee2008", "iec60599"]
Oil = Literal["mineral", "soybean_ester", "sunflower_ester", "synthetic_ester", "silicone"]


class OwnLevels(Section):
    """The site's own limits in ppm. A limit left out comes from the level table."""

    source: str = "the site's own table"
    care: dict[Gas, PositiveFloat] = Field(default_factory=dict)
    fault: dict[Gas, PositiveFloat] = Field(default_factory=dict)
    danger: dict[Gas, PositiveFloat] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        for gas in GASES:
            given = [row[gas] for row in (self.care, self.fault, self.danger) if gas in row]
            if given != sorted(given):
                raise ValueError(f"the {gas} limits must rise from care to fault to danger")
        return self


class Tuning(Section):
    voltage_kv: PositiveFloat | None = None
    commissioned: int | None = Field(default=None, ge=1900, le=2200, description="The year it entered service.")
    oil: Oil = "mineral"
    levels: LevelTable = "cigre771"
    own_levels: OwnLevels | None = None
    sealed: bool | None = Field(default=None, description="Picks the IEEE 2019 rows when O2/N2 is not measured.")
    tap_changer_leaks: bool = Field(default=False, description="Acetylene reaches the tank from the tap changer.")
    sensitivity: float = Field(default=1.0, ge=0.25, le=4, description="Above 1 alarms sooner and more often.")
    monitor: str | None = Field(default=None, description="Tanks that give the same name share one monitor.")
    cadence_minutes: float | None = Field(default=None, ge=1, description="Learned from the readings if left out.")
    detection_limits: dict[Gas, NonNegativeFloat] = Field(default={}, description="The least ppm it resolves.")
    ranges: dict[Gas, PositiveFloat] = Field(default={}, description="The ppm at which the monitor saturates.")
    invalid_markers: tuple[float, ...] = Field(default=(65535, 99999), description="Values that mean no value.")
