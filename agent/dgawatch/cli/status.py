"""`dgawatch status`."""

import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dgawatch.cli.common import Config, Json, emit
from dgawatch.errors import InputError
from dgawatch.terminal import aligned, printable

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from dgawatch.payloads import Status

app = typer.Typer()
URGENCY = ("danger", "fault", "unknown", "care", "normal")
COLOURS = {"danger": "magenta", "fault": "red", "care": "yellow", "unknown": "cyan"}


@app.command()
def status(
    transformers: Annotated[list[str] | None, typer.Argument(help="Show only these, with their gases.")] = None,
    config: Config = None,
    rejects: Annotated[bool, typer.Option("--rejects", help="List the latest refused messages instead.")] = False,
    json: Json = False,
) -> None:
    """Show the agent's health, and each transformer's state and alarms, the most urgent first."""
    from dgawatch.readings import iso
    from dgawatch.settings.loading import load_settings
    from dgawatch.storage.locks import agent_is_running
    from dgawatch.storage.reading import ALL, StoreReader

    settings = load_settings(config)
    with StoreReader(settings.data_dir) as store:
        health, refused = store.health(), store.rejects(ALL if rejects else 1)
        found = [store.status(name) or _unknown(name) for name in transformers] if transformers else store.statuses()
    if rejects:
        for reject in reversed(refused):
            excerpt = reject.excerpt.decode(errors="backslashreplace")
            if json:
                fields = {"topic": reject.topic, "transformer": reject.transformer, "reason": reject.reason}
                emit({"schema": 1, "time": iso(reject.time), **fields, "excerpt": excerpt})
            else:
                _say(f"{iso(reject.time)}  {reject.topic}: {reject.reason}  {excerpt[:80]!r}")
        return
    found.sort(key=lambda one: (URGENCY.index(one.state), not one.alarms))
    running = agent_is_running(settings.data_dir)
    problems = _problems(health, running, settings.service.heartbeat_s)
    if json:
        for one in found:
            emit(one)
    # Beside JSON the agent's own state goes to stderr, so that every line of stdout is a status.
    _say(f"{settings.site}: the agent is {'running' if running else 'NOT RUNNING, so nothing is being watched'}.", json)
    for problem in problems:
        _say(f"  Problem: {problem}", json)
    if refused:
        _say(f"  Refused so far: {refused[0].seq:,}, the last at {iso(refused[0].time)}. See status --rejects.", json)
    if not json:
        _show(found, settings.timezone, detail=bool(transformers))


def _unknown(name: str) -> "Status":
    raise InputError(f"no transformer called {name!r} is watched")


def _problems(health: dict[str, Any], running: bool, heartbeat_s: float) -> list[str]:
    from datetime import datetime

    if not running or not health.get("online"):
        return []
    age_s = time.time() - datetime.fromisoformat(health["time"]).timestamp()
    if age_s > 2 * heartbeat_s + 10:
        return [f"it has recorded nothing for {age_s:.0f} s: it is stuck, or the disk is full", *health["problems"]]
    return list(health["problems"])


def _show(statuses: list["Status"], zone: "ZoneInfo", detail: bool) -> None:
    if not statuses:
        _say("No transformer has reported yet.")
        return
    rows = [("Transformer", "State", "Cause", "Monitor", f"Last reading ({zone.key})")]
    for one in statuses:
        seen = f"{one.time.astimezone(zone):%Y-%m-%d %H:%M}" if one.time else "never"
        seen += "" if one.commissioned else "  not commissioned"
        rows.append((one.transformer, one.state, one.cause or "-", one.monitor.quality, seen))
    lines = aligned(rows).split("\n")
    _say("")
    _say(lines[0])
    for one, line in zip(statuses, lines[1:]):
        _say(line, colour=COLOURS.get(one.state))
        for alarm in one.alarms:
            phase = alarm.phase.replace("_", " ") + (", unresolved" if alarm.unresolved else "")
            since = f"{alarm.since.astimezone(zone):%Y-%m-%d %H:%M}"
            _say(f"    {alarm.alarm} {alarm.severity} since {since}, {phase}: {alarm.message}")
            if detail:
                _say(f"      {alarm.advice}")
        for name, hold in one.holds.items():
            until = f"{hold.until.astimezone(zone):%Y-%m-%d %H:%M}"
            _say(f"    {name.replace('_', ' ')} until {until}, by {hold.by}: {hold.reason}")
        if detail:
            _show_gases(one)


def _show_gases(one: "Status") -> None:
    for problem in one.monitor.problems:
        _say(f"    monitor: {problem}")
    if one.gases:
        _say(f"    {'Gas':<5}{'ppm':>10}{'a day':>9}  Next limit")
    for gas, ppm in one.gases.items():
        rate, limit = one.rates.get(gas), one.limits.get(gas)
        when = "" if limit is None else "not within 30 days" if limit.days is None else f"in about {limit.days} days"
        ahead = f"{limit.state} at {limit.limit:g}, {when}" if limit else ""
        _say(f"    {gas.upper():<5}{ppm:>10.1f}{'-' if rate is None else f'{rate:+z.2f}':>9}  {ahead}".rstrip())


def _say(line: str, to_stderr: bool = False, colour: str | None = None) -> None:
    typer.secho(printable(line), err=to_stderr, fg=colour)
