"""What the agent publishes. These models are the public contract; the JSON Schemas are made from them."""

from datetime import date
from typing import Any, Literal, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from dgawatch.diagnosis.result import Aging, Diagnosis
from dgawatch.readings import Cause, Gas, State

AlarmKind = Literal["gassing", "condition", "forecast", "monitor"]
ALARMS: tuple[AlarmKind, ...] = get_args(AlarmKind)
Severity = Literal["care", "fault", "danger"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
EventKind = Literal["raised", "escalated", "lowered", "updated", "cleared", "acknowledged", "shelved", "unshelved"]
ASK_ATTENTION: tuple[EventKind, ...] = ("raised", "escalated")
Outcome = Literal["real", "monitor", "nuisance"]
HoldKind = Literal["maintenance", "out_of_service", "accepted"]
Phase = Literal["normal", "unacknowledged", "acknowledged", "returned", "shelved", "out_of_service"]
WAITING: tuple[Phase, ...] = ("unacknowledged", "returned")  # to be acknowledged


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True, defer_build=True)


class Payload(Record):
    version: Literal[1] = Field(default=1, alias="schema")


class Event(Payload):
    """A change in one alarm. Only `raised` and `escalated` ask for attention."""

    id: str
    occurrence: str
    time: AwareDatetime
    site: str
    transformer: str
    alarm: AlarmKind
    event: EventKind
    severity: Severity
    cause: Cause | None
    active: bool
    acknowledged: bool
    message: str
    advice: str
    evidence: dict[str, Any]
    shelved_until: AwareDatetime | None = None
    by: str | None = Field(default=None, description="The operator whose action this is.")
    outcome: Outcome | None = None
    reminder: int = Field(default=0, description="1, 2, ... on the repeats of an unacknowledged fault or danger.")
    test: bool = Field(default=False, description="A commissioning test: no alarm stands and none is recorded.")


class Band(Record):
    """One value a day. `low` and `high` bound 80%."""

    median: list[float]
    low: list[float]
    high: list[float]


class Crossing(Record):
    """Days until a gas reaches its next limit. Null means not within the forecast."""

    limit: float
    state: Severity
    days: int | None
    earliest: int
    latest: int | None


class Forecast(Payload):
    transformer: str
    time: AwareDatetime
    start: date
    gases: dict[Gas, Band]
    limits: dict[Gas, Crossing] = {}
    note: str | None = Field(default=None, description="Why there are no gases, when there are none.")


class AlarmStatus(Record):
    """An alarm that stands, awaits acknowledgement, is shelved or is unresolved."""

    alarm: AlarmKind
    occurrence: str
    phase: Phase
    active: bool
    severity: Severity
    cause: Cause | None
    since: AwareDatetime
    message: str
    advice: str
    note: str = ""
    shelved_until: AwareDatetime | None = None
    unresolved: bool = False


class Hold(Record):
    """An operator's decision that ends by itself."""

    until: AwareDatetime
    by: str
    reason: str


class MonitorHealth(Record):
    quality: Literal["good", "suspect", "stale", "unknown"]
    problems: list[str] = []
    cadence_s: int | None = None
    gases: list[Gas] = []
    cannot_know: list[str] = []
    reported_on: str | None = Field(default=None, description="The sister tank that carries a shared monitor's alarm.")


class LabResult(Record):
    """A laboratory sample, its diagnosis, and the monitor's values of the time."""

    transformer: str
    time: AwareDatetime
    gases: dict[Gas, float]
    monitor: dict[Gas, float]
    disagrees: list[Gas]
    diagnosis: Diagnosis


class Status(Payload):
    site: str
    transformer: str
    time: AwareDatetime | None = Field(description="Of the latest usable reading.")
    gases: dict[Gas, float]
    state: State | Literal["unknown"] = Field(description="Never normal while the monitor is not trusted.")
    cause: Cause | None
    rates: dict[Gas, float] = Field(description="ppm a day.")
    diagnosis: Diagnosis | None
    aging: Aging | None
    monitor: MonitorHealth
    alarms: list[AlarmStatus]
    levels: dict[Severity, dict[Gas, float]]
    levels_source: str
    limits: dict[Gas, Crossing]
    forecast_errors: dict[str, float] = Field(description="Past forecasts' error over the last value's, by horizon.")
    commissioned: bool = Field(description="False for a transformer that the site file does not list.")
    baseline: AwareDatetime | None = Field(description="The last degassing or recalibration.")
    holds: dict[HoldKind, Hold]
    lab: LabResult | None


class Reply(Payload):
    """The answer to a command, under the command's id."""

    id: str | None
    ok: bool
    message: str
