"""Training, on scikit-learn. The running agent never imports this package."""

from datetime import UTC
from pathlib import Path

import numpy as np

from dgawatch.diagnosis.classifier import Classifier
from dgawatch.diagnosis.loading import load_limits, save_classifier
from dgawatch.diagnosis.training.cases import read_cases
from dgawatch.diagnosis.training.faults import fit_faults
from dgawatch.diagnosis.training.levels import fit_levels
from dgawatch.diagnosis.views import SVMS
from dgawatch.errors import InputError
from dgawatch.tables.reader import read_readings


def build(cases: Path, monitors: Path, out: Path, seed: int = 0) -> None:
    """Make the shipped classifier from a file of labelled cases and a folder of monitor exports."""
    faults = fit_faults(read_cases([cases]).faulty(), SVMS, seed)
    readings = read_readings(sorted(monitors.glob("*.csv")), UTC).readings
    if not readings:
        raise InputError(f"{monitors}: no monitor exports (*.csv) with readings")
    relative = np.fmax(np.array([reading.ppm for reading in readings]) / load_limits().tables["cigre771"].care, 0)
    _, tanks = np.unique([reading.transformer for reading in readings], return_inverse=True)
    save_classifier(Classifier(faults, fit_levels(relative, tanks, seed)), out)
