"""The training comparison as plain text."""

from math import isnan

from dgawatch.diagnosis.classifier import FAULT_TYPES
from dgawatch.diagnosis.training.comparison import CONFIDENT, FUSION, Comparison, Screening
from dgawatch.terminal import aligned


def comparison_text(comparison: Comparison, screened: Screening) -> str:
    table = [("Classifier", "Accuracy", "Family", "AUROC")]
    for row in comparison.figures:
        area = "-" if isnan(row.auroc) else f"{row.auroc:.3f}"
        table.append((row.classifier, f"{row.accuracy:.1%}", f"{row.family_accuracy:.1%}", area))
    confusion = next(row.confusion for row in comparison.figures if row.classifier == FUSION)
    matrix = [("", *FAULT_TYPES), *((fault, *map(str, row)) for fault, row in zip(FAULT_TYPES, confusion))]
    confident = _share(comparison.confident_right, comparison.confident)
    return "\n".join(
        [
            f"Nested cross-validation on the {comparison.cases} cases that are labelled with one fault type.\n",
            aligned(table),
            "\nConfusion matrix of the fusion: a row for each label, a column for each answer.\n",
            aligned(matrix),
            f"\nAnswers given with {CONFIDENT:.0%} confidence: {confident} are right.",
            f"Fault cases not called normal: {_share(screened.faults_noticed, screened.faults)}.",
            f"N cases called normal: {_share(screened.normals_passed, screened.normals)}.",
        ]
    )


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole}" + (f" ({part / whole:.1%})" if whole else "")
