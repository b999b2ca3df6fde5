"""The site file's models. `loading` reads the file."""

from dgawatch.settings.site import Settings
from dgawatch.settings.tuning import Tuning

__all__ = ["Settings", "Tuning"]
