"""`dgawatch rebuild`: both shipped models, from the public data."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress, tell
from dgawatch.errors import InputError

app = typer.Typer()


@app.command()
def rebuild(
    data_dir: Annotated[Path, typer.Argument(help="A folder that holds monitors/*.csv and cases.csv.")],
    out: Annotated[Path, typer.Option(help="The folder for forecaster.npz and classifier.npz.")] = Path("config"),
    only: Annotated[Literal["forecaster", "classifier"] | None, typer.Option(help="Build just this one.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    config: Config = None,
    date_order: DateOrder = None,
    as_json: Json = False,
) -> None:
    """Train the starting forecaster and the classifier. The same data and seed give the same models."""
    from dgawatch.diagnosis.training import build as build_classifier
    from dgawatch.forecasting.loading import save_forecaster
    from dgawatch.forecasting.starting import build as build_forecaster
    from dgawatch.replaying import daily_series, sharing
    from dgawatch.settings.loading import load_settings
    from dgawatch.tables.reader import read_readings

    settings, monitors, cases = load_settings(config), data_dir / "monitors", data_dir / "cases.csv"
    exports = sorted(monitors.glob("*.csv"))
    if not exports:
        raise InputError(f"{monitors}: no .csv exports here")
    if only != "forecaster" and not cases.is_file():
        raise InputError(f"{cases}: no such file; --only forecaster does without it")
    try:
        out.mkdir(parents=True, exist_ok=True)
        for model in progress([only] if only else ["forecaster", "classifier"], "Training"):
            path = out / f"{model}.npz"
            if model == "forecaster":
                table = read_readings(exports, settings.timezone, date_order)
                tell(table.notes)
                series = daily_series(table.readings, sharing(settings, table.monitors))
                save_forecaster(build_forecaster([series[name] for name in sorted(series)], seed), path)
            else:
                build_classifier(cases, monitors, path, seed)
            if as_json:
                emit({"schema": 1, "model": model, "path": path, "seed": seed})
            else:
                print(f"Wrote {path}")
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
