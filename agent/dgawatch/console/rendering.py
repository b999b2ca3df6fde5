"""The templates, and the words and number formats that they share."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from dgawatch.console import ranking
from dgawatch.diagnosis.result import CAUSE_NAMES
from dgawatch.readings import DAY, GAS_NAMES, GASES, HOUR, MINUTE, moment
from dgawatch.settings import Settings

STATIC = Path(__file__).with_name("static")
FORMULAS = dict(zip(GASES, ("H₂", "CH₄", "C₂H₂", "C₂H₄", "C₂H₆", "CO", "CO₂")))


def render(template: str, settings: Settings, now: int, **values: Any) -> str:
    return _environment().get_template(template).render(settings=settings, now=moment(now), **values)


def ppm(value: float, sign: str = "") -> str:
    return f"{value:{sign}.{0 if abs(value) >= 100 else 1}f}"


def rate(value: float) -> str:
    return (ppm(value, "+") if abs(value) >= 1 else f"{value:+.2f}").replace("-", "−")


def duration(seconds: float) -> str:
    for unit, word in ((365 * DAY, "years"), (DAY, "days"), (HOUR, "h")):
        if seconds >= 2 * unit:
            return f"{seconds // unit:.0f} {word}"
    return f"{seconds // MINUTE:.0f} min"


@jinja2.pass_context
def _age(context: jinja2.runtime.Context, time: datetime) -> str:
    seconds = (context["now"] - time).total_seconds()
    if abs(seconds) < MINUTE:
        return "just now"
    return f"{duration(seconds)} ago" if seconds > 0 else f"in {duration(-seconds)}"


@jinja2.pass_context
def _local(context: jinja2.runtime.Context, time: datetime | int, clock: str = " %H:%M") -> str:
    local = (moment(time) if isinstance(time, int) else time).astimezone(context["settings"].timezone)
    return f"{local.day} {local:%b %Y{clock}}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dgawatch.console"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"ppm": ppm, "rate": rate, "duration": duration, "age": _age, "local": _local}
    environment.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
    environment.globals |= {
        "CAUSE_NAMES": CAUSE_NAMES,
        "FORMULAS": FORMULAS,
        "GAS_NAMES": dict(zip(GASES, GAS_NAMES)),
        "WAITING": ranking.WAITING,
        "by_urgency": ranking.by_urgency,
        "next_limit": ranking.next_limit,
        "rising": ranking.rising,
    }
    return environment
