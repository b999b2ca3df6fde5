"""The bundle, its install with no index, and an install from git, each used from outside the checkout."""

import json
import os
import subprocess
import sys
import time

import pytest

from dgawatch.readings import DAY
from dgawatch.simulation.monitors import Fault, Unit, simulate
from dgawatch.tables.writer import write_table
from support.agent import message
from support.broker import free_port
from support.deployed import DEPLOY, Deployed

pytestmark = pytest.mark.packaging

OUTSIDE = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "DGAWATCH_CONFIG")}


def run(*command, status=0, **environment):
    done = subprocess.run(command, env=OUTSIDE | environment, cwd="/", capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stick") / "a bundle"
    run(DEPLOY / "bundle.sh", folder, PYTHON=sys.executable)
    return folder


def install(bundle, root, *options, status=0):
    # Any attempt to reach an index would go to a proxy that is not there.
    proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{free_port()}") | {"no_proxy": ""}
    return run(bundle / "install.sh", *options, status=status, PYTHON=sys.executable, DESTDIR=str(root), **proxies)


def raises_alarms(dgawatch, broker, monitor, name):
    """`replay` and `run` each report a discharge."""
    readings = simulate(Unit(name, faults=(Fault("D1", 40, 2, 80),)), int(time.time()) - 45 * DAY, 45)
    with (table := broker.folder / "table.csv").open("w") as file:
        write_table(readings, file)
    events = map(json.loads, run(dgawatch, "replay", table, "--json", "--no-refit").stdout.splitlines())
    assert ("gassing", "fault") in [(event["alarm"], event["severity"]) for event in events]

    room = broker.as_agent(f"dgawatch/east/{name}/#", "dgawatch/east/agent")
    with subprocess.Popen([dgawatch, "run"], env=OUTSIDE, cwd="/") as agent:
        try:
            room.expect("dgawatch/east/agent", online=True, ok=True)
            monitor.publish_all(map(message, readings))
            room.expect(f"dgawatch/east/{name}/alarm/gassing", severity="fault")
            room.expect(f"dgawatch/east/{name}/forecast", note=None)
        finally:
            agent.terminate()
    assert agent.returncode == 0


def test_the_offline_install_and_then_one_from_git_raise_alarms(bundle, program, tmp_path):
    broker = Deployed(program, tmp_path)
    login, root = broker.login("gateway", "rtu"), broker.folder
    install(bundle, root, "--site", "east")
    site = root / "etc/dgawatch/site.toml"
    site.write_text(site.read_text().replace("1883", str(broker.port)).replace("8750", str(free_port())))
    dgawatch, python = root / "usr/local/bin/dgawatch", root / "opt/dgawatch/current/bin/python"
    assert run(python, "-c", "import dgawatch; print(dgawatch.__file__)").stdout.startswith(str(root))
    with broker:
        run(dgawatch, "check")
        raises_alarms(dgawatch, broker, monitor := broker.remote(login), "T1")

        if not (DEPLOY.parent / ".git").exists():
            pytest.skip("the wheel works; this is no git checkout to install from")
        # The same environment spares installing the dependencies twice.
        run(python, "-m", "pip", "uninstall", "--yes", "dgawatch")
        run(python, "-c", "import dgawatch_config", status=1)
        run(python, "-m", "pip", "install", f"git+{DEPLOY.parent.as_uri()}")
        raises_alarms(dgawatch, broker, monitor, "T2")


def test_a_failed_upgrade_leaves_the_running_release(bundle, tmp_path):
    home = tmp_path / "root/opt/dgawatch"
    (home / "release-old").mkdir(parents=True)
    (home / "current").symlink_to("release-old")
    broken = tmp_path / "broken"
    (broken / "wheels").mkdir(parents=True)
    for path in (bundle / "install.sh", *bundle.glob("wheels/pip-*"), *bundle.glob("wheels/dgawatch-*")):
        (broken / path.relative_to(bundle)).symlink_to(path)
    sums = (bundle / "SHA256SUMS").read_text().splitlines(keepends=True)
    (broken / "SHA256SUMS").write_text("".join(sums))
    assert "the bundle is damaged" in install(broken, tmp_path / "root", status=2).stderr
    (broken / "SHA256SUMS").write_text("".join(line for line in sums if "/pip-" in line))
    assert "No matching distribution" in install(broken, tmp_path / "root", status=1).stderr
    assert sorted(path.name for path in home.iterdir()) == ["current", "release-old"]
    assert (home / "current").resolve().name == "release-old"
