import pytest

from dgawatch.payloads import AlarmStatus, MonitorHealth, Status
from dgawatch.points import heartbeat, points


def status(state, quality, *alarms):
    """Each alarm is its kind, severity and phase."""
    standing = [
        AlarmStatus.model_construct(alarm=kind, severity=severity, phase=phase, active=phase != "returned")
        for kind, severity, phase in alarms
    ]
    return Status.model_construct(state=state, monitor=MonitorHealth(quality=quality), alarms=standing)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, (-1, 0, 0)),
        (status("normal", "good"), (0, 1, 0)),
        (status("normal", "stale"), (-1, 3, 0)),
        (status("unknown", "suspect", ("monitor", "care", "unacknowledged")), (-1, 2, 1)),
        (status("unknown", "stale", ("gassing", "fault", "acknowledged")), (2, 3, 0)),
        (status("care", "good", ("gassing", "danger", "shelved")), (3, 1, 0)),
        (status("normal", "good", ("condition", "fault", "returned")), (0, 1, 1)),
    ],
)
def test_severity_quality_and_unacknowledged(given, expected):
    assert tuple(points(given).values()) == expected


def test_the_heartbeat_fits_a_signed_register():
    assert [heartbeat(beats) for beats in (1, 32767, 32768)] == [1, 32767, 0]
