"""`dgawatch backtest`: the forecasting methods compared on a user's own readings."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress, tell
from dgawatch.readings import DAY, moment

if TYPE_CHECKING:
    from dgawatch.forecasting.backtest import Backtest, Estimate, Measure

app = typer.Typer()


@app.command()
def backtest(
    files: Annotated[list[Path], typer.Argument(help="Monitor exports or plain tables.")],
    config: Config = None,
    as_json: Json = False,
    date_order: DateOrder = None,
    days: Annotated[Literal["1", "7", "30"], typer.Option(help="The horizon shown; --json gives all three.")] = "1",
    windows: Annotated[int, typer.Option(min=60, max=40_000, help="The most windows to train on.")] = 1200,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Compare E-Bagging, bagging and one model with the last value, on your own readings."""
    from dgawatch.forecasting import backtest as method
    from dgawatch.replaying import daily_series, sharing
    from dgawatch.settings.loading import load_settings
    from dgawatch.tables.reader import read_readings

    settings = load_settings(config)
    table = read_readings(files, settings.timezone, date_order)
    tell(table.notes)
    series = daily_series(progress(table.readings, "Screening"), sharing(settings, table.monitors))
    result = method.backtest(series, settings, windows, seed, lambda fits: progress(fits, "Fitting"))
    print(
        f"Trained on {result.training_windows} windows up to {moment(result.last_training_day * DAY):%Y-%m-%d}; "
        f"tested on {result.test_windows} after it."
        + ("" if result.weighted else " The site file gives no differing voltages or ages, so ω is 1 throughout."),
        file=sys.stderr if as_json else sys.stdout,
    )
    if as_json:
        for row in result.rows:
            emit({"schema": 1, **asdict(row)})
    else:
        _show(result, int(days))


def _show(result: "Backtest", days: int) -> None:
    rows = [row for row in result.rows if row.days == days]
    ahead = f"{days} day{'s' * (days > 1)} ahead"
    names = [[row.model, "" if row.method == row.model else row.method] for row in rows]
    measures = [
        ("error over the last value's", [row.error for row in rows], ".3f"),
        ("relative error of the gas shares", [row.share_error for row in rows], ".2%"),
    ]
    if all(isnan(row.error.all.value) and isnan(row.share_error.all.value) for row in rows):
        others = [str(row.days) for row in result.rows if row.method == row.model and not isnan(row.error.all.value)]
        hint = f" Try --days {' or '.join(others)}." if others else ""
        print(f"Nothing to compare {ahead}: the test has no readings that far apart, or they never change.{hint}")
        return
    print("Each ensemble learns from these files alone. The agent adds its starting model, and a curve for gassing.\n")
    for title, figures, form in measures:
        _table(
            f"Accuracy {ahead}: {title}",
            ["Error (90% interval)", "Over bagging's"],
            (
                [*name, _interval(one.all, form), _interval(one.over_bagging, ".3f")]
                for name, one in zip(names, figures)
            ),
        )
        _table(
            f"Stability {ahead}: {title}",
            [*(f"Set {number}" for number in range(1, 6)), "σ"],
            (name + _stability(one, form) for name, one in zip(names, figures)),
        )


def _stability(measure: "Measure", form: str) -> list[str]:
    return [*(_number(figure, form) for figure in measure.sets), _number(measure.deviation, ".4f")]


def _interval(estimate: "Estimate", form: str) -> str:
    interval = "" if isnan(estimate.low) else f" ({estimate.low:{form}} to {estimate.high:{form}})"
    return _number(estimate.value, form) + interval


def _number(value: float, form: str) -> str:
    return "-" if isnan(value) else format(value, form)


def _table(title: str, headings: list[str], rows: Iterable[list[str]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table

    table = Table(
        "Model", "Method", *headings, title=title, title_justify="left", box=SIMPLE_HEAD, padding=(0, 1, 0, 0)
    )
    for row in rows:
        table.add_row(*row)
    Console(markup=False).print(table)
