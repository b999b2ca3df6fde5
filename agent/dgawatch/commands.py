"""Operators' actions, as they arrive on the command topic, from the console or from the command line."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from dgawatch.errors import InputError, explain
from dgawatch.payloads import AlarmKind, Outcome, Severity
from dgawatch.readings import Name

MAX_COMMAND_BYTES = 16_384

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128)]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Hours = Annotated[float, Field(gt=0, le=90 * 24)]


class Action(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    version: Literal[1] = Field(default=1, alias="schema", exclude=True)
    id: Label = Field(description="Chosen by the sender. A command sent twice is carried out once.")
    time: AwareDatetime = Field(description="When it was sent. A stale command is refused.")
    by: Label
    transformer: Name
    reason: Annotated[str, StringConstraints(max_length=1000)] = ""


class Acknowledge(Action):
    action: Literal["acknowledge"] = "acknowledge"
    occurrence: Label


class Shelve(Action):
    action: Literal["shelve"] = "shelve"
    alarm: AlarmKind
    hours: Hours
    reason: Reason


class Unshelve(Action):
    action: Literal["unshelve"] = "unshelve"
    alarm: AlarmKind


class Close(Action):
    action: Literal["close"] = "close"
    occurrence: Label
    outcome: Outcome


class Suspend(Action):
    """Maintenance silences the monitor alarm; out of service silences every alarm."""

    action: Literal["maintenance", "out_of_service"]
    hours: Hours
    reason: Reason


class Accept(Action):
    """Accept the present gas levels until the review date."""

    action: Literal["accept"] = "accept"
    review: AwareDatetime
    reason: Reason


class Declare(Action):
    """Something that happened to the plant. `resume` ends maintenance and out of service."""

    action: Literal["degassed", "recalibrated", "resume", "replace_transformer", "replace_monitor", "retire"]


class Rename(Action):
    action: Literal["rename"] = "rename"
    to: Name


class Prove(Action):
    """Send a marked test alarm through every output."""

    action: Literal["test_alarm"] = "test_alarm"
    severity: Severity = "fault"


Command = Acknowledge | Shelve | Unshelve | Close | Suspend | Accept | Declare | Rename | Prove
COMMAND: TypeAdapter[Command] = TypeAdapter(
    Annotated[Command, Field(discriminator="action")], config=ConfigDict(defer_build=True)
)


def parse_command(message: bytes | str | dict[str, object]) -> Command:
    try:
        return COMMAND.validate_python(message) if isinstance(message, dict) else COMMAND.validate_json(message)
    except ValidationError as error:
        raise InputError(explain(error)) from error
