"""Which fault type makes this gas, and how far the classifier's answer can be trusted."""

from dataclasses import dataclass

import numpy as np

from dgawatch.diagnosis.arrays import Bools, Floats
from dgawatch.diagnosis.classifier import FAMILY_OF, FAULT_TYPES, FaultModel
from dgawatch.diagnosis.views import shares
from dgawatch.readings import C2H2, C2H4, CH4, FAULT_GASES, GAS_NAMES, Cause
from dgawatch.settings.tuning import Tuning

NEEDED = [CH4, C2H2, C2H4]
DOUBT = 0.5  # the weight left to the classifier where its training says nothing
EVEN = np.full(len(FAULT_TYPES), 1 / len(FAULT_TYPES))
TOO_LITTLE = "Too little gas to name a cause."


@dataclass(frozen=True)
class Judgement:
    chances: Floats  # of each fault type
    nameable: bool
    notes: tuple[str, ...]

    def likeliest(self) -> tuple[Cause, float]:
        best = int(self.chances.argmax())
        return FAULT_TYPES[best], float(self.chances[best])

    def likeliest_of_likeliest_family(self) -> tuple[Cause, float]:
        """On a small rise, D1 and D2 can split a majority and lose to PD. The family decides what people do."""
        family = np.bincount(FAMILY_OF, self.chances).argmax()
        best = int((self.chances * (family == FAMILY_OF)).argmax())
        return FAULT_TYPES[best], float(self.chances[best])


def judge(model: FaultModel, ppm: Floats, noise: Floats, resolved: float, tuning: Tuning) -> Judgement:
    """For five gases and their standard errors. `resolved` is the clearest gas over the least that can be judged."""
    missing = np.isnan(ppm)
    if not (ppm > 0).any():
        return Judgement(EVEN, False, (_without(missing) if missing.all() else TOO_LITTLE,))
    if missing.any() or noise.any():
        mixes, weights = model.known.plausible(ppm, noise)
    else:
        mixes, weights = shares(ppm[None]), np.ones(1)
    chances = weights @ model.probabilities(mixes)

    doubts = {}
    if resolved < 2:
        doubts[TOO_LITTLE if resolved < 1 else "There is barely enough gas to name a cause."] = resolved / 2
    if missing.any():
        doubts[_without(missing)] = DOUBT if missing[NEEDED].any() else 1
    if (strangeness := float(weights @ model.known.strangeness(mixes))) > 1:
        doubts["This mix of gases is unlike the cases that the classifier learned from."] = 0.8 / strangeness
    if np.nansum(ppm) > 1.5 * model.known.most_ppm:
        doubts["This is more gas than in any case that the classifier learned from: check the units."] = DOUBT
    if tuning.oil != "mineral":
        doubts["The classifier learned from mineral oil, and this fluid gasses differently."] = DOUBT
    if tuning.tap_changer_leaks and FAULT_TYPES[chances.argmax()].startswith("D"):
        doubts["The acetylene may be the tap changer's: compare samples from both compartments."] = DOUBT
    trust = min(doubts.values(), default=1)
    return Judgement(trust * chances + (1 - trust) * EVEN, resolved >= 1 and not missing[NEEDED].any(), tuple(doubts))


def _without(missing: Bools) -> str:
    *others, last = [GAS_NAMES[gas] for gas in FAULT_GASES if missing[gas]]
    names = f"{', '.join(others)} or {last}" if others else last
    if missing[NEEDED].any():
        return f"With no {names} measured, the type of fault cannot be named."
    return f"With no {names} measured, partial discharge and mild overheating are hard to tell from other faults."
