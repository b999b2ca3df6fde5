import json
from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgawatch.errors import InputError
from dgawatch.plugins import MAX_MESSAGE_BYTES, BadMessage, load_inputs
from dgawatch.readings import GASES, by_gas, iso
from dgawatch.settings import Settings

TIME, STAMP = 1799049600, "2027-01-04T08:00:00Z"
ARRIVED = TIME + 90
BOTH = {"h2": 40.2, "c2h2": 1.5}


def decode(message, topic="dga/T1/reading", site=None, arrived=ARRIVED, **options):
    settings = Settings.model_validate(
        {"inputs": [{"type": "json", **options.pop("table", {}), **options}], **(site or {})}
    )
    payload = message if isinstance(message, bytes) else json.dumps(message).encode()
    return load_inputs(settings).decode(topic, payload, arrived)


def seen(readings):
    return [(reading.transformer, reading.time, by_gas(reading.ppm, 6)) for reading in readings]


def refusal(*arguments, **options):
    with pytest.raises(BadMessage) as caught:
        decode(*arguments, **options)
    return caught.value


def test_the_contract_message_needs_no_site_file():
    inputs = load_inputs(Settings())
    message = {"time": STAMP, **dict(zip(GASES, range(7))), "o2": 7, "n2": 8, "moisture": 9}
    (reading,) = inputs.decode("dga/T1/reading", json.dumps(message).encode(), ARRIVED)
    assert inputs.topics == ["dga/+/reading"]
    assert (reading.transformer, reading.time, reading.arrived, reading.stamped) == ("T1", TIME, ARRIVED, True)
    assert reading.ppm + reading.extras == tuple(range(10))


@pytest.mark.parametrize(
    "message",
    [
        {"Timestamp": TIME, "H2": 40.2, "C2H2": 1.5},
        {"ts": TIME * 1000 + 250, "Hydrogen": "40.2", "acetylene": " 1.5 "},
        {"time": str(TIME), "H2ppm": 40.2, "C2H2ppm": 1.5, "H2Alm": False, "CmbuGas": 900},
        {"time": TIME * 10**9, "h2_ppm": "40,2", "C2H2 (µL/L)": "1.5 ppm", "h2_rate": 3, "c2h2_limit": 2},
        {"time": "2027-01-04 09:00:00+01:00", "H₂": 40.2, "C₂H₂": "<3"},
        {"date": "2027/01/04", "time": "08:00", **BOTH},
        {"time": "20270104080000", **BOTH},
        {"epoch": TIME, "gas_h2": 40.2, "C2H2_conc": 1.5, "unit": "Generator 2"},
        {"time": STAMP, "unit": "ppb", "h2": 40200, "c2h2": {"value": 1.5, "unit": "ppm"}},
        {"time": STAMP, **BOTH, "h2_status": "bad", "co": {"value": 0, "status": "Invalid"}},
        {"time": "Mon, 04 Jan 2027 08:00:00 GMT", **BOTH},
        {"time": "2027-01-04 08:00:00 UTC", "quality": "", **BOTH},
        {"timestamp": TIME + 60, "sample_time": STAMP, **BOTH},
        {"time": STAMP, "gases": BOTH, "alarmLimits": {"h2": 100}, "rates": {"h2": 1}, "status": "fault"},
        {"time": STAMP, **BOTH, "daily": {"h2": 39}},
        {"meta": {"ts": TIME}, "calibration": {"time": 5}, "data": {"dga": BOTH}},
        {"time": STAMP, "h2": {"value": 40200, "unit": "ppb"}, "c2h2": {"value": 1.5, "quality": "GOOD"}},
        {"time": STAMP, "gases": {"h2": 40200, "c2h2": 1.5}, "units": {"h2": "ppb", "c2h2": "ppm"}},
        {"SIML1": {f"{g}ppm": {"mag": {"f": v}, "q": {"validity": "good"}, "t": STAMP} for g, v in BOTH.items()}},
        {"t": STAMP, "SIML1$MX$H2ppm$mag$f": 40.2, "SIML1$MX$C2H2ppm$mag$f": 1.5},
        {"timestamp": TIME, "values": [{"id": f"Bay.DGA.{g}", "v": v, "q": True} for g, v in BOTH.items()]},
        [{"n": gas, "v": value, "u": "ppm", "t": TIME} for gas, value in BOTH.items()],
        {"metrics": [{"name": "dga", "fields": BOTH, "tags": {}, "timestamp": TIME}]},
        {"transformer": "t1", "time": STAMP, **BOTH, "ch4": None, "co": "", "co2": "N/A", "c2h6": float("nan")},
        b'\xef\xbb\xbf{"time": "2027-01-04t08:00:00z",\r\n "h2": 4.02e1, "c2h2": 1.5}\r\n\0',
    ],
    ids=str,
)
def test_common_spellings_need_no_map(message):
    assert seen(decode(message)) == [("T1", TIME, BOTH)]


