"""`dgawatch replay`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from dgawatch.cli.common import Config, DateOrder, Json, emit, progress, tell
from dgawatch.errors import InputError

if TYPE_CHECKING:
    from dgawatch.payloads import Event

app = typer.Typer()


@app.command()
def replay(
    files: Annotated[list[Path], typer.Argument(help="Monitor exports, as CSV or xlsx.")],
    config: Config = None,
    as_json: Json = False,
    forecasts: Annotated[Path | None, typer.Option(help="Write every forecast here, one JSON object a line.")] = None,
    refit: Annotated[bool, typer.Option(help="Refit the forecasters on schedule. --no-refit is quicker.")] = True,
    compare: Annotated[Path | None, typer.Option(help="An older site file: show only what would change.")] = None,
    date_order: DateOrder = None,
) -> None:
    """Show the alarms that the agent would have raised over past readings."""
    from dgawatch.alarms import comparison
    from dgawatch.engine.outputs import Refused
    from dgawatch.payloads import ASK_ATTENTION, Event, Forecast
    from dgawatch.replaying import Replay, sharing
    from dgawatch.settings import Settings
    from dgawatch.settings.loading import load_settings
    from dgawatch.tables.reader import read_readings

    settings, older = load_settings(config), load_settings(compare) if compare else None
    table = read_readings(files, settings.timezone, date_order)
    tell(table.notes)

    def events(settings: Settings, sink: TextIO | None) -> Iterator[Event]:
        run = Replay(sharing(settings, table.monitors), refit, forecasts=sink is not None)
        for output in run.run(progress(table.readings, "Replaying")):
            if isinstance(output, Event):
                yield output
            elif isinstance(output, Forecast) and sink:
                print(output.model_dump_json(), file=sink)
            elif isinstance(output, Refused):
                if output.error:
                    raise output.error
                print(f"{output.transformer}: a reading was left out: {output.reason}", file=sys.stderr)

    with ExitStack() as stack:
        sink = stack.enter_context(_open_forecasts(forecasts)) if forecasts else None
        counts: Counter[str] = Counter()
        if older:
            for found in comparison.compare(events(older, None), events(settings, sink)):
                counts[found.change] += 1
                was = f" from {found.was:%Y-%m-%d %H:%M}" if found.was else ""
                if as_json:
                    emit({"schema": 1, "change": found.change, "was": found.was, "event": found.event})
                else:
                    print(f"{found.change}{was}: {event_line(found.event)}")
            summary = ", ".join(f"{counts[change]} {change}" for change in ("added", "lost", "moved"))
        else:
            for event in events(settings, sink):
                counts["monitor" if event.alarm == "monitor" else "gas"] += event.event in ASK_ATTENTION
                emit(event) if as_json else print(event_line(event))
            summary = f"{counts['gas']} gas alarms and {counts['monitor']} monitor alarms asked for attention"
    print(f"{len(table.readings):,} readings: {summary}.", file=sys.stderr)


def _open_forecasts(path: Path) -> TextIO:
    """Only earlier forecasts are replaced: `--forecasts *.csv` would otherwise destroy the first export."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(1) not in (b"", b"{"):
                    raise InputError(f"{path}: --forecasts would overwrite a file that does not hold forecasts")
        return path.open("w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def event_line(event: "Event") -> str:
    head = f"{event.time:%Y-%m-%d %H:%M}  {event.transformer}  {event.alarm} {event.event}"
    if event.event == "cleared":
        return head
    return f"{head}  {event.severity.upper()}{f' {event.cause}' if event.cause else ''}  {event.message}"
