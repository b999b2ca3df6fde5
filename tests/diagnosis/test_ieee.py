import numpy as np
import pytest

from dgawatch.diagnosis import ieee
from dgawatch.diagnosis.api import diagnose_samples
from dgawatch.diagnosis.loading import load_limits
from dgawatch.readings import CO2, DAY, H2, NO_EXTRAS
from dgawatch.settings import Settings
from dgawatch.tables.reader import Sample
from support.gas_samples import ppm

SEALED, BREATHING = (load_limits().ieee2019[rows] for rows in ("sealed", "breathing"))
BASE = {"h2": 50, "ch4": 40, "c2h6": 30, "c2h4": 10, "c2h2": 0, "co": 400, "co2": 4000}
RISING = [(125, ppm(h2=40)), (2, ppm(h2=40))]


@pytest.mark.parametrize(
    ("sample", "tables", "age", "earlier", "status"),
    [
        (BASE, SEALED, "middle", [], 1),
        (BASE, BREATHING, "unknown", [], 2),
        (BASE | {"c2h6": 80}, SEALED, "young", [], 3),
        (BASE, SEALED, "middle", [(200, ppm(**BASE | {"h2": 5}))], 2),
        ({"h2": 60}, SEALED, "middle", RISING, 1),
        ({"h2": 60}, BREATHING, "middle", RISING, 3),
        ({"h2": 75}, SEALED, "middle", [], 2),  # equal to Table 1
        ({"h2": 200}, SEALED, "middle", [], 2),  # equal to Table 2
        ({"c2h2": 0.3}, SEALED, "middle", [(301, ppm(c2h2=0.3)), (97, ppm(c2h2=0.3))], 1),  # steady is no increase
        ({"c2h2": 1}, BREATHING, "middle", [(300, ppm(c2h2=0.5)), (150, ppm(c2h2=0.5))], 1),  # "<1", then "<2"
        ({"c2h2": 0.3}, SEALED, "middle", [(300, ppm(c2h2=0.1)), (150, ppm(c2h2=0.2))], 1),  # noise
        ({"c2h2": 0.8}, SEALED, "middle", [(150, ppm(c2h2=0))], 2),
        ({"c2h2": 0.8}, SEALED, "middle", [(300, ppm(c2h2=0)), (150, ppm(c2h2=0.4))], 3),
        ({"h2": 70}, SEALED, "middle", [(1000, ppm(h2=1)), (800, ppm(h2=40))], 1),  # too old for a rate
    ],
)
def test_status(sample, tables, age, earlier, status):
    assert ieee.status(ppm(**sample), tables, age, earlier)[0] == status


def test_the_larger_rates_belong_to_sealed_units():
    assert [SEALED.table4[span][gas] for gas in (H2, CO2) for span in ("short", "long")] == [50, 20, 1750, 1000]
    assert [BREATHING.table4[span][gas] for gas in (H2, CO2) for span in ("short", "long")] == [25, 10, 1000, 800]
    assert SEALED.table1["middle"][H2] == 75


def _statuses(timed):
    samples = [Sample(1, "T1", time, ppm(h2=h2), NO_EXTRAS, {}) for time, h2 in timed]
    return [diagnosis.methods["ieee2019"].result for diagnosis in diagnose_samples(samples, Settings())]


def test_rate_limits_are_not_applied_to_hourly_noise():
    noisy = np.random.default_rng(0).normal(20, 2, 200)
    assert set(_statuses(zip(range(0, 200 * 3600, 3600), noisy))) == {"Status 1"}


def test_a_repeated_measurement_does_not_make_a_trend():
    assert _statuses([(0, 5), (60, 5), (150 * DAY, 25), (150 * DAY + 60, 25)]) == ["Status 1"] * 4
    assert _statuses([(150 * DAY, 25), (0, 5), (75 * DAY, 15)]) == ["Status 3", "Status 1", "Status 1"]
