"""The demonstration's simulated substation: a healthy unit, a hot spot, a discharge and a failing monitor."""

from operator import attrgetter

from dgawatch.readings import DAY, Reading
from dgawatch.simulation.monitors import Failure, Fault, Unit, simulate

DAYS = 120
UNITS = (
    Unit("sim-healthy"),
    Unit("sim-hot-spot", (26.0, 31.0, 0.2, 22.0, 24.0, 290.0, 2300.0), (Fault("T3", 60, 90, 330, power=1.8),)),
    Unit("sim-discharge", (35.0, 16.0, 0.3, 8.0, 11.0, 180.0, 1400.0), (Fault("D1", 108, 3, 70),)),
    Unit("sim-bad-monitor", (12.0, 9.0, 0.1, 4.0, 19.0, 330.0, 2700.0), failure=Failure("air", 96)),
)


def substation(now: int, days_ahead: float = 0, seed: int = 0) -> list[Reading]:
    """The readings, in time order, of the DAYS that end at `now` and of `days_ahead` more."""
    readings = [reading for unit in UNITS for reading in simulate(unit, now - DAYS * DAY, DAYS + days_ahead, seed)]
    return sorted(readings, key=attrgetter("time"))
