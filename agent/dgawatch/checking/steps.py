"""The checks, in the order in which a technician needs them."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from uuid import uuid4

from dgawatch.checking.findings import Finding, attempt, excerpt
from dgawatch.checking.listener import Listener, Unreachable
from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.forecasting.loading import load_forecaster, load_kinds
from dgawatch.payloads import Event
from dgawatch.plugins import Inputs, Notifier, Poller, Undelivered
from dgawatch.readings import moment
from dgawatch.settings import Settings


def check_site(settings: Settings) -> Iterator[Finding]:
    load_diagnoser(settings)
    load_forecaster(settings.forecast.model)
    load_kinds(settings.forecast.members)
    listed = ", ".join(list(settings.transformers)[:10]) + ", ..." * (len(settings.transformers) > 10)
    yield Finding("site", True, f"{settings.site}, in {settings.timezone}; transformers listed: {listed or 'none'}")
    folder = settings.data_dir.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("data", True, f"{folder}{'' if nearest == folder else ' (made at the first run)'}")
    else:
        yield Finding("data", False, f"{nearest} is not a folder that this user can write to")


def check_message(check: str, topic: str, payload: bytes, inputs: Inputs, settings: Settings) -> Finding:
    source = f"{topic}  {excerpt(payload)}"
    finding = attempt(check, source, lambda: inputs.decode(topic, payload, int(time.time())), settings)
    return replace(finding, data={"topic": topic, **finding.data})


def check_samples(inputs: Inputs, settings: Settings) -> Iterator[Finding]:
    """Each input alone, since a made-up message for one may not suit another that shares its topic."""
    for sampler in inputs.samplers:
        yield check_message("sample", *sampler.sample(int(time.time())), Inputs([sampler], []), settings)


def check_polls(pollers: Sequence[Poller], settings: Settings) -> Iterator[Finding]:
    def poll(poller: Poller) -> Finding:
        return attempt("poll", poller.name, lambda: poller.poll(int(time.time())), settings)

    with ThreadPoolExecutor(16) as pool:
        yield from pool.map(poll, pollers)


def check_broker(settings: Settings, topics: Sequence[str]) -> Iterator[Finding]:
    try:
        with Listener(settings, topics) as listener:
            yield Finding("broker", True, listener.summary)
    except Unreachable as error:
        yield Finding("broker", False, str(error))


def listen(
    settings: Settings, inputs: Inputs, topics: Sequence[str], seconds: float, most: int | None
) -> Iterator[Finding]:
    """Each message and poll as it comes, until the time is up or `most` have come."""
    try:
        with Listener(settings, topics) as listener:
            yield Finding("broker", True, listener.summary)
            heard = 0
            for heard, finding in enumerate(_arrivals(listener, inputs, settings, seconds), 1):
                yield finding
                if heard == most:
                    return
            if not heard:
                yield Finding("listen", False, f"nothing came in {seconds:g} s; --topic '#' shows every topic")
    except Unreachable as error:
        yield Finding("broker", False, str(error))


def _arrivals(listener: Listener, inputs: Inputs, settings: Settings, seconds: float) -> Iterator[Finding]:
    end, due = time.monotonic() + seconds, [0.0] * len(inputs.pollers)
    while (now := time.monotonic()) < end:
        ready = [index for index, when in enumerate(due) if when <= now]
        for index in ready:
            due[index] = now + inputs.pollers[index].every_s
        if ready:
            yield from check_polls([inputs.pollers[index] for index in ready], settings)
        if message := listener.next(min(0.25, end - now)):
            check = "retained" if message.retain else "message"
            yield check_message(check, message.topic, bytes(message.payload), inputs, settings)


def check_notifiers(notifiers: Sequence[Notifier], settings: Settings, send: bool) -> Iterator[Finding]:
    for notifier in notifiers:
        audience = notifier.options
        what = (
            f"reminders from number {audience.from_reminder}" if audience.from_reminder else "/".join(audience.events)
        )
        summary = f"{notifier.name}: {what}, {audience.min_severity} and worse, for {', '.join(audience.alarms)}"
        try:
            if send:
                notifier.send(_trial(settings))
            yield Finding("notifier", True, summary, ["it took a test message" if send else "not tried; use --notify"])
        except Undelivered as error:
            yield Finding("notifier", False, f"{notifier.name}: {error}")


def _trial(settings: Settings) -> Event:
    key = uuid4().hex
    return Event(
        id=key,
        occurrence=key,
        time=moment(int(time.time())),
        site=settings.site,
        transformer="TEST",
        alarm="monitor",
        event="raised",
        severity="care",
        cause=None,
        active=False,
        acknowledged=False,
        message="A test from `dgawatch check --notify`.",
        advice="Nothing needs doing.",
        evidence={},
        test=True,
    )
