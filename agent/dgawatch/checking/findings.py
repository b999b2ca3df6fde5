"""What a check found, and how a message or poll was read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from dgawatch.plugins import BadMessage
from dgawatch.readings import DAY, EXTRAS, GASES, MINUTE, Part, Reading, iso
from dgawatch.settings import Settings
from dgawatch.terminal import printable

_SHOWN_BYTES = 400
_SHOWN_READINGS = 10


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    ok: bool
    message: str
    lines: Sequence[str] = ()
    data: dict[str, Any] = field(default_factory=dict)  # what `lines` say, for --json

    def as_text(self) -> str:
        lines = [f"{'ok' if self.ok else 'FAILED':<7}{self.check:<11}{self.message}"]
        lines += [f"{'':<18}{line}" for line in self.lines]
        return "\n".join(map(printable, lines))

    def as_json(self) -> dict[str, Any]:
        return {"schema": 1, "check": self.check, "ok": self.ok, "message": self.message, **self.data}


def excerpt(payload: bytes) -> str:
    text = " ".join(payload[:_SHOWN_BYTES].decode("utf-8-sig", "replace").split())
    return f"{text} ... ({len(payload)} bytes)" if len(payload) > _SHOWN_BYTES else text


def attempt(check: str, source: str, read: Callable[[], Sequence[Reading | Part]], settings: Settings) -> Finding:
    """Decode or poll as the agent would, and say what came of it."""
    problem = None
    try:
        entries = read()
    except BadMessage as bad:
        entries, problem = bad.kept, bad.reason
    readings = [_described(entry, settings) for entry in entries]
    lines = [line for reading in readings[:_SHOWN_READINGS] for line in _lines(reading)]
    if len(readings) > _SHOWN_READINGS:
        lines.append(f"and {len(readings) - _SHOWN_READINGS} more readings")
    if problem:
        lines.append(f"{'not all read' if readings else 'not read'}: {problem}")
    elif not readings:
        lines.append("no gas in it; passed over")
    return Finding(check, problem is None, source, lines, {"readings": readings, "problem": problem})


def _described(entry: Reading | Part, settings: Settings) -> dict[str, Any]:
    reading = entry.reading if isinstance(entry, Part) else entry
    values = {key: value for key, value in zip(GASES + EXTRAS, reading.ppm + reading.extras) if isfinite(value)}
    if isinstance(entry, Part):
        notes = [f"one part of a reading of {', '.join(entry.expected)}"]
    else:
        absent = [gas for gas in GASES if gas not in values]
        notes = [f"no value for {', '.join(absent)}"] if absent else []
    notes += _cautions(reading, values, settings)
    return {"transformer": reading.transformer, "time": iso(reading.time), "gases": values, "notes": notes}


def _cautions(reading: Reading, values: dict[str, float], settings: Settings) -> Iterator[str]:
    markers = settings.tuning(reading.transformer).invalid_markers
    if marked := [key for key, value in values.items() if value in markers]:
        yield f"an invalid marker, which counts as no value: {', '.join(marked)}"
    if settings.transformers and reading.transformer not in settings.transformers:
        yield f"the site file does not list {reading.transformer}, so it would be watched with the defaults"
    ahead = reading.time - (reading.arrived or reading.time)
    if not reading.stamped:
        yield "no stamp, so the time is that of its arrival"
    elif ahead > 5 * MINUTE:
        yield f"stamped {_span(ahead)} ahead of this box; check both clocks, and `timezone`"
    elif -ahead > DAY:
        yield f"stamped {_span(-ahead)} ago"


def _span(seconds: int) -> str:
    return f"{seconds / DAY:.0f} days" if seconds > 2 * DAY else f"{seconds / 3600:.1f} h"


def _lines(reading: dict[str, Any]) -> list[str]:
    values = "  ".join(f"{key} {value:g}" for key, value in reading["gases"].items())
    return [f"-> {reading['transformer']} at {reading['time']}  {values}", *(f"   {n}" for n in reading["notes"])]
