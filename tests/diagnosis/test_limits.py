from math import inf, nan
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgawatch.diagnosis.api import diagnose
from dgawatch.readings import C2H2, C2H4, C2H6, CH4, H2
from dgawatch.settings import Settings, Tuning
from dgawatch.settings.tuning import LevelTable


def ladder(levels, gas):
    return levels.care[gas], levels.fault[gas], levels.danger[gas]


@pytest.mark.parametrize(
    ("tuning", "o2_n2", "gas", "expected"),
    [
        ({}, nan, H2, (118, 280, 725)),
        ({}, nan, C2H6, (111, inf, inf)),
        ({"levels": "ieee2008"}, nan, C2H2, (1, 9, 35)),
        ({"levels": "iec60599"}, nan, C2H4, (280, 420, 800)),
        ({"levels": "ieee2019"}, nan, CH4, (20, 50, 400)),
        ({"levels": "ieee2019", "sealed": True}, nan, CH4, (90, 150, 400)),
        ({"levels": "ieee2019", "sealed": True}, 0.21, CH4, (20, 50, 400)),
        ({"levels": "ieee2019", "commissioned": 2011}, 0.2, C2H4, (20, 40, 800)),
        ({"levels": "ieee2019", "commissioned": 2010}, 0.1, C2H4, (50, 95, 800)),
        ({"levels": "ieee2019", "commissioned": 1990}, 0.1, C2H4, (50, 95, 800)),
        ({"levels": "ieee2019", "commissioned": 1989}, 0.1, C2H4, (90, 175, 800)),
        ({"tap_changer_leaks": True}, nan, C2H2, (60, 280, 450)),
        ({"own_levels": {"care": {"h2": 400}}}, nan, H2, (400, 600, 725)),
        ({"own_levels": {"care": {"h2": 400}}}, nan, CH4, (85, 180, 400)),
        ({"own_levels": {"danger": {"h2": 90}}}, nan, H2, (40, 60, 90)),
        ({"own_levels": {"fault": {"c2h6": 500}}}, nan, C2H6, (111, 500, inf)),
        ({"oil": "silicone"}, nan, H2, (inf, inf, inf)),
        ({"oil": "silicone", "own_levels": {"care": {"h2": 200}}}, nan, H2, (200, inf, inf)),
    ],
)
def test_levels(diagnoser, tuning, o2_n2, gas, expected):
    assert ladder(diagnoser.levels(Tuning(**tuning), 2020, o2_n2), gas) == expected


@given(
    st.sampled_from(get_args(LevelTable)),
    st.lists(st.floats(1, 5000), min_size=3, max_size=3).map(sorted),
    st.lists(st.booleans(), min_size=3, max_size=3),
)
def test_own_levels_stand_and_the_order_holds(diagnoser, table, values, given_steps):
    own = {step: {"h2": value} for step, value, used in zip(("care", "fault", "danger"), values, given_steps) if used}
    levels = diagnoser.levels(Tuning(levels=table, own_levels=own), 2020)
    assert (np.diff(levels.rows[:, H2]) >= 0).all()
    assert all(getattr(levels, step)[H2] == row["h2"] for step, row in own.items())


def test_an_ester_is_not_called_normal_or_judged_as_mineral_oil():
    settings = Settings(defaults=Tuning(oil="soybean_ester"))
    diagnosis = diagnose(h2=500, ch4=200, c2h2=280, c2h4=330, c2h6=35, settings=settings)
    assert (diagnosis.state, diagnosis.cause, diagnosis.aging) == (None, None, None)
    assert max(diagnosis.scores.values()) < 0.6
    assert "No gas limits are published" in diagnosis.notes[0]


def test_a_leaking_tap_changer_excuses_some_acetylene():
    settings = Settings(transformers={"T1": Tuning(tap_changer_leaks=True)})
    gases = {"h2": 20, "ch4": 8, "c2h2": 45, "c2h4": 10, "c2h6": 3}
    plain = diagnose(**gases, settings=settings)
    assert plain.state == "fault" and any("tap changer" in note for note in plain.notes)
    assert diagnose(**gases, settings=settings, transformer="T1").state == "normal"
    grave = diagnose(**gases | {"c2h2": 300}, settings=settings, transformer="T1")
    assert grave.state == "fault" and grave.confidence < 0.6


def test_each_limit_names_its_own_source(diagnoser):
    tuning = Tuning(levels="ieee2019", own_levels={"source": "ours", "care": {"h2": 400}})
    sources = diagnoser.levels(tuning, 2020).sources
    assert [row[H2] for row in sources] == ["ours", "ours, adjusted", "CIGRE TB 771"]
    assert [row[CH4] for row in sources] == ["IEEE C57.104-2019", "IEEE C57.104-2019", "CIGRE TB 771"]
