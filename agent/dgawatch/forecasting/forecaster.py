"""A trained ensemble, and the trajectory that it forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dgawatch.forecasting.bands import Bands
from dgawatch.forecasting.features import CONTEXT_DAYS, HORIZONS, MIN_DAYS, Features, Floats, Windows, describe
from dgawatch.forecasting.growth import follow
from dgawatch.forecasting.members import Arrays, MemberKind
from dgawatch.readings import FAULT_GASES, GASES
from dgawatch.window import Array, Series

FORECAST_DAYS = HORIZONS[-1]
TOO_LITTLE_HISTORY = (
    f"Too little history: a forecast needs a usable reading on the day just closed and on {MIN_DAYS} of the last "
    f"{CONTEXT_DAYS} days, since any degassing."
)


@dataclass(frozen=True, slots=True)
class Trajectory:
    """[gas, day] in ppm, from the day after the series' last. A gas that cannot be forecast is NaN."""

    low: Array
    median: Array
    high: Array


@dataclass(frozen=True, slots=True)
class Members:
    """The members of one kind, and the kind's weight at each horizon."""

    kind: MemberKind
    arrays: Arrays
    weight: Floats

    def change(self, features: Features) -> Floats:
        """Equation 1: the members' mean."""
        each = self.kind.each(self.arrays, features)
        mean: Floats = each.sum(0) / len(each)
        return mean


@dataclass(frozen=True, slots=True)
class Forecaster:
    members: Mapping[str, Members]
    bands: Bands

    def predict(self, features: Features) -> Floats:
        """[low, median and high, row, horizon] in ppm."""
        change = np.zeros((len(features), len(HORIZONS)), np.float32)
        for members in self.members.values():
            if members.weight.any():
                change += members.weight * members.change(features)
        low, high = self.bands.around(change, features)
        return features.to_ppm(np.array([low, change, high]))

    def forecast(self, series: Series, gassing_days: float = 0) -> Trajectory | None:
        """The next 30 days, or None with TOO_LITTLE_HISTORY. `gassing_days` is the age of a standing episode."""
        series = series.between(series.last_day - CONTEXT_DAYS + 1, series.last_day)
        if len(series) < MIN_DAYS:
            return None
        windows = Windows.of(series, np.array([len(series) - 1]))
        features, known = describe(windows)
        if not len(features):
            return None
        curves = np.full((3, len(GASES), FORECAST_DAYS), np.nan)
        curves[:, known[0]] = self.predict(features) @ _BETWEEN
        if gassing_days > 0 and (rising := [gas for gas in FAULT_GASES if known[0, gas]]):
            curves[:, rising] = follow(
                windows.median[0, rising, ::-1], windows.last_reading[0, rising], curves[:, rising]
            )
        step = resolution(series.last[-30:])[:, None]
        return Trajectory(*(np.rint(curves / step) * step).round(2))


def resolution(readings: Floats) -> Array:
    """The step in which each gas of [reading, gas] is reported. A forecast between two steps is never right."""
    steps = readings * _STEPS_PER_PPM[:, None, None]
    fits = ~(np.abs(steps - np.rint(steps)) > 0.01).any(1)
    fits[-1] = True
    step: Array = 1 / _STEPS_PER_PPM[fits.argmax(0)]
    return step


_STEPS_PER_PPM = np.array([1.0, 10.0, 100.0])
_BETWEEN = np.array([np.interp(np.arange(1, FORECAST_DAYS + 1), HORIZONS, row) for row in np.eye(len(HORIZONS))])
