"""`dgawatch train`: a site's own classifier, from labelled cases."""

import sys
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress
from dgawatch.diagnosis.views import SVMS, VIEWS
from dgawatch.errors import InputError
from dgawatch.settings.loading import load_settings

app = typer.Typer()


@app.command()
def train(
    files: Annotated[list[Path], typer.Argument(help="Tables of cases with a `label` column, learned together.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Default: a new classifier.npz here.")] = None,
    svms: Annotated[int, typer.Option(min=1, max=len(VIEWS), help="How many SVMs to fuse.")] = SVMS,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    config: Config = None,
    json: Json = False,
    date_order: DateOrder = None,
) -> None:
    """Train the fault types on labelled cases, and compare the fusion with its SVMs by nested cross-validation."""
    from dgawatch.diagnosis.diagnoser import Diagnoser
    from dgawatch.diagnosis.loading import load_limits, save_classifier, shipped_classifier
    from dgawatch.diagnosis.training.cases import read_cases
    from dgawatch.diagnosis.training.comparison import compare, screening
    from dgawatch.diagnosis.training.faults import fit_faults
    from dgawatch.diagnosis.training.text import comparison_text

    settings = load_settings(config)
    out = out or _unused_name()
    if out.suffix != ".npz" or out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a .npz file in a folder that exists")
    cases = read_cases(files, date_order)
    faulty = cases.faulty()
    classifier = replace(shipped_classifier(), faults=fit_faults(faulty, svms, seed))
    save_classifier(classifier, out)
    comparison = compare(faulty, svms, seed, lambda folds: progress(folds, "Cross-validating"))
    screened = screening(cases, Diagnoser(classifier, load_limits()), settings.defaults)
    if json:
        emit({"schema": 1, "model": str(out), **asdict(comparison), **asdict(screened)})
    else:
        print(comparison_text(comparison, screened))
    print(f"Wrote {out}. To use it, set `classifier` in the site file to that path.", file=sys.stderr)


def _unused_name() -> Path:
    """classifier.npz may be the model in service."""
    names = (Path(f"classifier-{number}.npz" if number > 1 else "classifier.npz") for number in count(1))
    return next(name for name in names if not name.exists())
