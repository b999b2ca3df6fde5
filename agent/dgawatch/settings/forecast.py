"""The `[forecast]` table."""

from pydantic import Field

from dgawatch.settings.section import Section, SitePath


class Forecasting(Section):
    model: SitePath | None = Field(default=None, description="A starting model other than the shipped one.")
    refit_days: float = Field(default=30, gt=0)
