"""Diagnoses as plain text for a terminal."""

from collections.abc import Iterable
from datetime import tzinfo
from math import isnan

from dgawatch.diagnosis.result import CAUSE_NAMES, Diagnosis, Method
from dgawatch.readings import CO, CO2, by_gas, moment
from dgawatch.tables.reader import Sample
from dgawatch.terminal import aligned

COLUMNS: dict[str, tuple[Method, ...]] = {
    "Triangle": ("triangle1", "triangle3"),
    "Pentagon": ("pentagon1",),
    "IEC": ("iec60599",),
    "Rogers": ("rogers",),
    "IEEE": ("ieee2019",),
}
AGREEMENT = {True: "agrees", False: "DISAGREES", None: ""}


def in_full(sample: Sample, diagnosis: Diagnosis, zone: tzinfo) -> str:
    rows = [("Sample", "  ".join(filter(None, (f"line {sample.line}", *_about(sample, zone)))))] if sample.line else []
    rows.append(("Gases", ", ".join(f"{gas.upper()} {ppm:g}" for gas, ppm in by_gas(sample.ppm).items()) + " ppm"))
    rows.append(("State", diagnosis.state or "not judged"))
    if cause := diagnosis.cause:
        rows.append(("Cause", f"{cause}, {CAUSE_NAMES[cause]} ({_confidence(diagnosis)} confidence)"))
    if aging := diagnosis.aging:
        parts = {"paper (CO)": aging.paper_percent, "CO2": aging.co2_percent}
        known = [f"{name} at {percent:.0f}% of care" for name, percent in parts.items() if percent is not None]
        rows += [("Gas level", ", ".join([aging.grade, *known])), ("", aging.meaning)]
    if diagnosis.state != "normal":
        unjudged = [name for name, gas in (("paper", CO), ("co2", CO2)) if isnan(sample.ppm[gas])]
        scores = (f"{name} {'-' if name in unjudged else f'{score:.2f}'}" for name, score in diagnosis.scores.items())
        rows.append(("Scores", "  ".join(scores)))
    methods = [(one.name, one.result or "-", AGREEMENT[one.agrees], one.detail) for one in diagnosis.methods.values()]
    return "\n\n".join(filter(None, (aligned(rows), aligned(methods), "\n".join(diagnosis.notes))))


def in_rows(diagnosed: Iterable[tuple[Sample, Diagnosis]], zone: tzinfo) -> str:
    rows = [("Line", "Name", "Date", "State", "Cause", "Confidence", "Gas level", *COLUMNS)]
    for sample, diagnosis in diagnosed:
        verdict = (diagnosis.state or "not judged", diagnosis.cause or "-", _confidence(diagnosis))
        grade = diagnosis.aging.grade if diagnosis.aging else ""
        second = (_second_opinion(diagnosis, methods) for methods in COLUMNS.values())
        rows.append((str(sample.line), *_about(sample, zone), *verdict, grade, *second))
    used = [column for column in zip(*rows) if any(column[1:])]
    return (
        aligned(list(zip(*used))) + "\n\n* disagrees with the diagnosis. --detail shows every method and the reasons."
    )


def _about(sample: Sample, zone: tzinfo) -> tuple[str, str]:
    name = "".join(mark if mark.isprintable() else " " for mark in sample.name)  # a file must not steer the terminal
    return name, "" if sample.time is None else f"{moment(sample.time).astimezone(zone):%Y-%m-%d}"


def _confidence(diagnosis: Diagnosis) -> str:
    return "" if diagnosis.confidence is None else f"{min(diagnosis.confidence, 0.99):.0%}"


def _second_opinion(diagnosis: Diagnosis, methods: tuple[Method, ...]) -> str:
    """A zone is left out for a normal unit: the methods name a fault even in clean oil."""
    for method in methods:
        opinion = diagnosis.methods.get(method)
        if opinion and opinion.result and (diagnosis.state != "normal" or method == "ieee2019"):
            return opinion.result + ("*" if opinion.agrees is False else "")
    return "-"
