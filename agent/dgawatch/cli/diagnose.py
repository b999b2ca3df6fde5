"""`dgawatch diagnose`: one typed sample, or a laboratory's file of many."""

from pathlib import Path
from typing import Annotated

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress
from dgawatch.errors import InputError
from dgawatch.readings import GASES, by_gas, iso
from dgawatch.settings.loading import load_settings

app = typer.Typer()
Gas = Annotated[
    float | None, typer.Option(metavar="PPM", rich_help_panel="One sample; leave out what was not measured")
]


@app.command()
def diagnose(
    file: Annotated[Path | None, typer.Argument(help="A table of samples, as CSV or a spreadsheet.")] = None,
    h2: Gas = None,
    ch4: Gas = None,
    c2h2: Gas = None,
    c2h4: Gas = None,
    c2h6: Gas = None,
    co: Gas = None,
    co2: Gas = None,
    o2: Gas = None,
    n2: Gas = None,
    transformer: Annotated[str | None, typer.Option(help="Use this unit's settings for every sample.")] = None,
    detail: Annotated[bool, typer.Option("--detail", help="Show every sample of a file in full.")] = False,
    config: Config = None,
    json: Json = False,
    date_order: DateOrder = None,
) -> None:
    """Give the state and likely cause of gas samples, with the standard methods beside them."""
    from dgawatch.diagnosis.api import diagnose_samples, settings_for, typed_sample
    from dgawatch.tables.reader import read_samples

    settings = settings_for(transformer, load_settings(config))
    typed = (h2, ch4, c2h2, c2h4, c2h6, co, co2, o2, n2)
    if (file is None) == all(value is None for value in typed):
        raise InputError(f"give either a file or one sample's gases ({', '.join(f'--{gas}' for gas in GASES)})")
    samples = read_samples(file, settings.timezone, date_order) if file else [typed_sample(typed, transformer)]
    if not samples:
        raise InputError(f"{file}: no samples")
    diagnosed = zip(progress(samples, "Diagnosing"), diagnose_samples(samples, settings, file))
    if json:
        for sample, diagnosis in diagnosed:
            time = None if sample.time is None else iso(sample.time)
            about = {"line": sample.line or None, "transformer": sample.name or None, "time": time}
            emit({"schema": 1, **about, "gases": by_gas(sample.ppm), **diagnosis.model_dump()})
        return

    from dgawatch.diagnosis.text import in_full, in_rows

    if detail or len(samples) == 1:
        print("\n\n".join(in_full(sample, diagnosis, settings.timezone) for sample, diagnosis in diagnosed))
    else:
        print(in_rows(diagnosed, settings.timezone))
