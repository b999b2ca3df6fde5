"""The `[forecast]` table."""

from pydantic import Field

from dgawatch.settings.section import Section, SitePath


class Forecasting(Section):
    model: SitePath | None = Field(default=None, description="A starting model other than the shipped one.")
    refit_days: float = Field(default=30, gt=0, description="Between refits.")
    window_days: int = Field(default=400, ge=120, le=3650, description="How far back a refit learns.")
    members: tuple[str, ...] = Field(
        default=("grey", "svr", "bpnn"), min_length=1, description="The forecaster plugins that a refit combines."
    )
