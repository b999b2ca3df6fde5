"""Watches the gases dissolved in power transformers' oil. `diagnose` and `replay` are for notebooks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dgawatch.diagnosis.api import diagnose
    from dgawatch.notebook import replay

__version__ = "0.1.0"
__all__ = ["__version__", "diagnose", "replay"]


def __getattr__(name: str) -> object:
    """Loaded on first use, so that importing any part of the package does not load numpy and the file readers."""
    if name == "diagnose":
        from dgawatch.diagnosis.api import diagnose

        return diagnose
    if name == "replay":
        from dgawatch.notebook import replay

        return replay
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
