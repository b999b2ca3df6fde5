"""The `[console]` table."""

from pydantic import Field

from dgawatch.settings.section import Section


class Console(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8750, ge=0, le=65535)
