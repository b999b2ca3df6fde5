"""What every transformer of a site shares."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.engine.outputs import Output
from dgawatch.engine.state import SiteState
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.settings import Settings

if TYPE_CHECKING:
    from dgawatch.engine.unit import Unit


@dataclass(slots=True)
class Context:
    settings: Settings
    diagnoser: Diagnoser
    start: Forecaster | None  # None makes no forecasts
    state: SiteState
    forecasters: dict[str, Forecaster] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    link_carrier: "Unit | None" = None  # reports a lost broker for all
    publish_forecasts: bool = True
