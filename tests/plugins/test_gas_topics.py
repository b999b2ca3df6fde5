import pytest

from dgawatch.errors import InputError
from dgawatch.plugins import BadMessage, load_inputs
from dgawatch.readings import by_gas
from dgawatch.screening.assembly import Assembly
from dgawatch.settings import Settings


def inputs(**options):
    return load_inputs(Settings(inputs=[{"type": "topics", **options}]))


@pytest.mark.parametrize(
    ("level", "payload", "time"),
    [
        ("h2", b"40.2", None),
        ("Hydrogen", b" 40,2 ppm\r\n", None),
        ("H2ppm", b'"40.2"', None),
        ("H2", b'{"value": 40.2, "ts": 1799049600000, "quality": 192}', 1799049600),
        ("h2", b'{"H2": 40.2, "time": "2027-01-04T08:00:00Z"}', 1799049600),
        ("H2ppm", b'{"mag": {"f": 40.2}, "q": {"validity": "good"}, "t": 1799049600}', 1799049600),
    ],
)
def test_a_part(level, payload, time):
    (part,) = inputs(gases=["h2", "co"], within_s=60).decode(f"dga/T1/{level}", payload, 99)
    assert (part.expected, part.within_s) == (("h2", "co"), 60)
    reading = part.reading
    assert (reading.transformer, by_gas(reading.ppm)) == ("T1", {"h2": 40.2})
    assert (reading.time, reading.stamped) == (time or 99, bool(time))


def test_own_names_and_scale():
    own = inputs(topic="rtu/7/{gas}", transformer="T7", names={"c2h2": "AI_03"}, scale={"c2h2": 0.1})
    assert own.topics == ["rtu/7/+"]
    assert by_gas(own.decode("rtu/7/AI_03", b"15", 0)[0].reading.ppm) == {"c2h2": 1.5}


def test_other_measurements_are_passed_over():
    assert inputs().decode("dga/T1/oil_temperature", b"61", 0) == []
    assert inputs().decode("dga/T1/moisture", b"null", 0) == []


@pytest.mark.parametrize("payload", [b"null", b"NaN", b"-1", b'{"v": 40, "q": false}'])
def test_no_value_is_missing(payload):
    assert by_gas(inputs(invalid=[-1]).decode("dga/T1/h2", payload, 0)[0].reading.ppm) == {}


@pytest.mark.parametrize("payload", [b"", b"forty", b"true", b"[1, 2]", b'{"co": 4}', b'{"value": 4', b"\xff\xfe"])
def test_a_refusal_names_the_gas_and_the_transformer(payload):
    with pytest.raises(BadMessage, match=r"^h2: ") as caught:
        inputs().decode("dga/T1/h2", payload, 0)
    assert caught.value.transformer == "T1"


@pytest.mark.parametrize(("topic", "reason"), [("dga/+/h2", "{gas}"), ("dga/{gas}", "{transformer}")])
def test_the_topic_must_say_which_gas_of_which_transformer(topic, reason):
    with pytest.raises(InputError, match=reason):
        inputs(topic=topic)


def assembled(messages):
    """The readings that these (arrival, topic level, value) make."""
    decode, assembly = inputs(gases=["h2", "co", "co2"]).decode, Assembly()
    parts = [part for time, level, value in messages for part in decode(f"dga/T1/{level}", b"%d" % value, time)]
    return [reading for part in parts for reading in assembly.add(part, part.reading.time)]


def cycles(levels, every_s):
    """Three cycles of a gateway. Each value is the number of its cycle."""
    return [(cycle * every_s + i, level, cycle) for cycle in (1, 2, 3) for i, level in enumerate(levels)]


def test_moisture_after_the_gases_joins_the_next_reading_and_makes_none_of_its_own():
    readings = assembled(cycles(["h2", "co", "co2", "moisture"], 3600))
    assert [by_gas(reading.ppm) for reading in readings] == [dict.fromkeys(["h2", "co", "co2"], n) for n in (1, 2, 3)]
    assert [reading.extras[2] for reading in readings[1:]] == [1, 2]


def test_joining_a_gateway_in_mid_cycle_comes_right():
    assert by_gas(assembled(cycles(["h2", "co", "co2"], 60)[1:])[-1].ppm) == {"h2": 3, "co": 3, "co2": 3}
