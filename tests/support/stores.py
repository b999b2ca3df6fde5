"""Stores with chosen contents, and a console over one, for tests that need no engine."""

import http.client
import json
from contextlib import closing, contextmanager
from itertools import groupby
from urllib.parse import urlsplit

import numpy as np

from dgawatch.console.server import serve
from dgawatch.engine.outputs import Kept
from dgawatch.payloads import AlarmStatus, Event, MonitorHealth, Status
from dgawatch.readings import DAY, GASES, Flag, by_gas, moment
from dgawatch.settings import Settings
from dgawatch.simulation.monitors import HEALTHY, NOISE
from dgawatch.window import Day

START = 1_704_067_200  # 1 January 2024
CARE_LEVELS = dict(zip(GASES, (118, 85, 5, 56, 111, 700, 6300)))


def status(name, state="normal", alarms=(), quality="good", time=START, **fields):
    plain = dict.fromkeys(("cause", "diagnosis", "aging", "baseline", "lab")) | {
        "gases": by_gas(HEALTHY),
        "levels": {"care": CARE_LEVELS},
        "levels_source": "a table",
        "commissioned": True,
        "monitor": MonitorHealth(quality=quality, gases=GASES),
        **{key: {} for key in ("rates", "limits", "forecast_errors", "holds")},
    }
    return Status(site="north", transformer=name, time=moment(time), state=state, alarms=alarms, **plain | fields)


def alarm(severity, phase="unacknowledged", kind="gassing", **fields):
    plain = {"occurrence": "o", "active": True, "cause": None, "message": "Gas is rising.", "advice": "Look."}
    return AlarmStatus(alarm=kind, severity=severity, phase=phase, since=moment(START), **plain | fields)


def event(name, time, what="raised", severity="care", occurrence="o", **fields):
    plain = {"alarm": "gassing", "cause": None, "active": what != "cleared", "acknowledged": False, "evidence": {}}
    plain |= {"id": f"{occurrence}-{time}", "site": "north", "message": f"It was {what}.", "advice": ""}
    return Event(
        transformer=name, time=moment(time), event=what, severity=severity, occurrence=occurrence, **plain | fields
    )


def history(readings, flags=None, marks=None):
    """One transformer's readings and closed days, with `flags` by time and `marks` by day. The last day stays open."""
    kept = [Kept(reading, (flags or {}).get(reading.time, Flag.OK)) for reading in readings]
    days = []
    for day, own in groupby((one.reading for one in kept if one.flag is Flag.OK), lambda one: one.time // DAY):
        ppm = [reading.ppm for reading in own]
        median = tuple(np.median(ppm, axis=0).tolist())
        days.append(Day(readings[0].transformer, day, len(ppm), median, ppm[-1], NOISE, (marks or {}).get(day, 0)))
    return kept + days[:-1]


@contextmanager
def console(data_dir, health=None, **table):
    health = {"ok": True, "problems": []} if health is None else health
    settings = Settings(site="north", data_dir=data_dir, console={"port": 0, **table})
    server = serve(settings, lambda: health, lambda: "up 1\n")
    try:
        yield server
    finally:
        server.stop()


def ask(url, path, body=None, **headers):
    """GET, or POST a body. The response has `.text`, and `.json` if it is JSON."""
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    if isinstance(body, dict):
        body, headers = json.dumps(body), {"content-type": "application/json"} | headers
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
    if response.headers["content-type"] == "application/json":
        response.json = json.loads(response.text, parse_constant=_not_json)
    return response


def _not_json(word):
    raise AssertionError(f"{word} is not JSON")
