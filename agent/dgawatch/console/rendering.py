"""The templates, and the words and number formats that they share."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from dgawatch.console import ranking
from dgawatch.diagnosis.result import CAUSE_NAMES
from dgawatch.payloads import WAITING
from dgawatch.readings import DAY, GAS_NAMES, GASES, HOUR, MINUTE, moment
from dgawatch.settings import Settings

STATIC = Path(__file__).with_name("static")
FORMULAS = dict(zip(GASES, ("H₂", "CH₄", "C₂H₂", "C₂H₄", "C₂H₆", "CO", "CO₂")))


def render(template: str, settings: Settings, now: int, **values: Any) -> str:
    return _environment().get_template(template).render(settings=settings, now=moment(now), **values)


def ppm(value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{0 if abs(value) >= 100 else 1}f}"


def change(value: float) -> str:
    return ppm(value, "+").replace("-", "−")


def rate(value: float) -> str:
    return change(value) if abs(value) >= 1 else f"{value:+z.2f}".replace("-", "−")


def split(message: str) -> tuple[str, str]:
    """The first sentence, which holds the fact, and the rest."""
    first, stop, rest = message.partition(". ")
    return first + stop.strip(), rest


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    for unit, least, word in ((365 * DAY, 2, "years"), (DAY, 2, "days"), (HOUR, 1, "h")):
        if seconds >= least * unit:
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
    environment.filters |= {one.__name__: one for one in (ppm, change, rate, duration, split, sentence)}
    environment.filters |= {"age": _age, "local": _local}
    environment.globals |= {
        "CAUSE_NAMES": CAUSE_NAMES,
        "FORMULAS": FORMULAS,
        "GAS_NAMES": dict(zip(GASES, GAS_NAMES)),
        "WAITING": WAITING,
        "by_urgency": ranking.by_urgency,
        "crossings": ranking.crossings,
        "rising": ranking.rising,
    }
    return environment
