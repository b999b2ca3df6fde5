"""Seeded, simulated readings: a steady oil, the gas that faults add, and a monitor's noise and failures."""

import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dgawatch.readings import DAY, HOUR, Ppm, Reading

# In the order h2, ch4, c2h2, c2h4, c2h6, co, co2.
HEALTHY: Ppm = (18.0, 12.0, 0.2, 6.0, 14.0, 210.0, 1650.0)
NOISE: Ppm = (0.3, 0.8, 0.1, 0.4, 1.5, 1.3, 6.0)
_AIR: Ppm = (0.0, 2.0, 0.4, 0.0, 0.0, 2.0, 600.0)
_LOAD_SWING: Ppm = (0.01, 0.0, 0.0, 0.0, 0.0, 0.012, 0.015)  # share of the level, over a week

# Each gas's share of what a fault makes, placed well inside that fault's zone of Duval's triangle.
MIXES: dict[str, Ppm] = {
    "PD": (0.92, 0.07, 0.0, 0.0, 0.01, 0.0, 0.0),
    "D1": (0.56, 0.08, 0.29, 0.055, 0.015, 0.0, 0.0),
    "D2": (0.40, 0.13, 0.23, 0.22, 0.02, 0.0, 0.0),
    "T1": (0.12, 0.52, 0.0, 0.07, 0.29, 0.0, 0.0),
    "T2": (0.11, 0.44, 0.002, 0.298, 0.15, 0.0, 0.0),
    "T3": (0.11, 0.27, 0.01, 0.53, 0.08, 0.0, 0.0),
}


@dataclass(frozen=True)
class Fault:
    """Makes `ppm` of gas in all over `days`: steadily, or ever faster if `power` is above 1."""

    cause: str
    start_day: float
    days: float
    ppm: float
    power: float = 1.0


@dataclass(frozen=True)
class Failure:
    """From `start_day` on, the monitor reads zeros or air, repeats itself, or says nothing."""

    kind: Literal["zeros", "air", "stuck", "silent"]
    start_day: float


@dataclass(frozen=True)
class Unit:
    name: str
    baseline: Ppm = HEALTHY
    faults: tuple[Fault, ...] = ()
    failure: Failure | None = None
    cadence_s: int = 4 * HOUR
    noise: Ppm = NOISE


def simulate(unit: Unit, start: int, days: float, seed: int = 0) -> list[Reading]:
    """The unit's readings from `start`. A longer run begins with the readings of a shorter one."""
    random = np.random.default_rng([seed, zlib.crc32(unit.name.encode())])
    offsets = np.arange(0, round(days * DAY), unit.cadence_s)
    day = offsets / DAY
    load = np.sin(2 * np.pi * (day / 7 + random.random()))
    ppm = np.array(unit.baseline) * (1 + np.outer(load, _LOAD_SWING))
    for fault in unit.faults:
        progress = np.clip((day - fault.start_day) / fault.days, 0, 1) ** fault.power
        ppm += np.outer(fault.ppm * progress, MIXES[fault.cause])
    failed = day >= (unit.failure.start_day if unit.failure else np.inf)
    kind = unit.failure.kind if unit.failure else None
    if kind == "air":
        ppm[failed] = _AIR
    ppm = np.maximum(ppm + random.normal(size=ppm.shape) * unit.noise, 0).round(1)
    if kind == "zeros":
        ppm[failed] = 0
    elif kind == "stuck":
        ppm[failed] = ppm[failed][:1]
    elif kind == "silent":
        ppm = ppm[~failed]
    return [Reading(unit.name, start + offset, tuple(row)) for offset, row in zip(offsets.tolist(), ppm.tolist())]