def test_a_field_map():
    message = {"hdr": {"unit": 7, "at": "04.01.2027 09:00"}, "ch": [402, {"value": 15, "q": 3}, 65535], "state": 3}
    fields = {
        "transformer": "hdr.unit",
        "time": "hdr.at",
        "quality": "state",
        "h2": "ch.0",
        "c2h2": "ch.1",
        "co": "ch.2",
    }
    options = {"fields": fields, "scale": 0.1, "good": [3], "time_format": "%d.%m.%Y %H:%M"}
    readings = decode(message, "gw/up", {"timezone": "Europe/Berlin"}, table={"topic": "gw/#"}, **options)
    assert seen(readings) == [("7", TIME, BOTH)]


def test_a_map_needs_only_the_odd_names():
    assert seen(decode({"time": STAMP, "wstoff": 40.2, "C2H2": 1.5}, fields={"h2": "wstoff"})) == [("T1", TIME, BOTH)]
    assert seen(decode({"time": STAMP, **BOTH, "co": 1}, fields={"co": ""})) == [("T1", TIME, BOTH)]


def test_a_mistyped_stamp_path_is_reported_and_the_gases_are_kept():
    bad = refusal({"time": STAMP, **BOTH}, fields={"time": "tiem"})
    assert "tiem" in bad.reason and seen(bad.kept) == [("T1", ARRIVED, BOTH)]


def test_two_tanks_in_one_message_are_never_mixed():
    message = json.dumps({"time": STAMP, "red": {"h2": 1, "co": 2}, "blue": {"h2": 3, "ch4": 4}}).encode()
    assert "two places" in refusal(message).reason
    tables = [
        {"type": "json", "transformer": f"{{transformer}}-{t}", "fields": {"h2": f"{t}.h2"}} for t in ("red", "blue")
    ]
    readings = load_inputs(Settings(inputs=tables)).decode("dga/J/reading", message, ARRIVED)
    assert seen(readings) == [("J-red", TIME, {"h2": 1, "co": 2}), ("J-blue", TIME, {"h2": 3, "ch4": 4})]


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ({"topic": "plant/+/red"}, "J"),
        ({"topic": "+/{transformer}/#"}, "J"),
        ({"topic": "plant/{bay}/{phase}", "transformer": "{bay}-{phase}"}, "J-red"),
        ({"topic": "plant/J/red", "transformer": "T5"}, "T5"),
        ({"topic": "plant/#"}, "from the message"),
    ],
)
def test_the_name_comes_from_the_topic_or_the_message(table, name):
    assert decode({"deviceId": "from the message", **BOTH}, "plant/J/red", table=table)[0].transformer == name


def test_a_message_that_contradicts_its_topic_is_refused_until_the_site_chooses():
    message = {"transformer": "T2", **BOTH}
    assert "fields.transformer" in refusal(message).reason
    assert decode(message, fields={"transformer": "transformer"})[0].transformer == "T2"
    assert decode(message, fields={"transformer": ""})[0].transformer == "T1"


def test_the_narrowest_filter_reads_a_topic():
    special = {"type": "json", "topic": "dga/T9/reading", "transformer": "T9", "scale": 10}
    inputs = load_inputs(Settings(inputs=[{"type": "topics"}, {"type": "json"}, special]))
    assert seen(inputs.decode("dga/T9/reading", b'{"h2": 4}', 5)) == [("T9", 5, {"h2": 40})]
    assert seen(inputs.decode("dga/T1/reading", b'{"h2": 4}', 5)) == [("T1", 5, {"h2": 4})]


@pytest.mark.parametrize(
    ("filters", "subscribed"),
    [
        (["a/b", "a/+"], ["a/+"]),
        (["a/+", "a/#"], ["a/#"]),
        (["a/+/#", "a/#"], ["a/#"]),
        (["a/+", "+/b"], ["a/+", "+/b"]),
    ],
)
def test_a_filter_inside_another_is_not_subscribed_twice(filters, subscribed):
    assert load_inputs(Settings(inputs=[{"type": "json", "topic": topic} for topic in filters])).topics == subscribed


def test_no_stamp_means_the_arrival():
    (reading,) = decode(BOTH)
    assert (reading.time, reading.stamped) == (ARRIVED, False)


