"""One gas a topic. Each message is a part of a reading, and the engine puts the parts together."""

from functools import lru_cache
from math import isnan

from pydantic import Field

from dgawatch.errors import InputError
from dgawatch.gases import gas_key
from dgawatch.plugins import BadMessage
from dgawatch.readings import GASES, MINUTE, Gas, Part
from dgawatch.settings import Settings
from dgawatch_plugins.inputs.documents import Record, flatten, parse
from dgawatch_plugins.inputs.layout import describe
from dgawatch_plugins.inputs.messages import MessageOptions, RecordReader, as_reading
from dgawatch_plugins.inputs.topic_pattern import TopicPattern
from dgawatch_plugins.inputs.values import CHANNELS, Channel


class GasTopicsInput:
    class Options(MessageOptions):
        topic: str = "dga/{transformer}/{gas}"
        gases: tuple[Gas, ...] = Field(default=GASES, min_length=1, description="Those that complete a reading.")
        names: dict[Channel, str] = Field(default={}, description="The topic level of a gas, if not a usual name.")
        within_s: int = Field(default=5 * MINUTE, ge=1, description="How far apart one reading's parts may be.")

    def __init__(self, options: Options, settings: Settings) -> None:
        self._pattern = TopicPattern(options.topic, options.transformer)
        if not self._pattern.has("gas"):
            raise InputError("topic: one level must be {gas}")
        if not self._pattern.names_transformer:
            raise InputError("topic: one level must be {transformer}, unless `transformer` is set")
        if len(set(options.names.values())) < len(options.names):
            raise InputError("names: two gases have the same name")
        self.topics = [self._pattern.filter]
        self._options = options
        self._reader = RecordReader(options, settings)
        self._meaning = lru_cache(maxsize=8192)(self._read_topic)

    def sample(self, now: int) -> tuple[str, bytes]:
        gas = self._options.gases[0]
        return self._pattern.sample(gas=self._options.names.get(gas, gas)), b"%g" % self._options.sample_value(gas)

    def _read_topic(self, topic: str) -> tuple[str, Channel] | None:
        level, names = self._pattern.level(topic, "gas"), self._options.names
        for channel in CHANNELS:
            if level == names[channel] if channel in names else gas_key(level) == channel:
                return self._pattern.transformer(topic) or "", channel
        return None

    def decode(self, topic: str, payload: bytes, arrived: int) -> list[Part]:
        meaning = self._meaning(topic)
        if meaning is None:  # oil temperature, load and the like are published beside the gases
            return []
        name, channel = meaning
        try:
            record = _record(payload)
        except ValueError as error:
            raise BadMessage(f"{channel}: {error}", name) from None
        source = describe(channel, {_under(path, channel): path for path in record})
        if source is None:
            raise BadMessage(f"{channel}: expected a number, or an object with a `value`", name)
        problems: list[str] = []
        values = self._reader.values(record, [source], name, problems)
        if problems:
            raise BadMessage(problems[0], name)
        if channel not in GASES and all(map(isnan, values)):  # no moisture says nothing against the gases
            return []
        time = self._reader.time([record[source.time]] if source.time else [], arrived, problems)
        part = Part(as_reading(name, time, values, arrived), self._options.gases, self._options.within_s)
        if problems:
            raise BadMessage(problems[0], name, [part])
        return [part]


def _record(payload: bytes) -> Record:
    if payload.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b'"', b""):
        return flatten(parse(payload))
    return {"": payload.decode("utf-8-sig", "replace").strip("\0 \t\r\n")}


def _under(path: str, channel: Channel) -> str:
    """The path without the gas's own name, for {"h2": 40} on the hydrogen topic."""
    first, _, rest = path.partition(".")
    return rest if gas_key(first) == channel else path
