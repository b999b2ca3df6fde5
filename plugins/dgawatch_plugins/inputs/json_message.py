"""JSON messages that each hold one or more whole readings."""

import json
from functools import lru_cache
from itertools import permutations
from math import isnan
from operator import attrgetter

from pydantic import Field, field_validator

from dgawatch.plugins import BadMessage
from dgawatch.readings import GASES, Reading
from dgawatch.settings import Settings
from dgawatch_plugins.inputs.documents import Record, nest, records
from dgawatch_plugins.inputs.layout import FieldName, Layout, find_layout
from dgawatch_plugins.inputs.messages import MessageOptions, RecordReader, as_reading
from dgawatch_plugins.inputs.topic_pattern import TopicPattern, transformer_name
from dgawatch_plugins.inputs.values import disowns, is_good, is_unit

MAX_SHAPES = 256  # finding a layout is slow, and the next message waits for it
_CHOOSE = 'set `fields.transformer` to the path of the name, or to "" to go by the topic'
_REMEMBERED_PATHS = 128  # a record with more is laid out afresh, which bounds the cache's memory


class JsonInput:
    class Options(MessageOptions):
        topic: str = "dga/{transformer}/reading"
        fields: dict[FieldName, str] = Field(default={}, description='Dotted paths. "" means that it is not read.')
        readings: str | None = Field(default=None, description="The path of a list of readings.")

        @field_validator("fields")
        @classmethod
        def _apart(cls, fields: dict[FieldName, str]) -> dict[FieldName, str]:
            for one, other in permutations(filter(None, map(fields.get, GASES)), 2):
                if f"{other}.".startswith(f"{one}."):
                    raise ValueError(f"two gases are both read from {one!r}")
            return fields

    def __init__(self, options: Options, settings: Settings) -> None:
        self._pattern = pattern = TopicPattern(options.topic, options.transformer)
        self.topics = [pattern.filter]
        self._options = options
        self._zone = settings.timezone
        self._reader = RecordReader(options, settings)
        self._named_by_topic = lru_cache(maxsize=8192)(pattern.transformer)
        self._known_layout = lru_cache(maxsize=64)(self._layout)

    def sample(self, now: int) -> tuple[str, bytes]:
        """A message as the field map describes it."""
        options, fields = self._options, self._options.fields
        mapped = [gas for gas in GASES if fields.get(gas)]
        values: dict[FieldName, object] = {"time": options.sample_stamp(now, self._zone)}
        if fields.get("transformer") or not self._pattern.names_transformer:
            values["transformer"] = "T1"
        values.update({gas: options.sample_value(gas) for gas in mapped or GASES})
        message = nest({path: value for field, value in values.items() if (path := fields.get(field, field))})
        if options.readings:
            message = nest({options.readings: [message]})
        return self._pattern.sample(), json.dumps(message, ensure_ascii=False).encode()

    def decode(self, topic: str, payload: bytes, arrived: int) -> list[Reading]:
        named = None if self._options.fields.get("transformer") else self._named_by_topic(topic)
        try:
            found, item = records(payload, self._options.readings)
        except ValueError as error:
            raise BadMessage(str(error), named) from None
        readings: list[Reading] = []
        problem = None
        layouts: dict[tuple[str, ...], Layout | str] = {}
        owners = set()
        for count, record in enumerate(found, 1):
            problems: list[str] = []
            name = named
            try:
                layout = self._layout_of(tuple(record), item, layouts)
                name = self._name(record, layout, named)
                if named and layout.transformer:
                    owners.add(record[layout.transformer])
                readings.append(self._reading(record, layout, name, arrived, problems))
            except (ValueError, BadMessage) as error:
                problems.append(str(error))
            if problems and not problem:
                which = f"reading {count} of {len(found)}: " if len(found) > 1 else ""
                problem = BadMessage(which + "; ".join(problems), name)
        if len(owners) > 1:
            raise BadMessage(f"it holds readings of {len(owners)} devices; {_CHOOSE}", named)
        if len(readings) > 1:
            readings.sort(key=attrgetter("time"))
            # Unstamped readings of one transformer would all get the arrival time; the last is the newest.
            newest = {reading.transformer: reading for reading in readings if not reading.stamped}
            distinct = [reading for reading in readings if reading.stamped] + list(newest.values())
            if len(distinct) < len(readings):
                problem = problem or BadMessage("several readings of one transformer have no stamp", named)
                readings = distinct
        if problem:
            raise BadMessage(problem.reason, problem.transformer, readings)
        return readings

    def _layout(self, paths: tuple[str, ...], item: str) -> Layout | str:
        """Or why there is none, since that is worth remembering too."""
        try:
            return find_layout(paths, self._options.fields, item)
        except ValueError as error:
            return str(error)

    def _layout_of(self, paths: tuple[str, ...], item: str, seen: dict[tuple[str, ...], Layout | str]) -> Layout:
        layout = seen.get(paths)
        if layout is None:
            if len(seen) >= MAX_SHAPES:
                raise ValueError(f"its readings have more than {MAX_SHAPES} different sets of fields")
            find = self._known_layout if len(paths) <= _REMEMBERED_PATHS else self._layout
            layout = seen[paths] = find(paths, item)
        if isinstance(layout, str):
            raise ValueError(layout)
        return layout

    def _name(self, record: Record, layout: Layout, named: str | None) -> str:
        given = record[layout.transformer] if layout.transformer else None
        if named is None:
            if not isinstance(given, str | int) or isinstance(given, bool):
                raise ValueError("it names no transformer; set `transformer` or `fields.transformer`")
            return transformer_name(str(given).strip())
        # A gateway that sends every transformer on one topic must not have them taken for one.
        contested = (
            given and not self._options.transformer and (layout.transformer or "").lower().endswith("transformer")
        )
        if contested and str(given).strip().casefold() != named.casefold():
            raise ValueError(f"the topic names {named!r} but the message {str(given)[:64]!r}; {_CHOOSE}")
        return named

    def _reading(self, record: Record, layout: Layout, name: str, arrived: int, problems: list[str]) -> Reading:
        if layout.quality and not is_good(record[layout.quality], self._reader.good):
            raise ValueError(f"the monitor flags it as bad ({layout.quality} is {str(record[layout.quality])[:40]!r})")
        if layout.status and disowns(record[layout.status]):
            raise ValueError(f"the monitor flags it as bad ({layout.status} is {record[layout.status].strip()!r})")
        unit = record[layout.unit] if layout.unit and is_unit(record[layout.unit]) else None
        values = self._reader.values(record, layout.sources, name, problems, unit)
        if problems and all(map(isnan, values[: len(GASES)])):
            raise ValueError(problems.pop())
        if layout.unread:
            problems.append(f"{layout.unread!r} is not understood; give its gas a path under `fields`, and a `scale`")
        time = self._reader.time(_stamps(record, layout), arrived, problems)
        if layout.time is None and self._options.fields.get("time"):
            problems.append(f"time: there is no field {self._options.fields['time']!r}")
        return as_reading(name, time, values, arrived)


def _stamps(record: Record, layout: Layout) -> list[object]:
    time = record[layout.time] if layout.time else None
    if layout.date and (date := record[layout.date]):
        if time is None:
            return [date]
        if isinstance(time, str) and ":" in time[:3]:  # a time of day
            return [f"{date} {time}"]
    if layout.time:
        return [time]
    return [record[source.time] for source in layout.sources if source.time]
