from dataclasses import replace
from math import nan

import pytest

from dgawatch.console.series import MAX_READINGS
from dgawatch.engine.outputs import Kept
from dgawatch.payloads import Crossing, Hold
from dgawatch.readings import DAY, HOUR, Flag, Reading, iso, moment
from dgawatch.simulation.monitors import HEALTHY, Unit, simulate
from dgawatch.storage.writing import record
from dgawatch.window import Mark
from support.stores import START, alarm, ask, console, event, history, status

LATER = moment(START + DAY)
HOLD = Hold(until=LATER, by="ann", reason="winding test")
SOON = {"h2": Crossing(limit=118, state="care", days=9, earliest=4, latest=None)}
# In order of urgency, with names that sort the other way.
STATUSES = [
    status("z", "danger", [alarm("danger", "shelved", shelved_until=LATER, note="ann: crew on the way")]),
    status("y", "fault", [alarm("fault")]),
    status("x", "fault", [alarm("fault", "acknowledged")]),
    status("w", "normal", [alarm("fault", "normal", active=False, unresolved=True)]),
    status("v", "care", [alarm("care", "acknowledged")]),
    status("u", "unknown", [alarm("care", "acknowledged", "monitor", note="ann: engineer booked")], "stale"),
    status("t", "normal", limits=SOON, holds={"accepted": HOLD}),
    status("s", "normal", holds={"out_of_service": HOLD}),
]
DAYS = 1000
SPIKE = START + 500 * DAY


