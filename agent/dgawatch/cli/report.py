"""`dgawatch report`."""

import re
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress, tell
from dgawatch.errors import InputError

if TYPE_CHECKING:
    from dgawatch.readings import Reading
    from dgawatch.settings import Settings

app = typer.Typer()


@app.command()
def report(
    files: Annotated[list[Path] | None, typer.Argument(help="Monitor exports. With none, the stored history.")] = None,
    config: Config = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The HTML file to write.")] = None,
    month: Annotated[
        bool, typer.Option("--month", help="Rank the units over the last whole month, or another: --month 2024-03.")
    ] = False,
    transformer: Annotated[list[str] | None, typer.Option(help="Only this transformer. May be repeated.")] = None,
    lab: Annotated[list[Path] | None, typer.Option(help="A laboratory file to go with the exports.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Stop the files after this day.")] = None,
    refit: Annotated[bool, typer.Option(help="Refit the forecasters as the agent would. Slower.")] = False,
    as_json: Json = False,
    date_order: DateOrder = None,
) -> None:
    """Write one self-contained, printable HTML report."""
    from dgawatch.report import document
    from dgawatch.report.month import latest_month, review
    from dgawatch.report.sources import replayed
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage.reading import StoreReader

    settings, files, lab = load_settings(config), list(files or ()), lab or []
    chosen = _take_month(files) if month else None
    if out and out.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot overwrite an export
        raise InputError(f"{out}: the report's name must end in .html")
    if out and not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if (until or refit) and not (files or lab):
        raise InputError("--until and --refit apply only to files, not to the stored history")

    with ExitStack() as stack:
        if files or lab:
            readings, settings = _read(files, lab, settings, until, date_order)
            store, refused = stack.enter_context(replayed(progress(readings, "Replaying"), settings, refit))
            for one in refused:
                print(f"{one.transformer}: a reading was left out: {one.reason}", file=sys.stderr)
        else:
            store = stack.enter_context(StoreReader(settings.data_dir))
        source = ", ".join(file.name for file in files + lab) or f"the history of {settings.site}"
        known = sorted({*store.watched(), *(store.transformers() if month else ())})
        if not known:
            raise InputError(f"{source}: no transformer to report on")
        if unknown := set(transformer or ()) - set(known):
            raise InputError(f"no transformer is named {min(unknown)}; there are {', '.join(known[:30])}")
        names, now = sorted(set(transformer or known)), int(time.time())
        if month:
            chosen = chosen or latest_month(store)
            units = review(store, names, chosen)
            html = document.month_report(units, chosen, settings, source, now)
        else:
            html = document.history_report(store, settings, names, source, now)

    out = out or Path(f"dgawatch-{chosen:%Y-%m}.html" if chosen else "dgawatch-report.html")
    try:
        out.write_text(html, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error
    if not as_json:
        print(out)
    elif chosen:
        for unit in units:
            emit({"schema": 1, "report": out, "month": f"{chosen:%Y-%m}", **asdict(unit)})
    else:
        emit({"schema": 1, "report": out, "transformers": names})


def _take_month(arguments: list[Path]) -> date | None:
    """An option cannot have an optional value, so the month arrives among the files."""
    for argument in arguments:
        if found := re.fullmatch(r"(\d{4})-(\d\d?)", str(argument)):
            arguments.remove(argument)
            try:
                return date(int(found[1]), int(found[2]), 1)
            except ValueError as error:
                raise InputError(f"--month {argument}: {error}") from error
    return None


def _read(
    files: list[Path],
    lab: list[Path],
    settings: "Settings",
    until: datetime | None,
    date_order: DateOrder,
) -> tuple[list["Reading"], "Settings"]:
    from dgawatch.replaying import sharing
    from dgawatch.tables.reader import read_readings

    tables = [read_readings(files, settings.timezone, date_order)] if files else []
    tables += [read_readings(lab, settings.timezone, date_order, "lab")] if lab else []
    tell(note for table in tables for note in table.notes)
    readings = sorted((reading for table in tables for reading in table.readings), key=lambda reading: reading.time)
    if until:
        end = until.replace(tzinfo=settings.timezone).timestamp() + timedelta(days=1).total_seconds()
        if not (readings := [reading for reading in readings if reading.time < end]):
            raise InputError(f"--until {until:%Y-%m-%d}: the readings begin after that day")
    return readings, sharing(settings, tables[0].monitors)
