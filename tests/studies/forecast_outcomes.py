"""Forecasts and forecast alarms through the whole engine, on transformers that the starting model never saw.

Usage: forecast_outcomes.py DATA_DIR MODELS_DIR [real|faults]

For each export, a starting model is built from the others and kept in MODELS_DIR. The export is replayed as it is,
with refits, and then quiet stretches of it are replayed with a simulated fault added.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from datetime import UTC
from itertools import groupby
from pathlib import Path

import numpy as np

from dgawatch.forecasting.features import HORIZONS
from dgawatch.forecasting.loading import save_forecaster
from dgawatch.forecasting.starting import build
from dgawatch.payloads import Event, Forecast
from dgawatch.readings import DAY, GASES, STATES
from dgawatch.replaying import daily_series, replay
from dgawatch.settings import Settings
from dgawatch.simulation.monitors import MIXES
from dgawatch.tables.reader import read_readings

BEFORE_DAYS, AFTER_DAYS, TRIALS_AN_EXPORT = 120, 90, 12
TRUE_WITHIN_DAYS = 45
COLUMNS = [days - 1 for days in HORIZONS]


def run(readings, settings, refit):
    """Events, and [low, median and high; gas; horizon] by tank and last day seen."""
    events, forecasts = [], {}
    for output in replay(readings, settings, refit):
        if isinstance(output, Event) and output.event in ("raised", "escalated"):
            events.append(output)
        elif isinstance(output, Forecast) and len(output.gases) == len(GASES) and output.time.date() == output.start:
            bands = np.array([[band.low, band.median, band.high] for band in output.gases.values()])
            forecasts[output.transformer, day_of(output) - 1] = bands.transpose(1, 0, 2)[..., COLUMNS]
    return events, forecasts


def day_of(output):
    return int(output.time.timestamp()) // DAY


def raw_medians(readings):
    """The truth keeps every flaw of the monitor but its all-zero rows."""
    days = groupby((reading for reading in readings if any(reading.ppm)), lambda reading: reading.time // DAY)
    return {day: np.median([reading.ppm for reading in own], 0) for day, own in days}


def judged(name, medians, forecasts, days):
    """[own error, last value's error, inside the band, its width; day; gas; horizon]. No forecast counts as a miss."""
    rows = []
    for day in days:
        last = medians[day][:, None] + np.zeros(len(HORIZONS))
        truth = np.transpose([medians.get(day + ahead, np.full(len(GASES), np.nan)) for ahead in HORIZONS])
        low, median, high = forecasts.get((name, day), [last] * 3)
        inside = (low <= truth) & (truth <= high) & ((name, day) in forecasts)
        rows.append(np.array([abs(truth - median), abs(truth - last), inside, high - low]) + 0 * truth)
    return np.stack(rows, 1)


def geometric_mean(ratios):
    return np.exp(np.nanmean(np.log(ratios), 0)).round(3)


def show_alarms(events, last_days):
    """A forecast alarm came true if `condition` reached the state that it named."""
    conditions = [event for event in events if event.alarm == "condition"]
    warnings, open_ended, foreseen = [], 0, set()
    alarms = [event for event in events if event.alarm == "forecast"]
    for alarm in alarms:
        came = [
            event
            for event in conditions
            if event.transformer == alarm.transformer
            and 0 <= day_of(event) - day_of(alarm) <= TRUE_WITHIN_DAYS
            and STATES.index(event.severity) >= STATES.index(alarm.evidence["state"])
        ]
        if came:
            warnings.append(day_of(came[0]) - day_of(alarm))
            foreseen.add(came[0].id)
        else:
            open_ended += day_of(alarm) + TRUE_WITHIN_DAYS > last_days[alarm.transformer]
    print(f"  {len(alarms)} forecast alarms: {len(warnings)} came true; for {open_ended} the readings end too soon")
    print(f"  days of warning, quartiles: {np.percentile(warnings, [25, 50, 75]) if warnings else None}")
    print(f"  {len(foreseen)} of {len(conditions)} condition alarms were foreseen")


def real(exports, sites):
    events, ratios, widths, held, issued, last_days = [], [], [], [], [], {}
    for export, tanks in exports.items():
        merged = sorted((reading for own in tanks.values() for reading in own), key=lambda reading: reading.time)
        its_events, forecasts = run(merged, sites[export], refit=True)
        events += its_events
        for name, readings in tanks.items():
            medians = raw_medians(readings)
            first, last_days[name] = min(medians), max(medians)
            days = [d for d in medians if d >= first + 90 and sum(d - back in medians for back in range(30)) >= 24]
            rows = judged(name, medians, forecasts, days)
            own, last, _, width = np.nanmean(rows, 1)
            last[last <= 0.02] = np.nan
            ratios.extend(own / last)
            widths.extend(width / last)
            held.append(rows[2])
            issued += [(name, day) in forecasts for day in days]
    print(f"Real exports, {len(issued)} days, {np.mean(issued):.1%} with a forecast; at 1, 7 and 30 days:")
    print(f"  error over the last value's {geometric_mean(ratios)}")
    print(f"  the band holds {np.nanmean(np.concatenate(held), (0, 1)).round(3)}")
    print(f"  its width over the last value's error {np.nanmean(widths, 0).round(2)}")
    show_alarms(events, last_days)


def with_fault(name, readings, series, shape, rng):
    """A stretch with no mark and few gaps, plus a fault: the readings, the onset's day and the mix."""
    length = BEFORE_DAYS + AFTER_DAYS
    spoilt = np.convolve(20 * (series.marks > 0) + (series.count == 0), np.ones(length), "valid")
    onset = series.first_day + rng.choice(np.flatnonzero(spoilt <= max(10, spoilt.min()))) + BEFORE_DAYS
    mix, rate, doubling = np.array(MIXES[rng.choice(list(MIXES))]), 0.5 * 10 ** rng.random(), rng.uniform(8, 16)
    stretch = []
    for reading in readings:
        if -BEFORE_DAYS <= (age := reading.time / DAY - onset) < AFTER_DAYS:
            made = max(rate * age if shape == "ramp" else 3 * (2 ** (age / doubling) - 1), 0) * any(reading.ppm)
            ppm = reading.ppm + made * mix * rng.normal(1, 0.02, len(mix))
            stretch.append(replace(reading, transformer=name, ppm=tuple(ppm.round(2).tolist())))
    return stretch, onset, mix


def faults(exports, sites, series, shape):
    rng, events, last_days = np.random.default_rng(list(shape.encode())), [], {}
    ratios, held, alone = defaultdict(list), [], []
    for export, tanks in exports.items():
        undetected = Settings(forecast=sites[export].forecast, alarms={"gassing": False})
        for trial in range(TRIALS_AN_EXPORT):
            name, tank = f"{export}{trial}", rng.choice(sorted(tanks))
            readings, onset, mix = with_fault(name, tanks[tank], series[tank], shape, rng)
            its_events, forecasts = run(readings, sites[export], refit=False)
            its_events = [event for event in its_events if day_of(event) >= onset]
            events += its_events
            alone += [event for event in run(readings, undetected, refit=False)[0] if day_of(event) >= onset]
            medians, last_days[name] = raw_medians(readings), onset + AFTER_DAYS
            detected = min((day_of(event) for event in its_events if event.alarm == "gassing"), default=np.inf)
            if days := [day for day in medians if day >= detected and day + 7 in medians and day + 30 in medians]:
                rows = judged(name, medians, forecasts, days)[:, :, mix >= 0.1, 1:]
                held.extend(rows[2].reshape(-1, 2))
                for which, count in (("the day of detection", 1), ("the first week", 7), ("every later day", None)):
                    own, last = rows[:2, :count].mean(1) + 0.01
                    ratios[which].extend(own / last)
    print(f"{len(last_days)} simulated {shape}s; at 7 and 30 days:")
    for which, own in ratios.items():
        print(f"  error over the last value's, {which}: {geometric_mean(own)}")
    print(f"  the band holds {np.mean(held, 0).round(3)}")
    show_alarms(events, last_days)
    print(" and with the gassing detector off:")
    show_alarms(alone, last_days)


def main(data, models, part=None):
    exports, series, sites = {}, {}, {}
    for path in sorted(Path(data, "monitors").glob("*.csv")):
        readings, tanks = read_readings([path], UTC).readings, exports.setdefault(path.stem, defaultdict(list))
        series |= daily_series(readings, Settings())
        for reading in readings:
            tanks[reading.transformer].append(reading)
    Path(models).mkdir(parents=True, exist_ok=True)
    for export, tanks in exports.items():
        path = Path(models, f"without-{export}.npz").absolute()
        if not path.exists():
            save_forecaster(build([series[name] for name in sorted(series) if name not in tanks], 0), path)
        sites[export] = Settings(forecast={"model": path})
    if part != "faults":
        real(exports, sites)
    if part != "real":
        for shape in ("ramp", "runaway"):
            faults(exports, sites, series, shape)


if __name__ == "__main__":
    main(*sys.argv[1:])
