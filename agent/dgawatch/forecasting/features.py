"""What a member sees: one row for each gas of a window, in units of that gas's own recent variability.

Gases differ a thousandfold in level and noise. Scaled like this they can all train one model, which then
also serves monitors that it has never seen.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dgawatch.forecasting.smoothers import tried_smoothers
from dgawatch.readings import CO, CO2, H2
from dgawatch.window import Mark, Series

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

HORIZONS = (1, 7, 30)
CONTEXT_DAYS = 96
MIN_DAYS = 5


@dataclass(frozen=True, slots=True)
class Windows:
    """The days up to each origin, as [window, gas, days ago]."""

    median: Floats  # NaN where there was no reading, and before the latest baseline
    scatter: Floats
    last_reading: Floats  # [window, gas]
    count: Floats  # [window, 1], readings on the origin's day

    @classmethod
    def of(cls, series: Series, origins: Indices) -> "Windows":
        """`origins` count days from the series' first. No later day is touched."""
        rows = origins[:, None] - _AGO
        reset = np.maximum.accumulate(np.where(series.marks & Mark.BASELINE.value, np.arange(len(series)), 0))
        absent = (rows < reset[origins, None])[:, None]
        rows = np.maximum(rows, 0)
        median = np.where(absent, np.nan, series.median[rows].transpose(0, 2, 1))
        scatter = np.where(absent[..., :15], np.nan, series.scatter[rows[:, :15]].transpose(0, 2, 1))
        return cls(median, scatter, series.last[origins], series.count[origins, None].astype(np.float32))


@dataclass(frozen=True, slots=True)
class Features:
    values: Floats  # [row, feature]
    recent: Floats  # [row, days ago], daily medians in ppm with the gaps filled
    scale: Floats  # [row, 1], ppm

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Indices | slice) -> "Features":
        return Features(self.values[rows], self.recent[rows], self.scale[rows])

    @property
    def smoothed(self) -> Floats:
        """[row, horizon]: the change that the lately best simple smoothers forecast."""
        return self.values[:, -len(HORIZONS) :]

    def to_change(self, ppm: Floats) -> Floats:
        """[..., row, n] in ppm as what members predict: the scaled change from the last day, its tails squeezed."""
        return np.arcsinh((ppm - self.recent[:, :1]) / (2 * self.scale))

    def to_ppm(self, change: Floats) -> Floats:
        ppm: Floats = np.maximum(self.recent[:, :1] + 2 * self.scale * np.sinh(change), 0)
        return ppm


def describe(windows: Windows) -> tuple[Features, Mask]:
    """A row for each gas that can be forecast, and which [window, gas] those are."""
    seen = ~np.isnan(windows.median)
    days_seen = seen.sum(-1, dtype=np.float32)
    known = seen[..., 0] & (days_seen >= MIN_DAYS)
    recent = _filled(windows.median, seen)
    level = recent[..., :1]
    past = recent - level

    # A filled day repeats the newer one, so each real step lands on the older day of its pair.
    steps = np.abs(recent[..., 1:] - recent[..., :-1])
    mean_steps = (steps @ _STEP_SPANS) / np.maximum(seen[..., 1:].astype(np.float32) @ _STEP_SPANS, 1)
    floor = 0.02 + 0.0005 * np.abs(level)
    # One spike must not set the scale for a month, so a median step caps it.
    typical_step = _middle(np.where(seen[..., 1:32], steps[..., :31], mean_steps[..., 3:]))
    scale = np.minimum(mean_steps[..., 2:3], 2.5 * typical_step + 0.03) + floor

    filtered = past @ _FILTERS
    changes = [windows.last_reading[..., None] - level, filtered]
    changes += [_middle(past[..., :days]) for days in (3, 5, 9, 15, 31, 61)]
    scatter = np.where(np.isnan(windows.scatter), typical_step, windows.scatter)
    sizes = [np.abs(level), mean_steps, scatter[..., :1], _middle(scatter), np.abs(past @ _LAGGED) @ _LAG_MEANS]
    own = np.concatenate(
        [np.arcsinh(np.concatenate(changes, -1) / scale), np.log((np.concatenate(sizes, -1) + floor) / scale)], -1
    )
    own[~known] = 0

    # Load and temperature move every gas, and the carbon oxides and hydrogen show it through the least noise.
    shared = own[..., _SHARED]
    mean = shared.sum(1) / np.maximum(known.sum(1, keepdims=True, dtype=np.float32), 1)
    context = np.concatenate([shared[:, H2], shared[:, CO], shared[:, CO2], mean, np.log1p(windows.count)], -1)
    oxides = np.where(known[:, CO:, None], filtered[:, CO:, _IN_PROPORTION] / (np.abs(level[:, CO:]) + 5), 0)
    in_proportion = oxides.reshape(len(known), 1, -1) * level / scale

    scale, window = scale[known], known.nonzero()[0]
    scaled = past[known] / scale
    smoothed, gain = tried_smoothers(scaled)
    values = [
        own[known],
        context[window],
        np.arcsinh(in_proportion[known]),
        np.log(gain),
        np.minimum(np.maximum(filtered[known][:, -4:] / scale / 10, -4), 4),  # the rises again, unsqueezed
        *_manner(scaled),
        days_seen[known][:, None] / CONTEXT_DAYS,
        np.arcsinh(smoothed / 2),
    ]
    return Features(np.concatenate(values, -1), recent[known], scale), known


