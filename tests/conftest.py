import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

SHARED = Path(os.environ.get("DGAWATCH_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data, which holds monitors/ and cases.csv."""
    if not SHARED.is_dir():
        pytest.skip("the public data folder is absent; DGAWATCH_DATA names it")
    return SHARED


@pytest.fixture(scope="session")
def program():
    """program(name) is the path of a system program, or skips the test."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
        return path or pytest.skip(f"{name} is not installed")

    return find


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("DGAWATCH_NO_SKIPS") and skipped and skipped.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
