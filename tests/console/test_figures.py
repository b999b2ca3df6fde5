from random import Random
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgawatch.console.figures import figures
from dgawatch.diagnosis.duval import zone_at
from dgawatch.readings import GASES
from dgawatch.settings.tuning import Oil
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import record
from support.stores import status


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    record(folder := tmp_path_factory.mktemp("data"), [])
    with StoreReader(folder) as store:
        yield store


@settings(max_examples=200)
@given(st.integers(), st.sampled_from(get_args(Oil)))
def test_a_sample_is_drawn_inside_the_zone_that_is_named(store, seed, oil):
    random = Random(seed)  # round numbers would fall on borders
    drawn = figures(store, status("T1", gases={gas: 10 ** random.uniform(0, 3) for gas in GASES}), oil)
    assert [figure.name for figure in drawn] == (["Triangle 1", "Pentagon 1"] if oil == "mineral" else ["Triangle 3"])
    for figure in drawn:
        assert zone_at(figure.now, figure.zones) == figure.zone is not None


def test_a_hydrogen_monitor_gets_no_figure(store):
    assert figures(store, status("T1", gases={"h2": 300}), "mineral") == []
