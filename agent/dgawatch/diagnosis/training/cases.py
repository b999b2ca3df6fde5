"""Labelled cases: read from files, checked, and split into folds that keep related rows together."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from pathlib import Path

import numpy as np

from dgawatch.diagnosis.api import impossible
from dgawatch.diagnosis.arrays import Bools, Floats, Ints
from dgawatch.diagnosis.classifier import FAULT_TYPES
from dgawatch.diagnosis.views import shares
from dgawatch.errors import InputError
from dgawatch.readings import GASES
from dgawatch.tables.dates import DateOrder
from dgawatch.tables.reader import Sample, read_samples

FOLDS = 5
LEAST_OF_A_TYPE = FOLDS
MOST_CASES = 5000  # the kernels grow with the square
LABELS: dict[str, tuple[str, ...]] = {
    **{fault: (fault,) for fault in FAULT_TYPES},
    "D": ("D1", "D2"),
    "T12": ("T1", "T2"),
    "T": ("T1", "T2", "T3"),
    "N": (),
}


@dataclass(frozen=True)
class Cases:
    ppm: Floats  # [case, 7]
    allowed: Bools  # [case, fault type]: one for an exact label, several for a coarse one, none for N
    groups: Ints

    def __len__(self) -> int:
        return len(self.ppm)

    def __getitem__(self, rows: Bools | Ints) -> "Cases":
        return Cases(self.ppm[rows], self.allowed[rows], self.groups[rows])

    @cached_property
    def mixes(self) -> Floats:
        return shares(self.ppm)

    @cached_property
    def exact(self) -> Bools:
        return np.asarray(self.allowed.sum(axis=1) == 1)

    @cached_property
    def types(self) -> Ints:
        """Each case's fault type; of a coarse label, the first."""
        return np.asarray(self.allowed.argmax(axis=1))

    def faulty(self) -> "Cases":
        return self[self.allowed.sum(axis=1) > 0]

    def group_types(self) -> Ints:
        """For each group in order, the type of its first exact label, or -1."""
        types = dict(zip(self.groups[self.exact][::-1], self.types[self.exact][::-1]))
        return np.array([types.get(group, -1) for group in np.unique(self.groups)])

    def folds(self, seed: int) -> Ints:
        """Each case's fold. Whole groups are dealt out type by type, so that even a rare type is spread."""
        types = self.group_types()
        order = np.lexsort((np.random.default_rng(seed).random(len(types)), types))
        return np.argsort(order)[np.unique(self.groups, return_inverse=True)[1]] % FOLDS


def read_cases(paths: Iterable[Path], date_order: DateOrder | None = None) -> Cases:
    """The cases of all the files, if there are enough of each type to learn from."""
    rows = [(path, sample) for path in paths for sample in read_samples(path, UTC, date_order)]
    if len(rows) > MOST_CASES:
        raise InputError(f"{len(rows)} cases are more than the {MOST_CASES} that training can hold")
    allowed = np.array([_allowed(path, sample) for path, sample in rows], dtype=bool).reshape(-1, len(FAULT_TYPES))
    cases = Cases(np.array([sample.ppm for _, sample in rows]), allowed, _groups(rows))
    counts = np.bincount(cases.group_types() + 1, minlength=len(FAULT_TYPES) + 1)[1:]
    if few := [f"{fault} has {count}" for fault, count in zip(FAULT_TYPES, counts) if count < LEAST_OF_A_TYPE]:
        raise InputError(
            f"too few cases: each fault type needs {LEAST_OF_A_TYPE} unrelated ones, and {', '.join(few)}."
            " Rows of one group or transformer count once. Name more files of cases to train on them together"
        )
    if len(np.unique(cases.faulty().mixes.round(3), axis=0)) < len(FAULT_TYPES):
        raise InputError("the cases hold their gases in the same proportions, so nothing tells the fault types apart")
    return cases


def _allowed(path: Path, sample: Sample) -> list[bool]:
    if "label" not in sample.other:
        raise InputError(f"{path}: no `label` column; it should hold one of {', '.join(LABELS)}")
    place, label = f"{path}, line {sample.line}", sample.other["label"]
    if label.upper() not in LABELS:
        raise InputError(f"{place}: unknown label {label!r}; use one of {', '.join(LABELS)}")
    if problem := impossible(sample):
        raise InputError(f"{place}: {problem}")
    faults = LABELS[label.upper()]
    if faults:
        if lacking := [gas for gas, value in zip(GASES[:5], sample.ppm) if not value >= 0]:
            raise InputError(f"{place}: a fault case needs a value for {', '.join(lacking)}; write 0 if none was found")
        if not any(sample.ppm[:5]):
            raise InputError(f"{place}: labelled {label}, but it holds no fault gas")
    return [fault in faults for fault in FAULT_TYPES]


def _groups(rows: list[tuple[Path, Sample]]) -> Ints:
    """Rows are related by their `group`, by their transformer, or by the same gases in whole ppm, even across files."""
    groups = np.arange(len(rows))
    first: dict[object, int] = {}
    for row, (path, sample) in enumerate(rows):
        group, gases = sample.other.get("group"), np.round(sample.ppm[:5]).tobytes()
        for key in filter(None, (group and (path, group), sample.name, gases)):
            groups[groups == groups[row]] = groups[first.setdefault(key, row)]
    return groups
