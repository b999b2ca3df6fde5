import pytest

from dgawatch.errors import InputError
from dgawatch.plugins import BadMessage, load_inputs
from dgawatch.readings import by_gas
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
