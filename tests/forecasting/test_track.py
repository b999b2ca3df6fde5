from math import nan

import numpy as np

from dgawatch.forecasting.forecaster import Trajectory
from dgawatch.forecasting.track import Track


def level(day):
    return (2.0 * day, 5.0, *[nan] * 5)


def run(track, days):
    """Hydrogen rises by 2 a day and is forecast to rise by 1.5; methane stands still."""
    for day in days:
        median = np.array(level(day))[:, None] + np.outer([1.5, 0.1, 0, 0, 0, 0, 0], np.arange(1, 31))
        track.observed(day, level(day))
        track.issued(day, Trajectory(median, median, median), level(day))
    return track


def test_reports_error_over_the_last_values_once_there_are_enough():
    assert run(Track(), range(4)).summary() == {}
    assert run(Track(), range(25)).summary() == {"1d": 0.25, "7d": 0.25}
    assert run(Track(), range(100)).summary() == {"1d": 0.25, "7d": 0.25, "30d": 0.25}


def test_survives_a_checkpoint_and_stays_small():
    saved = run(Track(), range(500)).model_dump_json()
    assert run(Track.model_validate_json(saved), range(500, 600)) == run(Track(), range(600))
    assert len(saved) < 2000


def test_forecasts_are_not_scored_across_a_gap_or_a_degassing():
    track = run(Track(), range(100))
    track.observed(100, (nan,) * 7)
    track.new_baseline()
    for day in range(101, 140):
        track.observed(day, (0.0,) * 7)
    assert track.summary() == {"1d": 0.25, "7d": 0.25, "30d": 0.25}
