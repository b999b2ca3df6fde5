"""One episode of gassing, and the rules that grade it."""

from dataclasses import dataclass

from dgawatch.readings import C2H2, C2H6, CARE, DANGER, FAULT, FAULT_GASES, GAS_NAMES, H2, Cause, Ppm, known
from dgawatch.settings import Tuning

FAULT_C2H2_PPM, DANGER_C2H2_PPM_A_DAY = 5.0, 10.0
FAULT_SHARE_OF_TYPICAL, FAULT_DAYS = 0.5, 30


@dataclass(slots=True)
class Episode:
    opened: int
    onset: int  # about when the rise began
    base: Ppm
    now: Ppm  # the level that the rise is reckoned to
    error: Ppm  # of each fault gas's rise
    risen: int  # when gas was last seen rising, over any span
    jumped: int = 0  # and from one reading to the next
    arced: int = 0  # and acetylene so
    slow_days: int = 0  # days with readings since gas last rose over a few days
    quiet_days: int = 0  # and since it rose at all
    confirmed: bool = True
    frozen: bool = False  # the baseline has moved since, so its rise can no longer be followed
    severity: int = CARE
    rule: str = ""  # which rule gave the severity
    cause: Cause | None = None
    confidence: float = 0.0
    note: str = ""
    diagnosed: int = 0

    @property
    def rise(self) -> Ppm:
        return difference(self.now, self.base)

    @property
    def with_hydrogen(self) -> bool:
        """A jump that brings much hydrogen is no artefact of a monitor that reads high."""
        return self.jumped > 0 and self.rise[H2] > max(10, 0.2 * self.base[H2], 5 * self.error[H2])

    @property
    def arcing(self) -> bool:
        """Whether a discharge may be going on, whatever the classifier says."""
        return self.cause in ("D1", "D2") or self.rise[C2H2] > max(2, 0.05 * made(self.rise))

    def reach(self, ppm: Ppm) -> None:
        """Follow the gas up, but not down again: hydrogen escapes, and what was made is what names the fault."""
        ppm = known(ppm, self.now)
        change = difference(ppm, self.now)
        if sum(step / error for step, error in zip(change, self.error) if step == step and error == error) > -2:
            self.now = ppm

    def grade(self, ppm: Ppm, month_ago: Ppm, noise: Ppm, typical: Ppm, tuning: Tuning) -> None:
        if self.severity >= FAULT:
            return
        rise = difference(ppm, self.base)
        if rise[C2H2] > max(FAULT_C2H2_PPM, 5 * noise[C2H2]) and not leak(rise, tuning):
            self.severity, self.rule = FAULT, f"{FAULT_C2H2_PPM:g} ppm of new acetylene"
        elif self.confirmed:
            for gas in FAULT_GASES:
                limit = FAULT_SHARE_OF_TYPICAL * typical[gas]
                # Ethane swings with the season in units that hold much of it.
                least = max(5 * noise[gas], 0.3 * self.base[gas] if gas == C2H6 else 0)
                if gas != C2H2 and min(rise[gas], ppm[gas] - month_ago[gas]) > max(limit, least):
                    self.severity = FAULT
                    self.rule = f"{limit:.3g} ppm of {GAS_NAMES[gas]}, half its typical level, in {FAULT_DAYS} days"

    def grade_speed(self, acetylene_in_a_day: float, noise: Ppm, tuning: Tuning) -> None:
        least = max(DANGER_C2H2_PPM_A_DAY, 5 * noise[C2H2])
        if acetylene_in_a_day > least and self.severity == FAULT and self.confirmed and not leak(self.rise, tuning):
            self.severity, self.rule = DANGER, f"{DANGER_C2H2_PPM_A_DAY:g} ppm of acetylene in 24 h"


def difference(ppm: Ppm, base: Ppm) -> Ppm:
    return tuple([x - then for x, then in zip(ppm, base)])


def made(rise: Ppm) -> float:
    return sum(rise[gas] for gas in FAULT_GASES if rise[gas] > 0)


def leak(rise: Ppm, tuning: Tuning) -> bool:
    """IEC 60599: acetylene at over twice the hydrogen comes from the tap changer."""
    return tuning.tap_changer_leaks and rise[C2H2] > 2 * rise[H2]
