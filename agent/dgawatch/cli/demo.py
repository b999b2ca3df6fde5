"""`dgawatch demo`."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from dgawatch.cli.common import Config, DateOrder, Json
from dgawatch.errors import InputError

app = typer.Typer()

LINGER_DAYS = 30


@app.command()
def demo(
    files: Annotated[list[Path] | None, typer.Argument(help="Exports to play in place of the simulation.")] = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long playing takes. 0 is as fast as it goes.")] = 25,
    leave: Annotated[bool, typer.Option("--exit", help="Stop after playing, and with it the console.")] = False,
    config: Config = None,
    date_order: DateOrder = None,
    as_json: Json = False,
) -> None:
    """Run a broker, the agent and its console on loopback, fed by a simulated substation or by exports."""
    from dgawatch.replaying import sharing
    from dgawatch.service import logs
    from dgawatch.settings import Tuning
    from dgawatch.settings.loading import load_settings
    from dgawatch.simulation.demo import Narrator, linger, play
    from dgawatch.simulation.stage import Stalled, staged
    from dgawatch.simulation.substation import DAYS, UNITS, substation
    from dgawatch.tables.reader import read_readings

    settings, narrator, now = load_settings(config), Narrator(as_json), int(time.time())
    if files:
        table = read_readings(files, settings.timezone, date_order)
        past, coming = [reading for reading in table.readings if reading.source == "monitor"], []
        if not past:
            raise InputError("these are laboratory samples, which no monitor sends; use `dgawatch diagnose`")
        shared = sharing(settings, table.monitors).transformers
        site, units = "demo", {name: shared.get(name, Tuning()) for name in sorted({r.transformer for r in past})}
        opening = [f"Playing {len(past):,} monitor readings of {', '.join(units)} through the broker.", *table.notes]
    else:
        readings = substation(now, LINGER_DAYS)
        past, coming = [r for r in readings if r.time <= now], [r for r in readings if r.time > now]
        site, units = "simulated", {unit.name: Tuning(voltage_kv=220, commissioned=2004) for unit in UNITS}
        opening = [f"A simulated substation: {DAYS} days of a healthy unit, a hot spot, a discharge and a bad monitor."]

    logs.configure("error")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            suppress(KeyboardInterrupt),
            staged(settings.model_copy(update={"site": site, "transformers": units})) as stage,
        ):
            mqtt = stage.agent.settings.mqtt
            addresses = [f"Console: {stage.agent.url}", f"Broker:  {mqtt.host}:{mqtt.port}, topics dgawatch/{site}/#"]
            narrator.say("\n".join([*opening, *addresses, ""]))
            play(stage, past, seconds, narrator)
            if not leave:
                narrator.say(f"The console stays up at {stage.agent.url}. Ctrl-C ends the demo; nothing is kept.")
                linger(stage, coming, narrator)
    except Stalled as error:
        raise SystemExit(f"dgawatch: {error}") from error
