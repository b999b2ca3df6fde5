import subprocess
import sys

import numpy as np
import pytest

from dgawatch.errors import InputError
from dgawatch.forecasting.loading import load_forecaster, save_forecaster
from support.series import quiet, series_of


@pytest.fixture
def saved(shipped, tmp_path):
    save_forecaster(shipped, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_saved_model_forecasts_the_same(shipped, saved):
    series = series_of(quiet(100))
    assert np.array_equal(load_forecaster(saved).forecast(series).high, shipped.forecast(series).high)
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("keep", [0, 10, 50_000])
def test_a_cut_file_is_refused(saved, keep):
    saved.write_bytes(saved.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"model\.npz: not a forecasting model"):
        load_forecaster(saved)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format", 99, "format 99"),
        ("bands/edges", np.nan, "not finite"),
        ("bands/slopes", np.zeros((2, 3)), "damaged"),
        ("bands/slopes", np.array([{}]), "damaged"),
        ("weight/arima", np.ones(3), "no forecaster plugin is called 'arima'"),
    ],
)
def test_wrong_arrays_are_refused(saved, key, value, message):
    np.savez(saved, **{**np.load(saved), key: value})
    with pytest.raises(InputError, match=message):
        load_forecaster(saved)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.npz: No such file"):
        load_forecaster(tmp_path / "absent.npz")


def test_loading_and_forecasting_import_no_training_library():
    script = (
        "import sys; from dgawatch.forecasting.loading import load_forecaster; load_forecaster(None);"
        "print([name for name in ('sklearn', 'scipy', 'numpy.random') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
