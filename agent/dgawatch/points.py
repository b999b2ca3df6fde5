"""Plain numbers for SCADA gateways that cannot parse JSON."""

from dgawatch.payloads import WAITING, Status
from dgawatch.readings import STATES

UNKNOWN = -1
"""The severity of a transformer that is not being seen. It is not 0, which is normal."""

_QUALITY = {"unknown": 0, "good": 1, "suspect": 2, "stale": 3}  # a register that was never written says unknown


def points(status: Status | None) -> dict[str, int]:
    """One transformer's points. None is a transformer that has never sent a reading."""
    if status is None:
        return {"severity": UNKNOWN, "quality": _QUALITY["unknown"], "unacknowledged": 0}
    states = [alarm.severity for alarm in status.alarms if alarm.active and alarm.alarm != "monitor"]
    worst = max((STATES.index(state) for state in (*states, status.state) if state != "unknown"), default=0)
    seen = status.state != "unknown" and status.monitor.quality in ("good", "suspect")
    return {
        # A standing gas alarm outlasts its monitor; only "normal" needs one that works.
        "severity": worst if worst or seen else UNKNOWN,
        "quality": _QUALITY[status.monitor.quality],
        "unacknowledged": sum(alarm.phase in WAITING for alarm in status.alarms),
    }


def heartbeat(beats: int) -> int:
    """A counter that fits a signed 16-bit register."""
    return beats % 2**15
