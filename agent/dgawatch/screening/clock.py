"""Places a reading in time when the monitor's clock, or the box's, may be wrong."""

from dataclasses import dataclass

from dgawatch.readings import DAY, HOUR, MINUTE, Reading, iso

EARLIEST, LATEST = 20 * 365 * DAY, 120 * 365 * DAY  # about 1990 and 2090
SKEW_S = 15 * MINUTE
LEAP_S = 2 * DAY  # one stamp from further ahead than this would make every honest one after it late


def possible(time: int) -> bool:
    return EARLIEST < time < LATEST


@dataclass(slots=True)
class Clock:
    latest: int | None = None  # the time given to the newest reading
    behind: tuple[int, int] | None = None  # stamp and arrival of the last reading, if it was late
    problem: str | None = None

    def place(self, reading: Reading) -> int:
        """The reading's time. One that is not after `latest` is late."""
        stamp, arrived, latest = reading.time, reading.arrived, self.latest
        if arrived is None:
            return stamp
        now = arrived if latest is None else max(arrived, latest + 1)
        if not reading.stamped:
            return now
        behind, self.behind = self.behind, None
        leap = possible(arrived) and stamp > now + LEAP_S
        if not possible(stamp) or leap:
            return self._overruled(stamp, arrived, now)
        if latest is None or stamp > latest:
            ahead = possible(arrived) and stamp > arrived + SKEW_S
            self.problem = f"Its stamps are {(stamp - arrived) / HOUR:.1f} h ahead of this box." if ahead else None
            return stamp
        # Old stamps that come at the pace of real time are a clock that was set back or has stopped, not a backlog.
        paced = behind is not None and 0 <= stamp - behind[0] <= 2 * (arrived - behind[1]) and arrived > behind[1] + 30
        corrected = abs(stamp - arrived) <= SKEW_S < latest - arrived
        self.behind = stamp, arrived
        return self._overruled(stamp, arrived, now) if paced or corrected else stamp

    def _overruled(self, stamp: int, arrived: int, now: int) -> int:
        if abs(stamp - arrived) > SKEW_S:
            said = iso(stamp)[:10] if 0 <= stamp < 1000 * 365 * DAY else "no real date"
            self.problem = f"Its clock is wrong ({said}), so arrival times are used."
        return now