def _manner(scaled: Floats) -> tuple[Floats, ...]:
    """How the last month moved: its largest jumps, and whether steps went one way or took each other back."""
    steps = scaled[:, :30] - scaled[:, 1:31]
    jumps, signs = np.maximum.accumulate(np.abs(steps), -1)[:, [0, 3, 11, 29]], np.sign(steps)
    runs = signs[:, 1:] * signs[:, :-1]
    return np.arcsinh(jumps / 3), signs.sum(-1, keepdims=True) / 30, runs.sum(-1, keepdims=True) / 29


def _filled(median: Floats, seen: Mask) -> Floats:
    """Each missing day takes the value of the next newer one."""
    if seen.all():
        return median
    return np.take_along_axis(median, np.maximum.accumulate(seen * _AGO, -1), -1)


def _middle(values: Floats) -> Floats:
    """The median of an odd count, several times quicker than numpy's on small arrays."""
    half = values.shape[-1] // 2
    return np.sort(values)[..., half : half + 1]


def _mean(start: int, end: int) -> Floats:
    return (((start <= _AGO) & (end > _AGO)) / (end - start)).astype(np.float32)


def _rise(days: int) -> Floats:
    """The least-squares slope over these days, times their number."""
    time = np.where(days > _AGO, (days - 1) / 2 - _AGO, 0)
    return np.asarray(time * days / (time @ time), np.float32)


_AGO = np.arange(CONTEXT_DAYS)
_BLOCKS = ((1, 2), (2, 3), (3, 4), (0, 8), (0, 16), (4, 8), (8, 14), (14, 22), (22, 32), (32, 46), (46, 64), (64, 96))
_FILTERS = np.column_stack([_mean(*block) for block in _BLOCKS] + [_rise(days) for days in (7, 14, 30, 60)])
_STEP_SPANS = (_AGO[:-1, None] < np.array([3, 10, 30, 95])).astype(np.float32)
# Differences over 3, 7 and 30 days, beside the daily steps, tell a wandering gas from a noisy one.
_LAGGED = np.column_stack(
    [_mean(ago, ago + 1) - _mean(ago + lag, ago + lag + 1) for lag in (3, 7, 30) for ago in range(0, 60, 2)]
)
_LAG_MEANS = np.repeat(np.eye(3, dtype=np.float32), 30, axis=0) / 30
# The last reading, yesterday, the 7 and 30 day rises, the 5 and 15 day medians, the level and the latest steps.
_SHARED = np.array([0, 1, 13, 15, 18, 20, 23, 24])
_IN_PROPORTION = np.array([0, 3, 4, 7, 12, 14])  # of _FILTERS: what a gas would have done had it moved with CO or CO2
