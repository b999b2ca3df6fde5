import json
import os
import re
import socket
import subprocess
import sys
import urllib.request

import pytest

from dgawatch.readings import iso
from dgawatch.simulation.monitors import Fault, Unit, simulate
from support.broker import listening, wait_for

DEMO = [sys.executable, "-m", "dgawatch", "demo", "--seconds", "0"]


def test_the_simulated_substation(tmp_path):
    output, scratch = tmp_path / "output", tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    with output.open("w") as file, subprocess.Popen(DEMO, stdout=file, stderr=file, env=environment) as demo:
        try:
            wait_for(lambda: "Ctrl-C" in output.read_text() or demo.poll() is not None, 240, "the end of the play")
            text = output.read_text()
            for expected in (
                "A simulated substation",
                "sim-healthy  forecast: ",
                "sim-hot-spot  gassing alarm raised, care",
                r"sim-discharge  gassing alarm \w+, fault",
                "sim-bad-monitor  monitor alarm raised",
            ):
                assert re.search(expected, text), text
            assert not re.search(r"sim-healthy  \w+ alarm|sim-bad-monitor  (gassing|condition|forecast) alarm", text)
            url, port = re.search(r"Console: (\S+)", text)[1], int(re.search(r"Broker: +127.0.0.1:(\d+)", text)[1])
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as page:
                assert b"sim-discharge" in page.read()
            # A listener on every address would have this one too.
            socket.create_server(("127.0.0.2", port)).close()
        finally:
            demo.terminate()
    assert (demo.returncode, listening(port), list(scratch.iterdir())) == (0, False, [])


def test_exports_give_the_gas_alarms_of_a_replay_and_the_real_site_is_left_alone(tmp_path):
    readings = simulate(Unit("T1", faults=(Fault("D2", 40, 2, 80),)), 1_400_000_000, 45)
    rows = [f"{iso(r.time)};{';'.join(map(str, r.ppm))}\n".replace(".", ",") for r in readings]
    (export := tmp_path / "T1.csv").write_text("time;h2;ch4;c2h2;c2h4;c2h6;co;co2\n" + "".join(reversed(rows)))
    with socket.create_server(("127.0.0.1", 0)) as real:
        port = real.getsockname()[1]
        (site := tmp_path / "site.toml").write_text(
            f'[mqtt]\nport = {port}\n[console]\nport = {port}\n[[notifiers]]\ntype = "webhook"\n'
            f'url = "http://127.0.0.1:{port}/"\n'
        )

        def alarms(*command):
            done = subprocess.run([*command, export, "--json", "-c", site], capture_output=True, text=True, check=True)
            events = map(json.loads, done.stdout.splitlines())
            return [(e["time"], e["alarm"], e["severity"]) for e in events if e["event"] in ("raised", "escalated")]

        assert alarms(*DEMO, "--exit") == alarms(*DEMO[:3], "replay", "--no-refit") != []
        real.setblocking(False)
        with pytest.raises(BlockingIOError):
            real.accept()
    assert not (tmp_path / "data").exists()
