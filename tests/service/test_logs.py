import pytest
import structlog

from dgawatch.service import logs


def test_each_event_name_has_its_own_rate_and_drops_are_counted(monkeypatch):
    limiter, clock = logs.Limiter(), [0.0]
    monkeypatch.setattr(logs.time, "monotonic", lambda: clock[0])
    for _ in range(logs.LINES_A_MINUTE):
        limiter(None, "warning", {"event": "rejected"})
    for _ in range(5):
        with pytest.raises(structlog.DropEvent):
            limiter(None, "warning", {"event": "rejected"})
    assert limiter(None, "info", {"event": "alarm"}) == {"event": "alarm"}
    clock[0] = 60
    assert limiter(None, "warning", {"event": "rejected"}) == {"event": "rejected", "dropped": 5}
