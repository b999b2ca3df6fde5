import pytest

from dgawatch.forecasting.loading import load_forecaster


@pytest.fixture(scope="session")
def shipped():
    return load_forecaster(None)
