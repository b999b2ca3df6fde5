import socket
from importlib.resources import files
from math import nan

import pytest

from dgawatch.errors import InputError
from dgawatch.plugins import BadMessage, load_inputs
from dgawatch.readings import GASES, by_gas
from dgawatch.settings import Settings
from dgawatch.settings.loading import load_settings
from support.broker import free_port
from support.servers import ModbusDevice, words


def poller(port, profile, **options):
    table = {"type": "modbus", "transformer": "T1", "host": "127.0.0.1", "port": port, "timeout_s": 60}
    return load_inputs(Settings(inputs=[table | options | {"profile": profile}])).pollers[0]


def gases(registers, profile):
    with ModbusDevice(registers) as device:
        return by_gas(poller(device.port, profile).poll(5)[0].ppm, 9)


def test_the_shipped_example_beside_a_site_file(tmp_path):
    ppm = (40.2, 22.8, 0.0, 3.1, 12.5, 310.0, 3300.0)
    (tmp_path / "monitor.toml").write_text((files("dgawatch_config") / "monitor.example.toml").read_text())
    with ModbusDevice([*words("f", *ppm), 85, *words("I", 1799049600), 0]) as device:
        (tmp_path / "site.toml").write_text(
            f'[[inputs]]\ntype = "modbus"\ntransformer = "T1"\nhost = "127.0.0.1"\nport = {device.port}\n'
            'timeout_s = 60\nprofile = "monitor.toml"'
        )
        inputs = load_inputs(load_settings(tmp_path / "site.toml"))
        (reading,) = inputs.pollers[0].poll(1799049700)
        assert device.requests == [(4, 0, 18)] and inputs.topics == []
        assert (reading.ppm, reading.extras[2], reading.time, reading.stamped) == (ppm, 8.5, 1799049600, True)
        device.registers[-1] = 4
        with pytest.raises(BadMessage, match="quality register is 4"):
            inputs.pollers[0].poll(1799049800)


@pytest.mark.parametrize("order", ["big", "little"])
@pytest.mark.parametrize(
    ("kind", "code"),
    [("uint16", "H"), ("int16", "h"), ("uint32", "I"), ("int32", "i"), ("float32", "f"), ("float64", "d")],
)
def test_types_and_word_orders(kind, code, order):
    registers = words(code, 402)[:: 1 if order == "big" else -1]
    assert gases(registers, {"type": kind, "word_order": order, "scale": 0.1, "registers": {"h2": 0}}) == {"h2": 40.2}


def test_no_value_is_missing_and_never_zero_or_scaled():
    registers = [65535, *words("h", -32768), 9999, *words("f", nan, -999.9), 0]
    profile = {
        "type": "uint16",
        "scale": 0.1,
        "registers": {
            "h2": 0,
            "ch4": {"address": 1, "type": "int16"},
            "co": {"address": 2, "invalid": [9999]},
            "co2": {"address": 3, "type": "float32"},
            "c2h4": {"address": 5, "type": "float32", "invalid": [-999.9]},
            "c2h2": 7,
        },
    }
    assert gases(registers, profile) == {"c2h2": 0}


@pytest.mark.parametrize("ppm", [(12.5,), (40.2, 22.8, 0, 3.1, 12.5, 310, 3300)])
def test_the_wrong_word_order_is_not_taken_for_a_healthy_zero(ppm):
    profile = {"word_order": "little", "registers": dict(zip(GASES, range(0, 2 * len(ppm), 2)))}
    with pytest.raises(BadMessage, match="check `word_order`"):
        gases(words("f", *ppm), profile)


def test_one_absurd_gas_is_left_to_screening():
    assert gases(words("f", 40.2, 3e38), {"registers": {"h2": 0, "co": 2}}) == {"h2": 40.2, "co": 3e38}


def test_a_measurement_that_ends_between_two_requests_is_not_torn():
    with ModbusDevice([1, 0, 1]) as device:
        device.after_request = lambda: setattr(device, "registers", [2, 0, 2])
        (reading,) = poller(device.port, {"type": "uint16", "registers": {"h2": 0, "co": 2}}).poll(5)
        assert {request[1:] for request in device.requests} == {(0, 1), (2, 1)}
    assert (by_gas(reading.ppm), reading.time, reading.stamped) == ({"h2": 2, "co": 2}, 5, False)


def test_an_exception_reply_names_the_registers():
    with pytest.raises(BadMessage, match="holding registers 40001 to 40002: no such address"):
        gases([0, 0], {"registers": {"h2": 40001}})


def test_a_mute_monitor_times_out():
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(BadMessage) as caught:
        poller(mute.getsockname()[1], {"registers": {"h2": 0}}, timeout_s=0.2).poll(5)
    assert caught.value.transformer == "T1"


def test_polling_resumes_when_the_monitor_returns():
    device = ModbusDevice(words("f", 40))
    polling = poller(device.port, {"registers": {"h2": 0}})
    with pytest.raises(BadMessage, match="cannot connect"):
        polling.poll(5)
    with device:
        assert polling.poll(6)[0].ppm[0] == 40
    for now, blamed in ((900, None), (4000, "T1")):  # a short outage is logged, and raises no monitor alarm
        with pytest.raises(BadMessage) as caught:
            polling.poll(now)
        assert caught.value.transformer == blamed


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        ({"registers": {"h2": 0, "co": 1}}, "h2 and co both use register 1"),
        ({"registers": {"moisture": 0}}, "at least one gas"),
        ({"registers": {"h2": 65535}}, "past the last register"),
        ({"registers": {"h2": 0, "quality": 2}}, "go together"),
        ({"registers": {"h2": {"address": 0, "tpye": "int16"}}}, "inputs.0.profile.registers.h2.tpye: unknown key"),
        ("absent.toml", "absent.toml: No such file"),
    ],
)
def test_a_bad_profile_is_refused(profile, reason):
    with pytest.raises(InputError, match=reason):
        poller(free_port(), profile)