@pytest.mark.parametrize(
    ("stamp", "year"),
    [(0, "1970"), (-5, "1970"), ("2099-01-01T00:00:00Z", "2099"), ("9999-12-31T23:59:59-12:00", "9999")],
)
def test_an_impossible_stamp_is_passed_on(stamp, year):
    (reading,) = decode({"time": stamp, **BOTH})
    assert iso(reading.time).startswith(year) and reading.stamped


@pytest.mark.parametrize("stamp", ["04/01/2027 08:00", "14.01.2027", "08:00", "soon", "0000-00-00 00:00:00", True])
def test_an_unreadable_stamp_does_not_stop_gas_analysis(stamp):
    bad = refusal({"time": stamp, **BOTH})
    assert "time_format" in bad.reason and seen(bad.kept) == [("T1", ARRIVED, BOTH)]


def test_local_stamps_in_the_repeated_hour_stay_apart():
    first = 1792888200  # 2026-10-25 00:30 UTC, which is 01:30 in London, as is the hour after
    for time in (first, first + 3600):
        (reading,) = decode({"time": "2026-10-25 01:30", **BOTH}, site={"timezone": "Europe/London"}, arrived=time + 9)
        assert reading.time == time


def test_invalid_markers_are_missing_and_never_zero():
    values = [decode({"h2": h2, "co": 1}, invalid=[65535])[0].ppm[0] for h2 in (120, 121, 65535, None, "65535", 122)]
    assert [None if isnan(value) else value for value in values] == [120, 121, None, None, None, 122]


@pytest.mark.parametrize("flag", ["bad", "Bad_CommFailure", False, "questionable", "0100000000000"])
def test_bad_quality(flag):
    assert seen(decode({"time": STAMP, **BOTH, "co": 9, "co_quality": flag})) == [("T1", TIME, BOTH)]
    bad = refusal({**BOTH, "quality": flag})
    assert "flags it as bad" in bad.reason and bad.transformer == "T1" and not bad.kept


def test_a_mapped_gas_keeps_the_flag_beside_it():
    assert seen(decode({"time": STAMP, **BOTH, "co": 0, "co_q": "bad"}, fields={"co": "co"})) == [("T1", TIME, BOTH)]


def test_a_flag_of_zero_is_not_guessed():
    message = {"time": STAMP, **BOTH, "quality": 0}
    assert "`good`" in refusal(message).reason
    assert seen(decode(message, good=[0])) == seen(decode(message, fields={"quality": ""})) == [("T1", TIME, BOTH)]
    assert "flags it as bad" in refusal(message, good=[192]).reason


@pytest.mark.parametrize("value", ["abc", True, "inf", float("inf"), 10**400, "1,234", {"value": 1, "unit": "mol"}])
def test_one_garbled_gas_costs_only_itself(value):
    bad = refusal({"time": STAMP, **BOTH, "co": value})
    assert bad.reason.startswith("co: ") and seen(bad.kept) == [("T1", TIME, BOTH)]
    assert not refusal({"time": STAMP, "co": value}).kept


@pytest.mark.parametrize("field", [{"CO (ppb)": 9000}, {"co": [1, 2]}, {"co": {"latest": 9}}])
def test_a_gas_that_is_not_understood_is_not_dropped_silently(field):
    bad = refusal({"time": STAMP, **BOTH, **field})
    assert "not understood" in bad.reason and seen(bad.kept) == [("T1", TIME, BOTH)]


def test_the_sample_follows_the_map():
    inputs = load_inputs(Settings(inputs=[{"type": "json", "fields": {"h2": "ch.a", "time": "ch.a.at"}}]))
    assert seen(inputs.decode(*inputs.samplers[0].sample(TIME), ARRIVED)) == [("T1", TIME, {"h2": 40.2})]


def test_several_readings_come_oldest_first():
    items = [{"ts": TIME + 60, "h2": 2}, {"ts": TIME, "h2": 1}]
    expected = [("T1", TIME, {"h2": 1}), ("T1", TIME + 60, {"h2": 2})]
    assert seen(decode(items)) == seen(decode({"time": TIME + 70, "readings": items})) == expected
    assert seen(decode({"a": {"log": items}}, readings="a.log", fields={"time": "ts"})) == expected
    assert "`readings`" in refusal({"log": items}).reason


def test_items_share_their_envelope():
    message = {"time": STAMP, "data": [{"asset": "A", "h2": 1}, {"asset": "B", "h2": 2}]}
    assert seen(decode(message, "gw", table={"topic": "gw"})) == [("A", TIME, {"h2": 1}), ("B", TIME, {"h2": 2})]


def test_several_devices_are_not_taken_for_the_topic_s_one():
    bad = refusal([{"device": "A", "time": TIME, "h2": 1}, {"device": "B", "time": TIME + 1, "h2": 200}])
    assert "2 devices" in bad.reason and not bad.kept