@pytest.fixture(scope="module")
def get(tmp_path_factory):
    readings = simulate(Unit("y"), START, DAYS)
    readings[-1] = replace(readings[-1], ppm=(170, 30, 39, 20, nan, 210, 1650))
    outputs = history(readings, {SPIKE: Flag.SPIKE}, {START // DAY + 600: Mark.BASELINE})
    outputs += [Kept(Reading("y", SPIKE + HOUR, HEALTHY, source="lab"), Flag.OK)]
    outputs += [event("y", START + day * DAY, what) for day, what in enumerate(("raised", "updated", "cleared"))]
    record(folder := tmp_path_factory.mktemp("data"), outputs, STATUSES)
    with console(folder) as server:
        yield lambda path, body=None, **headers: ask(server.url, path, body, **headers)


def names(items):
    return "".join(item["transformer"] for item in items)


def test_transformers_come_most_urgent_first(get):
    assert names(get("/api/transformers").json["transformers"]) == "zyxwvuts"
    page = get("/api/transformers?offset=2&limit=3").json
    assert (names(page["transformers"]), page["total"]) == ("xwv", 8)


def test_the_handover_lists_each_case_with_its_note_and_expiry(get):
    lists = get("/api/handover").json
    assert {key: names(items) for key, items in lists.items() if key != "schema"} == {
        "unacknowledged": "y",
        "standing": "xvu",
        "shelved": "z",
        "unresolved": "w",
        "unwatched": "su",
        "accepted": "t",
    }
    assert [(item["note"], item["until"]) for item in lists["shelved"] + lists["unwatched"]] == [
        ("ann: crew on the way", iso(START + DAY)),
        ("ann: winding test", iso(START + DAY)),
        ("ann: engineer booked", None),
    ]


def test_years_come_as_daily_medians_with_the_newest_readings_and_every_mark(get):
    series = get("/api/series?transformer=y").json
    assert series["resolution"] == "day"
    assert len(series["readings"]["time"]) == DAYS - 1 + 6 < MAX_READINGS
    assert series["readings"]["time"] == sorted(series["readings"]["time"])
    assert (series["readings"]["c2h2"][-1], series["readings"]["c2h6"][-1]) == (39, None)
    assert (series["flagged"]["time"], series["flagged"]["flag"]) == ([SPIKE], ["spike"])
    assert series["lab"]["h2"] == [HEALTHY[0]]
    assert [(mark["time"], mark["kind"]) for mark in series["marks"]] == [
        (START, "care"),
        (START + 600 * DAY, "baseline"),
    ]


def test_a_short_span_gives_every_reading_and_keeps_flagged_ones_apart(get):
    series = get(f"/api/series?transformer=y&start={iso(SPIKE)}&end={SPIKE + DAY}").json
    assert series["resolution"] == "reading"
    assert series["readings"]["time"] == list(range(SPIKE + 4 * HOUR, SPIKE + DAY, 4 * HOUR))
    assert series["flagged"]["time"] == [SPIKE]


def test_events_are_paged_newest_first(get):
    first = get("/api/events?limit=2").json
    second = get(f"/api/events?limit=2&before={first['before']}").json
    assert [one["event"] for one in first["events"] + second["events"]] == ["cleared", "updated", "raised"]
    assert second["before"] is None


@pytest.mark.parametrize(
    ("path", "code", "named"),
    [
        ("/api/status?transformer=T9", 404, "T9"),
        ("/api/status", 400, "transformer"),
        ("/api/forecast?transformer=y", 404, "No forecast"),
        ("/api/series?transformer=y&start=yesterday", 400, "start"),
        ("/api/series?transformer=y&end=2024-01-01T00:00:00", 400, "end"),
        ("/api/series?transformer=y&days=" + "9" * 30, 400, "days"),
        ("/api/events?limit=1001", 400, "limit"),
        ("/api/nothing", 404, "Not Found"),
    ],
)
def test_a_bad_question_is_told_why(get, path, code, named):
    response = get(path)
    assert (response.status, response.json["ok"]) == (code, False)
    assert named in response.json["message"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("[]", "object"),
        ("{", "EOF"),
        ({"action": "degassed", "transformer": "y"}, "by"),
        ({"action": "shelve", "transformer": "y", "by": "ann", "alarm": "gassing", "hours": 8}, "reason"),
    ],
)
def test_a_bad_command_is_told_why(get, body, named):
    response = get("/api/commands", body, content_type="application/json")
    assert response.status == 400
    assert named in response.json["message"]


def test_an_oversized_command_is_refused(get):
    assert get("/api/commands", {"reason": "x" * 20_000}).status == 413


@pytest.mark.parametrize(
    "path", ["/", "/alarms", "/history", "/handover", *(f"/transformer?transformer={n}" for n in "zywus")]
)
def test_every_page_renders(get, path):
    assert get(path).status == 200


def test_the_agents_trouble_changes_the_pulse_the_health_and_the_pages(tmp_path):
    record(tmp_path, [], [])
    health = {"ok": True, "problems": []}
    with console(tmp_path, health) as server:
        well = ask(server.url, "/api/pulse").json
        health.update(ok=False, problems=["the broker is away"])
        assert ask(server.url, "/api/pulse").json != well
        assert ask(server.url, "/health").status == 503
        assert "The broker is away" in ask(server.url, "/").text


def test_a_long_failure_is_drawn_to_its_end_from_a_bounded_number_of_readings(tmp_path):
    readings = simulate(Unit("T1", cadence_s=HOUR), START, 400)
    record(tmp_path, history(readings, {one.time: Flag.AIR for one in readings[100:]}), [status("T1")])
    with console(tmp_path) as server:
        flagged = ask(server.url, "/api/series?transformer=T1").json["flagged"]["time"]
    assert len(flagged) <= MAX_READINGS
    assert (flagged[0], flagged[-1] // DAY) == (readings[100].time, readings[-1].time // DAY)


def test_an_unchanged_script_is_not_sent_again(get):
    first = get("/static/vendor/uPlot.iife.min.js")
    assert first.headers["content-type"].startswith("text/javascript")
    assert get("/static/vendor/uPlot.iife.min.js", if_none_match=first.headers["etag"]).status == 304


def test_a_command_that_no_engine_answers_is_not_reported_as_done_or_refused(get, monkeypatch):
    monkeypatch.setattr("dgawatch.console.routes.COMMAND_WAIT_S", 0.1)
    response = get("/api/commands", {"action": "degassed", "transformer": "y", "by": "ann"})
    assert (response.status, response.json["ok"]) == (504, False)
