"""What the two MQTT inputs share: their common keys, and turning a record's fields into a reading."""

import re
from collections.abc import Iterable
from datetime import datetime
from math import nan
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, field_validator

from dgawatch.plugins import Section
from dgawatch.readings import GASES, Gas, Reading, iso, moment
from dgawatch.settings import Settings
from dgawatch_plugins.inputs.documents import Record
from dgawatch_plugins.inputs.layout import Source
from dgawatch_plugins.inputs.values import CHANNELS, Channel, disowns, flag_text, is_good, number, ppm_per_unit, stamp

_INDEX = {channel: index for index, channel in enumerate(CHANNELS)}
_SAMPLE_PPM = (40.2, 22.8, 0.5, 6.1, 12.4, 310, 3300)


class MessageOptions(Section):
    topic: str
    transformer: str | None = Field(default=None, description="A name, which may hold the topic's {places}.")
    time_format: str | None = Field(default=None, description="For strptime, if not ISO 8601 or epoch time.")
    scale: dict[Channel, PositiveFloat] = Field(default={}, description="ppm for each unit sent.")
    invalid: tuple[float, ...] = Field(default=(), description="Values, as sent, that mean no value.")
    good: tuple[bool | int | str, ...] = Field(default=(), description="The quality flags that mean good.")

    @field_validator("scale", mode="before")
    @classmethod
    def _one_for_all(cls, given: object) -> object:
        return dict.fromkeys(GASES, given) if type(given) in (int, float) else given

    @field_validator("time_format")
    @classmethod
    def _usable(cls, time_format: str) -> str:
        try:
            datetime.strptime(moment(0).strftime(time_format), time_format)  # noqa: DTZ007
        except (ValueError, re.error) as error:
            raise ValueError('give a strptime format, such as "%d.%m.%Y %H:%M"') from error
        return time_format

    def sample_value(self, gas: Gas) -> float:
        return round(_SAMPLE_PPM[GASES.index(gas)] / self.scale.get(gas, 1), 6)

    def sample_stamp(self, now: int, zone: ZoneInfo) -> str:
        return moment(now).astimezone(zone).strftime(self.time_format) if self.time_format else iso(now)


class RecordReader:
    """A field that cannot be read costs only itself: it is added to `problems`, and the rest is still a reading."""

    def __init__(self, options: MessageOptions, settings: Settings) -> None:
        self._settings = settings
        self._time_format = options.time_format
        self._scale = options.scale
        self._invalid = frozenset(options.invalid)
        self.good = frozenset(map(flag_text, options.good))

    def values(
        self, record: Record, sources: Iterable[Source], transformer: str, problems: list[str], unit: object = None
    ) -> list[float]:
        """One for each of CHANNELS. `unit` is that of the gases that give none."""
        values = [nan] * len(CHANNELS)
        for source in sources:
            value = record[source.value]
            try:
                if source.quality and not is_good(record[source.quality], self.good):
                    continue
                if source.status and disowns(record[source.status]):
                    continue
                if type(value) is not float or value - value != 0:  # the usual finite float needs no call
                    value = number(value)
                if value in self._invalid:
                    continue
                if source.unit:
                    value = self._scaled(value, source.channel, record[source.unit], transformer)
                elif self._scale or unit:
                    value = self._scaled(value, source.channel, unit if source.channel in GASES else None, transformer)
                values[_INDEX[source.channel]] = value
            except ValueError as error:
                problems.append(f"{source.channel}: {error}")
        return values

    def _scaled(self, value: float, channel: Channel, unit: object, transformer: str) -> float:
        scale = self._scale.get(channel) or ppm_per_unit(unit, channel)
        # Screening knows the transformer's invalid markers, but not once they are scaled.
        if scale != 1 and value in self._settings.tuning(transformer).invalid_markers:
            return nan
        return number(round(value * scale, 9))

    def time(self, stamps: Iterable[object], arrived: int, problems: list[str]) -> int | None:
        """The latest of the stamps, if there is one."""
        zone = self._settings.timezone
        try:
            times = [stamp(given, zone, self._time_format, arrived) for given in stamps if given not in (None, "")]
        except ValueError as error:
            problems.append(f"time: {error}")
            return None
        return max(times) if times else None


def as_reading(transformer: str, time: int | None, values: list[float], arrived: int) -> Reading:
    ppm, extras = tuple(values[: len(GASES)]), tuple(values[len(GASES) :])
    return Reading(transformer, arrived if time is None else time, ppm, extras, "monitor", arrived, time is not None)