def test_one_bad_item_costs_only_itself():
    bad = refusal([{"time": TIME, "h2": 1}, {"time": TIME + 1, "h2": "x"}, 5, {"time": TIME + 2, "h2": 3}])
    assert bad.reason.startswith("reading 2 of 4") and [reading.ppm[0] for reading in bad.kept] == [1, 3]


def test_unstamped_readings_of_one_transformer_are_not_lost_silently():
    bad = refusal([{"h2": 1}, {"h2": 2}])
    assert "no stamp" in bad.reason and [reading.ppm[0] for reading in bad.kept] == [2]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "empty"),
        (b"offline", "not JSON"),
        (b'{"h2": "\xff"}', "not JSON"),
        ({"h2": 0, "status": "ERROR"}, "flags it as bad"),
        (b"40", "not a JSON object"),
        ({"temperature": 40}, "no gas among its fields ('temperature')"),
        (b"[" * 100_000, "nested more than 16"),
        (b'{"a":' * 17 + b"1" + b"}" * 17, "nested more than 16"),
        ([{"h2": 1}] * 10_001, "limit is 10000"),
        ({"h2": 1, "spectrum": [0] * 2001}, "more than 2000 fields"),
        ({"x": [0] * 1000, "readings": [{"h2": 1}] * 300}, "more than 200000 fields"),
        ({"k" * 300: {"h2": 1}}, "more than 256 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause_and_the_transformer(message, reason):
    bad = refusal(message)
    assert reason in bad.reason and bad.transformer == "T1" and not bad.kept


def test_the_size_limit():
    padded = json.dumps(BOTH).encode().ljust(MAX_MESSAGE_BYTES)
    assert decode(padded)
    assert f"limit is {MAX_MESSAGE_BYTES}" in refusal(padded + b" ").reason


@pytest.mark.parametrize("name", ["", "x" * 65, "a/b", "#", "a\nb", None, 1.5])
def test_a_name_that_cannot_be_a_topic_level_is_refused(name):
    bad = refusal({"transformer": name, **BOTH}, "gw", table={"topic": "gw"})
    assert "transformer" in bad.reason and bad.transformer is None


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"type": "jsno"}, "inputs.0.type: no plugin 'jsno'; installed are json, modbus, topics"),
        ({"feilds": {}}, "inputs.0.feilds: unknown key"),
        ({"fields": {"h3": "x"}}, "inputs.0.fields.h3"),
        ({"scale": {"h2": 0}}, "inputs.0.scale.h2: Input should be greater than 0$"),
        ({"fields": {"h2": "a", "co": "a"}}, "two gases are both read from 'a'"),
        ({"time_format": "%d %Q"}, "inputs.0.time_format: give a strptime format"),
        ({"topic": "a/#/b"}, "not an MQTT filter"),
        ({"topic": "a/T+"}, "whole level"),
        ({"topic": "$share/g/dga/+"}, "shared subscription"),
        ({"transformer": "{bay}"}, "no level {bay}"),
    ],
)
def test_a_bad_table_names_its_key(table, reason):
    with pytest.raises(InputError, match=reason):
        load_inputs(Settings(inputs=[{"type": "json"} | table]))


DEFAULT = load_inputs(Settings(inputs=[{"type": "json"}, {"type": "topics"}]))
KEYS = st.sampled_from(["h2", "CO", "time", "date", "value", "name", "q", "unit", "readings", "transformer", "", "."])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | KEYS
DOCUMENTS = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12
)


@given(DOCUMENTS.map(lambda document: json.dumps(document).encode()) | st.binary(), st.sampled_from(["reading", "h2"]))
def test_anything_gives_storable_readings_or_a_reason(payload, level):
    try:
        entries = DEFAULT.decode(f"dga/T1/{level}", payload, ARRIVED)
    except BadMessage as bad:
        assert "Input failed" not in bad.reason and bad.reason.encode()
        entries = bad.kept
    for reading in (getattr(entry, "reading", entry) for entry in entries):
        assert iso(reading.time) and all(type(value) is float and abs(value) != float("inf") for value in reading.ppm)


@given(st.dictionaries(st.sampled_from(GASES), st.floats(0, 1e5), min_size=1), st.integers(0, 4 * 10**9), st.booleans())
def test_values_arrive_unchanged(gases, time, as_text):
    message = {"time": iso(time)} | {gas: repr(value) if as_text else value for gas, value in gases.items()}
    (reading,) = DEFAULT.decode("dga/T1/reading", json.dumps(message).encode(), ARRIVED)
    assert reading.time == time and {g: v for g, v in zip(GASES, reading.ppm) if not isnan(v)} == gases
