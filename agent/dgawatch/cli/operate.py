"""A verb for each of the operators' actions. They work whether or not the agent runs."""

import getpass
import os
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from uuid import uuid4

import typer

from dgawatch.cli.common import Config, Json, emit
from dgawatch.errors import InputError

if TYPE_CHECKING:
    from dgawatch.payloads import AlarmStatus

app = typer.Typer()
PANEL = "Operators' actions"

Kind = Literal["gassing", "condition", "forecast", "monitor"]
Transformer = Annotated[str, typer.Argument(help="The transformer's name.")]
Which = Annotated[str | None, typer.Argument(help="A kind of alarm, such as gassing, or an occurrence's id.")]
Hours = Annotated[float, typer.Option(help="It ends by itself after this long.")]
Reason = Annotated[str, typer.Option(help="Why, for the record.")]
By = Annotated[str | None, typer.Option(help="Who does this. Default: your login name.")]


@app.command(rich_help_panel=PANEL)
def ack(
    transformer: Transformer,
    alarm: Which = None,
    reason: Reason = "",
    by: By = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Acknowledge one alarm, or all of a transformer's that await it."""
    from dgawatch.payloads import WAITING

    listed = _alarms(config, transformer, alarm)
    waiting = [one.occurrence for one in listed if alarm or one.phase in WAITING]
    if not waiting:
        raise InputError(f"no alarm of {transformer} awaits acknowledgement")
    for occurrence in waiting:
        _order("acknowledge", transformer, reason, by, config, json, occurrence=occurrence)


@app.command(rich_help_panel=PANEL)
def shelve(
    transformer: Transformer,
    alarm: Kind,
    hours: Hours,
    reason: Reason,
    by: By = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Put an alarm aside for a time. A graver severity still annunciates."""
    _order("shelve", transformer, reason, by, config, json, alarm=alarm, hours=hours)


@app.command(rich_help_panel=PANEL)
def unshelve(
    transformer: Transformer, alarm: Kind, reason: Reason = "", by: By = None, config: Config = None, json: Json = False
) -> None:
    """End a shelving early."""
    _order("unshelve", transformer, reason, by, config, json, alarm=alarm)


@app.command(rich_help_panel=PANEL)
def close(
    transformer: Transformer,
    outcome: Annotated[Literal["real", "monitor", "nuisance"], typer.Option(help="What it turned out to be.")],
    alarm: Which = None,
    reason: Reason = "",
    by: By = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Close an alarm that has been investigated."""
    listed = _alarms(config, transformer, alarm)
    if len(listed) != 1:
        choices = ", ".join(f"{one.alarm} ({one.occurrence})" for one in listed)
        raise InputError(f"say which alarm to close: {choices}" if listed else f"{transformer} has no alarm to close")
    _order("close", transformer, reason, by, config, json, occurrence=listed[0].occurrence, outcome=outcome)


@app.command(rich_help_panel=PANEL)
def accept(
    transformer: Transformer,
    review: Annotated[datetime, typer.Option(help="When to look again, in the site's zone.")],
    reason: Reason,
    by: By = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Accept the present gas levels until a review date."""
    from dgawatch.settings.loading import load_settings

    _order(
        "accept", transformer, reason, by, config, json, review=review.replace(tzinfo=load_settings(config).timezone)
    )


@app.command(rich_help_panel=PANEL)
def rename(
    transformer: Transformer,
    to: Annotated[str, typer.Argument(help="The new name.")],
    reason: Reason = "",
    by: By = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Give a transformer another name, with its history and alarms."""
    _order("rename", transformer, reason, by, config, json, to=to)


@app.command("test-alarm", rich_help_panel=PANEL)
def prove(
    transformer: Transformer,
    severity: Literal["care", "fault", "danger"] = "fault",
    reason: Reason = "",
    by: By = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Send a marked test alarm to the events topic and every notifier."""
    _order("test_alarm", transformer, reason, by, config, json, severity=severity)


def _suspension(action: str, summary: str) -> None:
    @app.command(action.replace("_", "-"), help=summary, rich_help_panel=PANEL)
    def verb(
        transformer: Transformer, hours: Hours, reason: Reason, by: By = None, config: Config = None, json: Json = False
    ) -> None:
        _order(action, transformer, reason, by, config, json, hours=hours)


def _declaration(action: str, summary: str) -> None:
    @app.command(action.replace("_", "-"), help=summary, rich_help_panel=PANEL)
    def verb(
        transformer: Transformer, reason: Reason = "", by: By = None, config: Config = None, json: Json = False
    ) -> None:
        _order(action, transformer, reason, by, config, json)


_suspension("maintenance", "Silence the monitor alarm while the monitor is worked on.")
_suspension("out_of_service", "Silence every alarm while the transformer is out of service.")
_declaration("resume", "End maintenance or out of service early.")
_declaration("degassed", "Record that the oil was degassed, which starts a new baseline.")
_declaration("recalibrated", "Record that the monitor was recalibrated, which starts a new baseline.")
_declaration("replace_monitor", "Record that the monitor was replaced.")
_declaration("replace_transformer", "Archive the history, and watch the new unit under the same name.")
_declaration("retire", "Stop watching a transformer. Its history stays.")


def _alarms(config: Path | None, transformer: str, which: str | None) -> list["AlarmStatus"]:
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage.reading import StoreReader

    with StoreReader(load_settings(config).data_dir) as store:
        status = store.status(transformer)
    if status is None:
        raise InputError(f"no transformer called {transformer!r} is watched")
    found = [alarm for alarm in status.alarms if which in (None, alarm.alarm, alarm.occurrence)]
    if which and not found:
        listed = ", ".join(alarm.alarm for alarm in status.alarms) or "none"
        raise InputError(f"{transformer} has no alarm {which!r}; it has: {listed}")
    return found


def _order(
    action: str, transformer: str, reason: str, by: str | None, config: Path | None, json: bool, **more: object
) -> None:
    from dgawatch.commands import parse_command
    from dgawatch.readings import moment
    from dgawatch.service.offline import StandIn
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage.database import prepare
    from dgawatch.storage.journal import submit
    from dgawatch.storage.reading import StoreReader

    settings = load_settings(config)
    who = {"id": uuid4().hex, "time": moment(int(time.time())), "by": by or _login()}
    command = parse_command({"action": action, "transformer": transformer, "reason": reason, **who, **more})
    if transformer not in settings.transformers:
        StoreReader(settings.data_dir).close()  # a forgotten -c should not make a data folder
    prepare(settings.data_dir)
    with StandIn(settings) as stand_in:
        reply = submit(settings.data_dir, command, meanwhile=stand_in.work)
    if json:
        emit(reply)
    if not reply.ok:
        raise InputError(reply.message)
    if not json:
        print(reply.message)
    if stand_in.acted:
        print("No agent is running. This is recorded, and will be published when one starts.", file=sys.stderr)


def _login() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except KeyError:  # a container's user may have no name
        return f"user {os.getuid()}"
