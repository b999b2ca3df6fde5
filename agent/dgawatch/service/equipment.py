"""All that the site file names, loaded before any of it is put to use."""

from dataclasses import dataclass
from typing import Self

from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.forecasting.forecaster import Forecaster
from dgawatch.forecasting.loading import load_forecaster
from dgawatch.plugins import Inputs, load_inputs
from dgawatch.settings import Settings


@dataclass(frozen=True)
class Equipment:
    settings: Settings
    diagnoser: Diagnoser
    start: Forecaster
    inputs: Inputs

    @classmethod
    def load(cls, settings: Settings) -> Self:
        return cls(settings, load_diagnoser(settings), load_forecaster(settings.forecast.model), load_inputs(settings))
