"""The whole site file."""

from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import Field

from dgawatch.readings import Name
from dgawatch.settings.console import Console
from dgawatch.settings.forecast import Forecasting
from dgawatch.settings.plugins import PluginTable
from dgawatch.settings.section import Section, SitePath
from dgawatch.settings.service import Mqtt, Service
from dgawatch.settings.tuning import Tuning


class Actions(Section):
    """The site's own action and contact for each severity. Every alarm's advice starts with it."""

    care: str = "Look at this within the week."
    fault: str = "Act today."
    danger: str = "Act now."


class Alarms(Section):
    actions: Actions = Actions()
    gassing: bool = Field(default=True, description="False turns the gassing detector off.")
    remind_minutes: float = Field(default=30, ge=1, description="Between repeats of an unacknowledged fault.")
    reminders: int = Field(default=2, ge=0, le=100, description="How many such repeats.")


class Settings(Section):
    site: Name = "site"
    data_dir: SitePath = Field(default=Path("data"), validate_default=True)
    timezone: ZoneInfo = Field(default=ZoneInfo("UTC"), description="For stamps without a zone.")
    classifier: SitePath | None = Field(default=None, description="A model from `dgawatch train`.")
    max_transformers: int = Field(default=5000, ge=1)
    mqtt: Mqtt = Mqtt()
    service: Service = Service()
    console: Console = Console()
    forecast: Forecasting = Forecasting()
    alarms: Alarms = Alarms()
    inputs: tuple[PluginTable, ...] = ()
    notifiers: tuple[PluginTable, ...] = ()
    defaults: Tuning = Tuning()
    transformers: dict[Name, Tuning] = Field(default_factory=dict)

    def tuning(self, transformer: str) -> Tuning:
        """The defaults with this transformer's overrides."""
        own = self.transformers.get(transformer)
        if own is None:
            return self.defaults
        return self.defaults.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
