"""Samples by gas name, and simulated labelled cases."""

import csv
from math import nan

import numpy as np

from dgawatch.readings import GASES

# A textbook mix for each fault type: h2, ch4, c2h2, c2h4, c2h6.
MIXES = {
    "PD": (2000, 120, 0.2, 1, 12),
    "D1": (300, 45, 130, 25, 10),
    "D2": (500, 200, 280, 330, 35),
    "T1": (60, 204, 0, 30, 200),
    "T2": (120, 400, 0.5, 280, 140),
    "T3": (555, 1050, 29, 3520, 489),
}


def ppm(**gases):
    """A sample in which the gases that are not named were not measured."""
    return tuple(float(gases.get(gas, nan)) for gas in GASES)


def mix(fault, total=None):
    gases = np.array(MIXES[fault], float)
    return (*(gases * (total or gases.sum()) / gases.sum()).tolist(), nan, nan)


def write_cases(path, each=8, seed=0, labels=None):
    """Simulated cases scattered round the textbook mixes. `labels` renames the types."""
    rng = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*GASES[:5], "label"])
        for fault, gases in MIXES.items():
            for _ in range(each):
                writer.writerow([*(gases * rng.lognormal(0, 0.15, 5)).round(1), (labels or {}).get(fault, fault)])
    return path
