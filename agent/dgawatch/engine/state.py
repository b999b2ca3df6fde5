"""Everything that the engine remembers beside the window. It is stored as JSON, so a new field needs a default."""

from dataclasses import dataclass, field
from math import nan

from pydantic import ConfigDict, TypeAdapter

from dgawatch.alarms.lifecycle import Alarm
from dgawatch.alarms.outlook import Outlook
from dgawatch.forecasting.track import Track
from dgawatch.gassing.detector import Detector
from dgawatch.gassing.episode import Episode
from dgawatch.payloads import AlarmKind, AlarmStatus, Event, Hold, HoldKind, LabResult
from dgawatch.readings import NO_PPM, Ppm
from dgawatch.screening.assembly import Assembly
from dgawatch.screening.clock import Clock
from dgawatch.screening.screen import Screen
from dgawatch.screening.steps import Sample


@dataclass(slots=True)
class SiteState:
    running_s: float = 0.0  # these two clocks only ever go forward, whatever the box's does
    listened_s: float = 0.0
    deaf_s: float = 0.0
    commands: list[str] = field(default_factory=list)


@dataclass(slots=True)
class UnitState:
    origin: str = ""  # makes this unit's ids its own, through renames and replacements
    serial: int = 0
    retired: bool = False
    clock: Clock = field(default_factory=Clock)
    assembly: Assembly = field(default_factory=Assembly)
    screen: Screen = field(default_factory=Screen)
    detector: Detector = field(default_factory=Detector)
    outlook: Outlook = field(default_factory=Outlook)
    track: Track = field(default_factory=Track)
    latest: Sample | None = None  # the latest usable reading
    o2_n2: float = nan
    baseline: int | None = None
    cleaned: int = 0  # when the oil was last degassed
    declared: int = 0  # when an operator last started a baseline
    marks: int = 0  # of the open day
    heard_s: float = 0.0  # on the listening clock: any reading, and the last that was no repeat
    heard_running_s: float = 0.0
    measured_s: float = 0.0
    unreadable: int = 0
    problems: dict[str, str] = field(default_factory=dict)  # beside those that screening and the clock find
    latched: Episode | None = None  # a discharge that stands until it is closed
    unlatched: Episode | None = None  # one that a fall in the gases released, in case that was no degassing
    unconfirmed: Episode | None = None  # a jump that no reading followed
    alarms: dict[AlarmKind, Alarm] = field(default_factory=dict)
    retained: dict[AlarmKind, Event] = field(default_factory=dict)
    unresolved: list[AlarmStatus] = field(default_factory=list)
    holds: dict[HoldKind, Hold] = field(default_factory=dict)
    accepted: Ppm = NO_PPM
    lab: LabResult | None = None
    lab_samples: list[Sample] = field(default_factory=list)


_KEEP_NAN = ConfigDict(ser_json_inf_nan="constants", defer_build=True)
UNIT_STATE = TypeAdapter(tuple[UnitState], config=_KEEP_NAN)
SITE_STATE = TypeAdapter(SiteState)
