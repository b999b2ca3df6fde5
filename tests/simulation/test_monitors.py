import numpy as np
import pytest

from dgawatch.readings import DAY
from dgawatch.simulation.monitors import HEALTHY, MIXES, Failure, Fault, Unit, simulate


def test_runs_are_seeded_and_units_independent():
    assert simulate(Unit("T1"), 0, 10) == simulate(Unit("T1"), 0, 20)[:60] != simulate(Unit("T1"), 0, 10, seed=1)
    assert simulate(Unit("T1"), 0, 1)[0].ppm != simulate(Unit("T2"), 0, 1)[0].ppm


@pytest.mark.parametrize("cause", MIXES)
def test_a_fault_makes_the_gas_it_is_given(cause):
    readings = simulate(Unit("T1", faults=(Fault(cause, 5, 10, 1000),)), 0, 20)
    made = np.array([reading.ppm[:5] for reading in readings]).sum(axis=1) - sum(HEALTHY[:5])
    assert made[[29, 60, -1]] == pytest.approx([0, 500, 1000], abs=8)


def test_failures():
    def after(kind):
        return {r.ppm for r in simulate(Unit("T1", failure=Failure(kind, 2)), 0, 4) if r.time >= 2 * DAY}

    assert (after("silent"), after("zeros"), len(after("stuck"))) == (set(), {(0.0,) * 7}, 1)
    assert max(ppm[5] for ppm in after("air")) < 10
