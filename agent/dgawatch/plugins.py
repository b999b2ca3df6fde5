"""What an input or notifier plugin must be, and how the site file's plugins are loaded.

A plugin is a class named by an entry point. Its `Options` model checks its table of the site file, and it is built
as `Plugin(options, settings)`, which must open no connection.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import entry_points
from typing import Any, Protocol, runtime_checkable

from paho.mqtt.client import topic_matches_sub
from pydantic import BaseModel, Field, ValidationError

from dgawatch.errors import InputError, explain
from dgawatch.payloads import ALARMS, ASK_ATTENTION, SEVERITIES, AlarmKind, Event, EventKind, Severity
from dgawatch.readings import EXTRAS, GASES, Name, Part, Reading, check_name
from dgawatch.settings import Settings
from dgawatch.settings.plugins import PluginTable
from dgawatch.settings.secret import Secret
from dgawatch.settings.section import Section

__all__ = [
    "Audience",
    "BadMessage",
    "Decoder",
    "Inputs",
    "Notifier",
    "Poller",
    "Secret",
    "Section",
    "Sender",
    "Undelivered",
    "load_inputs",
    "load_notifiers",
]

MAX_MESSAGE_BYTES = 1 << 20
MAX_TOPIC_LENGTH = 1024
MAX_REASON_LENGTH = 400
LAST_STAMP = 253_402_214_400  # 9999-12-31: later ones cannot be written as a date
_VALUES = struct.Struct(f"{len(GASES + EXTRAS)}d")


class BadMessage(Exception):
    """A message or poll that could not be read, or not all of it. `kept` is what could: it is to be stored."""

    def __init__(self, reason: str, transformer: str | None = None, kept: Sequence[Reading | Part] = ()) -> None:
        self.reason = reason[:MAX_REASON_LENGTH]
        self.transformer = transformer
        self.kept = list(kept)
        super().__init__(self.reason)


class Undelivered(Exception):
    """A notifier failed. The text holds none of its secrets."""


@runtime_checkable
class Decoder(Protocol):
    """An input that reads MQTT messages. It keeps no state and does not block."""

    @property
    def topics(self) -> Sequence[str]: ...

    def decode(self, topic: str, payload: bytes, arrived: int) -> Sequence[Reading | Part]: ...


@runtime_checkable
class Sampler(Decoder, Protocol):
    """A decoder that can also make up a topic and payload of the kind that it expects, for `dgawatch check`."""

    def sample(self, now: int) -> tuple[str, bytes]: ...


@runtime_checkable
class Poller(Protocol):
    """An input that asks a device. It runs on its own thread, may block, and raises BadMessage on failure."""

    @property
    def name(self) -> str: ...

    @property
    def every_s(self) -> float: ...

    def poll(self, now: int) -> list[Reading]: ...


@runtime_checkable
class Sender(Protocol):
    """A notifier. It runs on its own thread, and raises to be given the same event again later."""

    def send(self, event: Event) -> None: ...


class Audience(Section):
    """The keys that every notifier has: which events it is sent."""

    name: Name | None = Field(default=None, description="Its place in the outbox is kept under this. Default: type.")
    min_severity: Severity = "care"
    alarms: tuple[AlarmKind, ...] = Field(default=ALARMS, min_length=1)
    events: tuple[EventKind, ...] = Field(default=ASK_ATTENTION, min_length=1)
    from_reminder: int = Field(default=0, ge=0, description="A second contact: it is sent only reminders, from this.")

    def wants(self, event: Event) -> bool:
        if event.test:
            return True
        if event.alarm not in self.alarms or SEVERITIES.index(event.severity) < SEVERITIES.index(self.min_severity):
            return False
        if event.reminder or self.from_reminder:
            return event.reminder >= self.from_reminder
        return event.event in self.events


class Inputs:
    """The site's inputs. A message goes to the inputs with the narrowest filter that matches its topic."""

    def __init__(self, decoders: Sequence[Decoder], pollers: Sequence[Poller]) -> None:
        self.pollers = list(pollers)
        self.samplers = [decoder for decoder in decoders if isinstance(decoder, Sampler)]
        self._decoders: dict[str, list[Decoder]] = {}
        for decoder in decoders:
            for topic in decoder.topics:
                self._decoders.setdefault(topic, []).append(decoder)
        self._filters = sorted(self._decoders, key=lambda topic: ("#" in topic, topic.count("+") - topic.count("/")))
        # A broker may send a copy for each subscription that matches, so a filter inside another is left out.
        self.topics = [one for one in self._filters if not any(_covers(other, one) for other in self._filters)]
        self._route = lru_cache(maxsize=8192)(self._find)

    def _find(self, topic: str) -> list[Decoder]:
        return next((self._decoders[wanted] for wanted in self._filters if topic_matches_sub(wanted, topic)), [])

    def decode(self, topic: str, payload: bytes, arrived: int) -> list[Reading | Part]:
        """The readings in one message. Raises nothing but BadMessage."""
        if len(topic) > MAX_TOPIC_LENGTH:
            raise BadMessage(f"the topic has {len(topic)} characters; the limit is {MAX_TOPIC_LENGTH}")
        if len(payload) > MAX_MESSAGE_BYTES:
            raise BadMessage(f"the message has {len(payload)} bytes; the limit is {MAX_MESSAGE_BYTES}")
        decoders = self._route(topic)
        if not decoders:
            raise BadMessage("no input reads this topic")
        found: list[Reading | Part] = []
        problem = None
        for decoder in decoders:
            try:
                found += decoder.decode(topic, payload, arrived)
            except BadMessage as bad:
                found += bad.kept
                problem = problem or bad
            except Exception as error:  # a plugin's bug must not stop the messages behind this one
                problem = problem or BadMessage(f"{type(decoder).__name__} failed: {error!r}")
        _require_storable(found)
        if problem:
            raise BadMessage(problem.reason, problem.transformer, found)
        return found


