"""Diagnosis against scikit-learn, and the figures on unseen cases that `dgawatch train` does not print.

Usage: python tests/benchmarks/diagnosis.py [DATA_FOLDER]
"""

import csv
import os
import sys
import time
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.svm import LinearSVC

from dgawatch.diagnosis import duval
from dgawatch.diagnosis.classifier import FAULT_TYPES, level_features
from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.diagnosis.loading import load_diagnoser, load_limits, shipped_classifier
from dgawatch.diagnosis.training.cases import read_cases
from dgawatch.diagnosis.training.comparison import compare
from dgawatch.diagnosis.training.faults import fit_faults, machines
from dgawatch.diagnosis.views import SVMS, features, separation, shares
from dgawatch.settings import Settings, Tuning

SAMPLE = (176.0, 40.0, 39.0, 20.0, 10.0, 300.0, 2000.0)
NOISE = np.array([0.28, 0.82, 0.11, 0.39, 2.6, 1.25, 6.1])  # of one reading of the public monitors
TUNING = Tuning()


def microseconds(call):
    return min(timeit.repeat(call, number=100, repeat=7, timer=time.process_time)) * 1e4


def through_scikit_learn(cases, levels):
    """The 18 kernel and 9 linear SVMs alone: no fusion, calibration or standard method."""
    svms = shipped_classifier().faults.svms
    known = features(cases.mixes, svms.normalisation, SVMS)
    fitted = [machines(cases, np.exp(-gamma * separation(view, view))) for view, gamma in zip(known, svms.gammas)]
    linear = []
    for weights, intercepts in zip(shipped_classifier().levels.weights, shipped_classifier().levels.intercepts):
        for view in range(SVMS):
            svm = LinearSVC().fit(np.eye(7), np.arange(7) % 2)
            svm.coef_, svm.intercept_ = weights[view, None], intercepts[view, None]
            linear.append((view, svm))

    def call():
        sample = np.array([SAMPLE])
        asked = features(shares(sample), svms.normalisation, SVMS)
        for seen, support, gamma, own in zip(asked, known, svms.gammas, fitted):
            kernel = np.exp(-gamma * separation(seen, support))
            for svm, rows in own:
                svm.decision_function(kernel[:, rows])
        seen = level_features(sample / levels.care)
        for view, svm in linear:
            svm.decision_function(seen[:, view])

    return call


def speed(cases):
    diagnoser = load_diagnoser(Settings())
    levels = diagnoser.levels(TUNING, 2020)
    ours = microseconds(lambda: diagnoser.diagnose(SAMPLE, levels, TUNING))
    peer = microseconds(through_scikit_learn(cases, levels))
    print(
        f"one diagnosis: {ours:.0f} us; its SVMs in scikit-learn: {peer:.0f} us; ratio {ours / peer:.2f} (target 0.2)"
    )
    six = np.array([SAMPLE] * 6)
    print(f"states of six readings: {microseconds(lambda: diagnoser.states(six, levels)):.0f} us")
    print(f"cause of a rise: {microseconds(lambda: diagnoser.cause_of_rise(SAMPLE, NOISE, TUNING)):.0f} us")
    start = time.process_time()
    fit_faults(cases, SVMS, 0)
    compare(cases, SVMS, 0)
    print(f"training with nested cross-validation: {time.process_time() - start:.0f} s of CPU")
    return ours <= peer / 5


def left_out(cases, source, own):
    """A whole compilation as the unseen cases. A coarse label counts any type that it covers as right."""
    known, unseen = cases[~np.isin(cases.groups, cases.groups[own])].faulty(), cases[own].faulty()
    chances = fit_faults(known, SVMS, 0).probabilities(unseen.mixes)
    right, confident = unseen.allowed[np.arange(len(unseen)), chances.argmax(axis=1)], chances.max(axis=1) >= 0.9
    zones = np.array([duval.triangle_1(ppm) for ppm in unseen.ppm.tolist()])
    triangle = ((zones[:, None] == np.array(FAULT_TYPES)) & unseen.allowed).any(axis=1).mean()
    print(
        f"{source} left out, {len(unseen)} cases: fusion {right.mean():.0%}, triangle 1 {triangle:.0%};"
        f" {right[confident].sum()} of {confident.sum()} confident answers right"
    )


def rises(cases):
    """Each unseen case's mix, scaled to a small rise, with simulated monitor noise."""
    folds, rng = cases.folds(0), np.random.default_rng(0)
    models = [replace(shipped_classifier(), faults=fit_faults(cases[folds != fold], SVMS, 0)) for fold in range(5)]
    diagnosers = [Diagnoser(model, load_limits()) for model in models]
    for total, absent in ((3, []), (10, []), (30, []), (300, []), (300, [0, 4])):
        results = []
        for row in np.flatnonzero(cases.exact):
            rise = np.r_[total * cases.mixes[row], 0, 0] + NOISE * rng.standard_normal(7)
            rise[absent] = np.nan
            verdict, truth = diagnosers[folds[row]].cause_of_rise(rise, NOISE, TUNING), FAULT_TYPES[cases.types[row]]
            results.append(((verdict.cause or "-")[0] == truth[0], verdict.cause == truth, verdict.confidence))
        family, exact, confidence = np.mean(results, axis=0)
        print(
            f"rise of {total} ppm, {5 - len(absent)} fault gases: family {family:.0%}, type {exact:.0%},"
            f" mean confidence {confidence:.0%}"
        )


if __name__ == "__main__":
    default = os.environ.get("DGAWATCH_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
    path = Path(sys.argv[1] if len(sys.argv) > 1 else default, "cases.csv")
    everything = read_cases([path])
    met = speed(everything.faulty())
    with path.open() as file:
        sources = np.array([row["source"] for row in csv.DictReader(file)])
    for name in np.unique(sources):
        left_out(everything, name, sources == name)
    rises(everything.faulty())
    sys.exit(0 if met else 1)
