"""`import`, `export`, `backup` and `restore`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress, tell
from dgawatch.errors import InputError

if TYPE_CHECKING:
    from dgawatch.settings import Settings

app = typer.Typer()


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(help="Monitor exports or laboratory reports, CSV or xlsx.")],
    config: Config = None,
    lab: Annotated[bool, typer.Option("--lab", help="The rows are laboratory samples.")] = False,
    refit: Annotated[bool, typer.Option(help="Refit the forecasters afterwards.")] = True,
    date_order: DateOrder = None,
    json: Json = False,
) -> None:
    """Add past readings to the history, announcing no past alarm. Safe to repeat, and while the agent runs."""
    from dgawatch.service.importing import import_readings
    from dgawatch.settings.loading import load_settings
    from dgawatch.tables.reader import read_readings

    settings = load_settings(config)
    table = read_readings(files, settings.timezone, date_order, "lab" if lab else "monitor")
    tell(table.notes)
    results = import_readings(settings, table.readings, lambda pieces: progress(pieces, "Importing", len(pieces)))
    for result in results:
        if json:
            emit({"schema": 1, "transformer": result.transformer, "read": result.read, "new": result.new})
        else:
            print(f"{result.transformer}: {result.read:,} readings, {result.new:,} new")
    if refit and settings.service.refit and any(result.new for result in results):
        _refit(settings)
    if refusals := [f"{result.transformer}: {result.refused}" for result in results if result.refused]:
        raise InputError(f"not everything was imported. {'; '.join(refusals[:10])}")


def _refit(settings: "Settings") -> None:
    from dgawatch.service.offline import StandIn
    from dgawatch.service.refitting import refit_stored

    for _ in progress([settings], "Refitting the forecasters"):
        report = refit_stored(settings)
    with StandIn(settings) as stand_in:
        stand_in.work()
    for group, reason in report.groups.items():
        print(f"Forecaster for {group}: {reason}", file=sys.stderr)


@app.command()
def export(
    transformers: Annotated[list[str] | None, typer.Argument(help="All of them if none is named.")] = None,
    config: Config = None,
    start: Annotated[datetime | None, typer.Option("--from", help="From this time, in the site's zone.")] = None,
    end: Annotated[datetime | None, typer.Option("--before", help="Up to this time, which is left out.")] = None,
    json: Json = False,
) -> None:
    """Print every stored reading as the plain table. JSON also has each reading's flag."""
    from dgawatch.readings import EXTRAS, GASES, iso
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage.reading import FIRST, LAST, StoreReader
    from dgawatch.tables.writer import write_table

    settings = load_settings(config)
    span = [
        int(given.replace(tzinfo=settings.timezone).timestamp()) if given else open_end
        for given, open_end in ((start, FIRST), (end, LAST))
    ]
    with StoreReader(settings.data_dir) as store:
        known = store.transformers()
        if unknown := [name for name in transformers or () if name not in known]:
            raise InputError(f"no reading is stored for {unknown[0]!r}")
        names = transformers or known
        stored = (
            kept for name in progress(names, "Exporting", len(names)) for kept in store.every_reading(name, *span)
        )
        if not json:
            write_table((kept.reading for kept in stored), sys.stdout)
            return
        for kept in stored:
            reading = kept.reading
            head = {"schema": 1, "transformer": reading.transformer, "time": iso(reading.time)}
            values = dict(zip((*GASES, *EXTRAS), reading.ppm + reading.extras))
            emit({**head, **values, "source": reading.source, "flag": kept.flag})


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(help="A file, or a folder for one named by the time.")] = Path(),
    config: Config = None,
    json: Json = False,
) -> None:
    """Write a checked copy of the database. Safe while the agent runs."""
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage.backups import back_up

    written = back_up(load_settings(config).data_dir, target)
    if json:
        emit({"schema": 1, "file": written, "bytes": written.stat().st_size})
    else:
        print(written)


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="From `dgawatch backup`.")], config: Config = None) -> None:
    """Put a backup in service, while the agent is stopped. The database that it replaces is kept."""
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage import backups

    aside = backups.restore(file, load_settings(config).data_dir)
    print(f"Restored {file}." + (f" The database that it replaces is in {aside}." if aside else ""))