def _covers(wide: str, narrow: str) -> bool:
    if narrow.endswith("#") and not (wide.endswith("#") and wide.count("/") <= narrow.count("/")):
        return False
    return wide != narrow and topic_matches_sub(wide, narrow)


_checked_name = lru_cache(maxsize=8192)(check_name)


def _require_storable(entries: Sequence[Reading | Part]) -> None:
    """What a plugin made of a stranger's bytes must not be able to break the journal."""
    try:
        for entry in entries:
            reading = entry.reading if isinstance(entry, Part) else entry
            _checked_name(reading.transformer)
            if type(reading.time) is not int or not 0 <= reading.time <= LAST_STAMP:
                raise ValueError("a time must be whole seconds, from 1970 to the year 9999")
            _VALUES.pack(*reading.ppm, *reading.extras)
    except (ValueError, TypeError, AttributeError, struct.error) as error:
        raise BadMessage(f"the input's reading cannot be stored: {error}") from None


class _GuardedPoller:
    """Raises nothing but BadMessage, without the plugin's secrets."""

    def __init__(self, poller: Poller, options: Section) -> None:
        self.name, self.every_s = poller.name, poller.every_s
        self._poller, self._options = poller, options

    def poll(self, now: int) -> list[Reading]:
        try:
            readings = self._poller.poll(now)
        except BadMessage as bad:
            reason, transformer, kept = bad.reason, bad.transformer, bad.kept
        except Exception as error:
            reason, transformer, kept = f"{type(error).__name__}: {error}", None, []
        else:
            _require_storable(readings)
            return readings
        _require_storable(kept)
        raise BadMessage(_without_secrets(reason, self._options), transformer, kept)


@dataclass(frozen=True, slots=True)
class Notifier:
    """A notifier plugin with its audience."""

    name: str
    options: Audience
    sender: Sender

    def wants(self, event: Event) -> bool:
        return self.options.wants(event)

    def send(self, event: Event) -> None:
        """Blocks until the event is delivered, or raises Undelivered."""
        try:
            self.sender.send(event)
            return
        except Exception as error:
            reason = str(error) if isinstance(error, Undelivered | InputError) else f"{type(error).__name__}: {error}"
        # Raised outside the handler, so that no traceback leads back to the text that was not cleaned.
        raise Undelivered(_without_secrets(reason, self.options)[:MAX_REASON_LENGTH])


def load_inputs(settings: Settings) -> Inputs:
    """With no `[[inputs]]` table, JSON on dga/+/reading."""
    decoders, pollers = [], []
    for index, table in enumerate(settings.inputs or (PluginTable(type="json"),)):
        options, plugin = _build("inputs", index, table, settings)
        if isinstance(plugin, Decoder):
            decoders.append(plugin)
        elif isinstance(plugin, Poller):
            pollers.append(_GuardedPoller(plugin, options))
        else:
            raise InputError(f"inputs.{index}: {table.type} needs topics and decode, or name, every_s and poll")
    return Inputs(decoders, pollers)


def load_notifiers(settings: Settings) -> list[Notifier]:
    notifiers = []
    for index, table in enumerate(settings.notifiers):
        options, plugin = _build("notifiers", index, table, settings)
        if not isinstance(options, Audience) or not isinstance(plugin, Sender):
            raise InputError(f"notifiers.{index}: {table.type} needs send, and Options that extend Audience")
        if options.from_reminder > settings.alarms.reminders:
            raise InputError(
                f"notifiers.{index}.from_reminder: it would never be sent anything, "
                f"since alarms.reminders is {settings.alarms.reminders}"
            )
        notifiers.append(Notifier(options.name or table.type, options, plugin))
    for name, count in Counter(notifier.name for notifier in notifiers).items():
        if count > 1:
            raise InputError(f"notifiers: {count} are called {name}; give each its own `name`")
    return notifiers


def _build(group: str, index: int, table: PluginTable, settings: Settings) -> tuple[Section, object]:
    where = f"{group}.{index}"
    installed = entry_points(group=f"dgawatch.{group}")
    if table.type not in installed.names:
        raise InputError(f"{where}.type: no plugin {table.type!r}; installed are {', '.join(sorted(installed.names))}")
    try:
        plugin = installed[table.type].load()
        options = table.options(plugin.Options)
        for secret in _secrets(options):
            secret.reveal()  # a missing one is found now, not at the first alarm
        return options, plugin(options, settings)
    except ValidationError as error:
        raise InputError(explain(error, where)) from None
    except (ImportError, InputError) as error:
        raise InputError(f"{where}: {error}") from None


def _secrets(value: Any) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, BaseModel | dict):
        yield from _secrets(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secrets(item)


def _without_secrets(text: str, options: Section) -> str:
    for secret in _secrets(options):
        try:
            hidden = secret.reveal()
        except InputError:
            continue
        for spelling in (hidden, repr(hidden)[1:-1]):
            text = text.replace(spelling, "***") if spelling else text
    return text
