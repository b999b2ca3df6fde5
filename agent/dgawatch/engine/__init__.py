"""The one engine behind the live agent, replay and the demo. It does no I/O and reads no clock."""

from dgawatch.engine.site import Engine

__all__ = ["Engine"]
