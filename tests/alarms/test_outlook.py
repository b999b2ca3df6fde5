import numpy as np
import pytest

from dgawatch.alarms.outlook import Outlook
from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.forecasting.forecaster import Trajectory
from dgawatch.readings import CARE, H2
from dgawatch.settings import Settings, Tuning

NOW = (111.0, 10.0, 0.1, 5.0, 10.0, 200.0, 2000.0)
NOISE = (1.0, 0.1, 0.1, 0.1, 0.1, 1.0, 1.0)


@pytest.fixture
def rising():
    """Hydrogen is a week from its care level of 118."""
    diagnoser, outlook = load_diagnoser(Settings()), Outlook()
    levels, path = diagnoser.levels(Tuning(), 2024), np.repeat(np.array(NOW)[:, None], 30, 1)
    path[H2] += 1.1 * np.arange(1, 31)
    for _ in range(3):
        outlook.day(NOW, NOISE, Trajectory(0.98 * path, path, 1.02 * path), levels, diagnoser)
    return outlook, levels


def test_a_state_is_expected_no_later_than_the_gas_that_brings_it(rising):
    outlook, _ = rising
    assert outlook.ahead.state == CARE
    assert outlook.ahead_days == outlook.crossings["h2"].days == 7


@pytest.mark.parametrize(("hydrogen", "ahead"), [(119, True), (200, False), (np.nan, True)])
def test_a_limit_that_the_readings_have_clearly_passed_is_no_longer_ahead(rising, hydrogen, ahead):
    outlook, levels = rising
    outlook.reading((hydrogen, *NOW[1:]), NOISE, levels)
    assert ("h2" in outlook.crossings) == ahead
