from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgawatch.diagnosis.api import diagnose
from dgawatch.readings import CARE, DANGER, FAULT, GASES, NORMAL, STATES
from dgawatch.settings import Settings, Tuning
from support.gas_samples import MIXES, mix, ppm

TUNING = Tuning()
NOISE = (0.3, 0.8, 0.1, 0.4, 2.6, 1.3, 6)
CLEAN = {"h2": 10, "ch4": 5, "c2h2": 0, "c2h4": 3, "c2h6": 5, "co": 100, "co2": 900}
PAPERS_TABLE = Settings(defaults=Tuning(own_levels={"care": {"h2": 400, "co": 300, "co2": 4000}}))
samples = st.tuples(*[st.just(nan) | st.just(0.0) | st.floats(0, 3) | st.floats(0, 1e6) for _ in GASES])


@pytest.fixture(scope="module")
def levels(diagnoser):
    return diagnoser.levels(TUNING, 2020)


def diagnosed(diagnoser, sample, tuning=TUNING):
    return diagnoser.diagnose(sample, diagnoser.levels(tuning, 2020), tuning)


def test_states_follow_the_table(diagnoser, levels):
    care, each = np.array(levels.care), np.eye(7)
    assert diagnoser.states(np.vstack([0.6 * care, 0.9 * care * each]), levels).tolist() == [NORMAL] * 8
    assert diagnoser.states(1.05 * care * each, levels).tolist() == [CARE] * 7
    graver = [ppm(h2=281), ppm(c2h2=451), ppm(c2h6=5000), ppm()]
    assert diagnoser.states(np.array(graver), levels).tolist() == [FAULT, DANGER, CARE, NORMAL]


def test_no_output_falls_when_a_gas_rises(diagnoser):
    rng = np.random.default_rng(0)
    before = rng.lognormal(-1, 1, (20_000, 7))
    after = before * (1 + rng.exponential(0.2, before.shape) * (rng.random(before.shape) < 0.3))
    outputs = diagnoser.classifier.levels.probabilities
    assert (outputs(after) >= outputs(before) - 1e-9).all()


def test_a_limit_is_no_cliff():
    under, over = (diagnose(**CLEAN | {"h2": h2}, settings=PAPERS_TABLE).normal for h2 in (399, 401))
    assert 0 <= under - over < 0.02 and 0.4 < over < 0.6


def test_two_gases_just_under_their_limits_are_care():
    diagnosis = diagnose(**CLEAN | {"co": 287, "co2": 3460}, settings=PAPERS_TABLE)
    assert (diagnosis.state, diagnosis.cause) == ("care", "paper")
    assert diagnosis.notes[0].startswith("Close to the care level: carbon monoxide 287 ppm (the site's own table: 300)")


@pytest.mark.parametrize(
    ("gases", "cause"),
    [
        ({"co": 1000}, "paper"),
        ({"co2": 9000}, "co2"),
        ({"co": 2500, "c2h6": 400}, "paper"),
        ({"co": 2200, "co2": 40_000}, "paper"),  # the gas that set the state
        ({"co": 2000, "co2": 51_000}, "co2"),
    ],
)
def test_carbon_oxides_are_causes(gases, cause):
    assert diagnose(**CLEAN | gases).cause == cause


def test_high_co_does_not_hide_a_discharge(diagnoser):
    diagnosis = diagnosed(diagnoser, (*mix("D2", 100)[:5], 1500, 3000))
    assert diagnosis.cause == "D2" and any("paper may be involved" in note for note in diagnosis.notes)


@pytest.mark.parametrize(("co", "grade", "percent"), [(70, "Good", 10), (560, "Medium", 80), (665, "Low", 95)])
def test_a_normal_unit_is_graded_by_gas_level(co, grade, percent):
    diagnosis = diagnose(**CLEAN | {"co": co, "co2": None})
    assert (diagnosis.cause, diagnosis.aging.grade, diagnosis.aging.paper_percent) == (None, grade, percent)
    assert diagnosis.aging.co2_percent is None


@pytest.mark.parametrize("fault", MIXES)
def test_textbook_faults_are_named_whatever_the_amount(diagnoser, fault):
    assert diagnosed(diagnoser, mix(fault)).cause == fault
    scales = (10, 3000)
    small, large = (diagnoser.cause_of_rise(mix(fault, n), tuple(np.multiply(NOISE, n / 500)), TUNING) for n in scales)
    assert small.cause == large.cause == fault and small.confidence == pytest.approx(large.confidence, abs=0.02)


def test_noisy_ethane_does_not_turn_a_small_discharge_into_overheating(diagnoser):
    assert diagnoser.cause_of_rise((2, 0.5, 1, 0.6, 5, 0, 0), NOISE, TUNING).cause in ("D1", "D2")


def test_a_rise_inside_the_noise_has_no_cause(diagnoser):
    verdict = diagnoser.cause_of_rise((0.3, 1, 0.1, -0.2, 3, 50, 500), NOISE, TUNING)
    assert (verdict.cause, verdict.note) == (None, "Too little gas to name a cause.")


def test_monitors_with_few_gases_say_what_they_cannot_know(diagnoser):
    one = diagnoser.cause_of_rise(ppm(h2=200), NOISE, TUNING)
    assert one.cause is None and "cannot be named" in one.note
    three = diagnoser.cause_of_rise(ppm(ch4=100, c2h4=350, c2h2=3), NOISE, TUNING)
    assert three.cause == "T3" and "no hydrogen or ethane" in three.note
    assert (diagnose(h2=900).state, diagnose(h2=900).cause) == ("danger", None)


@pytest.mark.parametrize(
    "gases", [(0, 0, 900, 0, 900), (0, 0, 0, 0, 5000), (5, 900, 900, 0, 0), mix("T3", 9e5)[:5], mix("T3", 4)[:5]]
)
def test_strange_or_scant_gas_gets_no_confident_cause(diagnoser, gases):
    assert max(diagnosed(diagnoser, (*gases, nan, nan)).scores.values()) < 0.6


def test_gas_under_the_detection_limit_is_no_evidence(diagnoser):
    coarse = Tuning(detection_limits={"c2h2": 10})
    some, none = (ppm(h2=200, ch4=15, c2h2=c2h2, c2h4=2, c2h6=4) for c2h2 in (9, 0))
    assert diagnosed(diagnoser, some, coarse).confidence == diagnosed(diagnoser, none, coarse).confidence
    assert diagnosed(diagnoser, some).scores["D1"] > diagnosed(diagnoser, none).scores["D1"] + 0.1


@pytest.mark.filterwarnings("error")
@given(samples)
def test_any_sample_gets_a_sound_diagnosis(diagnoser, levels, sample):
    diagnosis = diagnosed(diagnoser, sample)
    assert sum(list(diagnosis.scores.values())[:6]) == pytest.approx(1, abs=1e-3)
    if not np.isnan(sample).all():
        assert diagnosis.state == STATES[diagnoser.states(np.array([sample]), levels)[0]]


@pytest.mark.filterwarnings("error")
@given(samples, samples, st.tuples(*[st.sampled_from((-1, 1))] * 7))
def test_any_rise_gets_a_sound_verdict(diagnoser, rise, noise, signs):
    verdict = diagnoser.cause_of_rise(tuple(np.multiply(rise, signs)), noise, TUNING)
    assert 0 < verdict.confidence <= 1 if verdict.cause else verdict.note
