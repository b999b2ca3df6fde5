"""The `[mqtt]` and `[service]` tables."""

from pydantic import Field

from dgawatch.settings.section import Section


class Mqtt(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=1883, ge=1, le=65535)


class Service(Section):
    tick_s: float = Field(default=60, gt=0)
