"""The diagnosis that the engine, the command line and notebooks share."""

from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from dgawatch.diagnosis import ieee
from dgawatch.diagnosis.arrays import Floats, Ints
from dgawatch.diagnosis.causes import Judgement, judge
from dgawatch.diagnosis.classifier import FAULT_TYPES, Classifier
from dgawatch.diagnosis.limits import Levels, Limits
from dgawatch.diagnosis.opinions import opinions
from dgawatch.diagnosis.ratios import ratio
from dgawatch.diagnosis.result import Aging, Diagnosis, Method, Opinion
from dgawatch.readings import C2H2, CARE, CO, CO2, DANGER, FAULT, GAS_NAMES, GASES, H2, NORMAL, STATES, Cause, Ppm
from dgawatch.settings.tuning import Tuning

GOOD, MEDIUM = 0.88, 0.7  # of the normal output; the first is the paper's
# Some gas must reach its figure here before a sample's mix means anything: under 10 ppm, errors often pass 50%.
LEAST_PPM = np.array([15, 10, 2, 10, 10])
LEAST_ERRORS = 2  # and in a rise, some gas must reach this many standard errors
FINEST_PPM = 0.01
FAULT_GASES_ONLY = np.array([1, 1, 1, 1, 1, 0, 0])
KEY_GASES_ONLY = np.array([1, 1, 1, 1, 0, 0, 0])


@dataclass(frozen=True)
class Verdict:
    cause: Cause | None
    confidence: float
    note: str


class Diagnoser:
    def __init__(self, classifier: Classifier, limits: Limits) -> None:
        self.classifier = classifier
        self._limits = limits
        self._levels: dict[object, Levels] = {}

    def levels(self, tuning: Tuning, year: int, o2_n2: float = nan) -> Levels:
        """A transformer's limits. The year and the oxygen ratio pick the rows of IEEE 2019."""
        rows = ieee.age_band(tuning.commissioned, year), ieee.breathing(o2_n2, tuning.sealed)
        own = tuning.own_levels and tuning.own_levels.model_dump_json()
        key = rows, tuning.oil, tuning.levels, tuning.tap_changer_leaks, own
        if key not in self._levels:
            self._levels[key] = self._limits.levels(tuning, *rows)
        return self._levels[key]

    def states(self, ppm: Floats, levels: Levels) -> Ints:
        """Of each reading [n, 7]. The classifier decides between normal and care, and the table only escalates."""
        relative = np.fmax(ppm / levels.rows[0], 0)
        return _graded(ppm, self.classifier.levels.probabilities(relative)[:, 0], levels)

    def cause_of_rise(self, rise: Ppm, noise: Ppm, tuning: Tuning) -> Verdict:
        """The type of fault that is making gas, from each gas's rise and that rise's standard error."""
        made, errors = np.array(rise[:5], float), np.fmax(noise[:5], FINEST_PPM)
        made[np.isinf(errors)] = nan
        errors = np.fmax(errors, -made)  # no fault removes gas, so a fall shows how far that gas wanders
        resolved = float(np.fmax(made / errors, 0).max()) / LEAST_ERRORS
        judged = judge(self.classifier.faults, made, errors, resolved, tuning)
        cause, confidence = judged.likeliest_of_likeliest_family() if judged.nameable else (None, 0.0)
        return Verdict(cause, round(confidence, 3), " ".join(judged.notes))

    def diagnose(self, ppm: Ppm, levels: Levels, tuning: Tuning, earlier: ieee.History = ()) -> Diagnosis:
        """One sample. Earlier laboratory samples add the changes and rates to its IEEE status."""
        sample = np.array(ppm, float)
        relative = np.fmax(sample / levels.rows[0], 0)
        escalated = (sample > levels.rows[1:]).sum(axis=0)  # of each gas: 1 past its fault level, 2 past danger
        # Ethane alone, which many working units hold, must not explain a state that a carbon oxide has set.
        rivals = KEY_GASES_ONLY if escalated[CO:].any() else FAULT_GASES_ONLY
        outputs = self.classifier.levels.probabilities(np.array([relative, relative * rivals]))
        (care, paper, co2), (fault_gases, _, _) = outputs.tolist()
        judged = self._fault_type(sample[:5], tuning)
        scores: dict[Cause, float] = {**dict(zip(FAULT_TYPES, judged.chances.tolist())), "paper": paper, "co2": co2}

        limited = (np.isfinite(sample) & np.isfinite(levels.rows)).any()
        grade = int(_graded(sample[None], outputs[:1, 0], levels)[0])
        state = STATES[grade] if limited else None
        cause: Cause | None = None
        if grade > NORMAL:
            # An abnormal fault gas comes before the carbon oxides, which are seldom urgent.
            if fault_gases >= min(0.5, max(paper, co2)) or escalated[:CO].any():
                cause = judged.likeliest()[0] if judged.nameable else None
            else:
                cause = "paper" if (escalated[CO], paper) >= (escalated[CO2], co2) else "co2"

        status = ieee.status(ppm, self._limits.ieee2019[levels.breathing], levels.age, earlier)
        methods = opinions(ppm, tuning.oil, status, state, cause)
        notes = _on_levels(ppm, levels, grade)
        if cause in ("paper", "co2"):
            notes.append("Carbon oxides alone do not prove a fault in the paper: they also follow load and season.")
        elif state == "normal":
            notes.append("The triangles, pentagons and ratios name a fault even in healthy oil.")
        else:
            notes += [*judged.notes, *_on_fault(ppm, tuning, paper)]
        return Diagnosis(
            state=state,
            cause=cause,
            confidence=round(scores[cause], 3) if cause else None,
            normal=round(1 - care, 3) if limited else None,
            scores={name: round(score, 4) for name, score in scores.items()},
            aging=_aging(1 - care, ppm, levels) if state == "normal" else None,
            methods=methods,
            notes=(*notes, *_on_disagreement(methods)),
        )

    def _fault_type(self, ppm: Floats, tuning: Tuning) -> Judgement:
        floor = np.array([tuning.detection_limits.get(gas, 0) for gas in GASES[:5]])
        resolved = float(np.fmax(ppm / np.maximum(LEAST_PPM, 2 * floor), 0).max())
        # Under its detection limit, a gas is anywhere between zero and that limit.
        hidden = ppm < floor
        return judge(self.classifier.faults, np.where(hidden, floor / 2, ppm), hidden * floor / 3, resolved, tuning)


