"""`dgawatch check`."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dgawatch.cli.common import Config, Json, emit
from dgawatch.errors import InputError

if TYPE_CHECKING:
    from dgawatch.checking.findings import Finding

app = typer.Typer()


@app.command()
def check(
    config: Config = None,
    listen: Annotated[
        bool, typer.Option("--listen", help="Show what arrives and how it is read, until Ctrl-C.")
    ] = False,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop listening after this long.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop listening after this many messages.")] = None,
    message: Annotated[
        str | None, typer.Option(help="Only show how this would be read: its text, @FILE, or - for standard input.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="The topic of --message, or another filter to listen to.")] = None,
    notify: Annotated[bool, typer.Option("--notify", help="Send a marked test through every notifier.")] = False,
    as_json: Json = False,
) -> None:
    """Validate the site file, try the broker and the monitors, and show how messages are read."""
    from dgawatch.checking import steps
    from dgawatch.plugins import load_inputs, load_notifiers
    from dgawatch.settings.loading import load_settings

    listen = listen or seconds is not None or count is not None
    if message is not None and (listen or notify):
        raise InputError("--message goes with neither --listen nor --notify")
    if topic is not None and message is None and not listen:
        raise InputError("--topic goes with --message or --listen")
    settings = load_settings(config)
    inputs = load_inputs(settings)

    def findings() -> "Iterator[Finding]":
        if message is not None:
            if topic is None and not inputs.samplers:
                raise InputError("give the message's --topic")
            yield steps.check_message(
                "message", topic or inputs.samplers[0].sample(0)[0], _payload(message), inputs, settings
            )
            return
        notifiers = load_notifiers(settings)
        yield from steps.check_site(settings)
        if notify or not listen:
            yield from steps.check_notifiers(notifiers, settings, notify)
        if listen:
            topics = inputs.topics if topic is None else [topic]
            yield from steps.listen(settings, inputs, topics, math.inf if seconds is None else seconds, count)
        else:
            yield from steps.check_broker(settings, inputs.topics)
            yield from steps.check_samples(inputs, settings)
            yield from steps.check_polls(inputs.pollers, settings)

    failed = False
    try:
        for finding in findings():
            # While listening, a message that cannot be read is what was asked to be shown, not a failure to show it.
            failed |= not finding.ok and not (listen and finding.check in ("message", "retained"))
            emit(finding.as_json()) if as_json else print(finding.as_text())
            sys.stdout.flush()
    except KeyboardInterrupt:
        if not listen:
            raise
    if failed:
        raise typer.Exit(1 if message is None else 2)


def _payload(message: str) -> bytes:
    if message == "-":
        return sys.stdin.buffer.read()
    if not message.startswith("@"):
        return os.fsencode(message)
    try:
        return Path(message[1:]).read_bytes()
    except OSError as error:
        raise InputError(f"{message[1:]}: {error.strerror}") from error
