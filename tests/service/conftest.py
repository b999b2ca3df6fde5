from contextlib import closing

import pytest

from support.agent import Site
from support.broker import Broker


@pytest.fixture
def broker(program, tmp_path):
    with Broker(program("mosquitto"), tmp_path) as running:
        yield running


@pytest.fixture
def site(broker, tmp_path):
    """A site whose agent is not yet started. Whatever still runs at the end is killed."""
    with closing(Site(tmp_path, broker.port)) as made:
        yield made