def _graded(ppm: Floats, care: Floats, levels: Levels) -> Ints:
    fault, danger = (ppm > levels.rows[1:, None]).max(axis=2)
    return np.where(danger, DANGER, np.where(fault, FAULT, care > 0.5))


def _aging(normal: float, ppm: Ppm, levels: Levels) -> Aging:
    paper, co2 = (
        round(100 * ppm[gas] / levels.care[gas], 1) if isfinite(ppm[gas] + levels.care[gas]) else None
        for gas in (CO, CO2)
    )
    grade = "Good" if normal > GOOD else "Medium" if normal > MEDIUM else "Low"
    return Aging(grade=grade, paper_percent=paper, co2_percent=co2)


def _on_levels(ppm: Ppm, levels: Levels, grade: int) -> list[str]:
    notes = []
    if grade > NORMAL:
        row, sources = levels.rows[grade - CARE].tolist(), levels.sources[grade - CARE]
        past = [gas for gas, limit in enumerate(row) if ppm[gas] > limit]
        named = past or [gas for gas, limit in enumerate(row) if ppm[gas] > 0.6 * limit]
        gases = ", ".join(f"{GAS_NAMES[gas]} {ppm[gas]:g} ppm ({sources[gas]}: {row[gas]:g})" for gas in named)
        notes.append(f"{'Past' if past else 'Close to'} the {STATES[grade]} level: {gases}.")
    if not levels.published:
        notes.append("No gas limits are published for this fluid, so only the site's own levels apply.")
    if all(value == 0 for value in ppm if isfinite(value)) and isfinite(ppm[CO2]):
        notes.append("Every gas is zero. Oil in service always holds some CO2, so check the sample.")
    if unmeasured := [name for name, value in zip(GAS_NAMES, ppm) if not isfinite(value)]:
        notes.append(f"Not measured, and so not judged: {', '.join(unmeasured)}.")
    return notes


def _on_fault(ppm: Ppm, tuning: Tuning, paper: float) -> list[str]:
    notes = []
    if paper > 0.5:
        notes.append("Carbon monoxide is high too, so paper may be involved.")
    if ratio(ppm[C2H2], ppm[H2]) > 2 and not tuning.tap_changer_leaks:
        notes.append("Acetylene is over twice the hydrogen, as when a tap changer leaks into the tank.")
    return notes


def _on_disagreement(methods: dict[Method, Opinion]) -> list[str]:
    against = [f"{opinion.name} ({opinion.result})" for opinion in methods.values() if opinion.agrees is False]
    return [f"Disagreeing: {', '.join(against)}."] if against else []
