"""What can be checked of the systemd unit and the container files without running them."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from support.deployed import DEPLOY


def test_systemd_accepts_the_unit_and_finds_it_hardened(program, tmp_path):
    unit = tmp_path / "dgawatch.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("/opt/dgawatch/current/bin", str(Path(sys.executable).parent)))
    for check in (["verify"], ["security", "--offline=true", "--threshold=25"]):
        done = subprocess.run([program("systemd-analyze"), *check, unit], capture_output=True, text=True)
        assert (done.returncode, unit.name in done.stderr) == (0, False), done.stdout + done.stderr


def test_the_image_is_given_every_file_that_the_wheel_needs():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {Path(path).parts[0] for path in (*wheel["packages"], *wheel["force-include"])}
    needed |= {"pyproject.toml", "constraints.txt", project["project"]["readme"]}
    recipe = (DEPLOY / "Containerfile").read_text()
    copied = {source for line in re.findall(r"(?m)^COPY ([^-].*)", recipe) for source in line.split()[:-1]}
    assert needed == copied == set(re.findall(r"(?m)^!(.*)", (DEPLOY / "Containerfile.dockerignore").read_text()))
    assert int(re.findall(r"(?m)^USER (\d+)", recipe)[-1]) > 0


def test_compose_mounts_what_exists_or_broker_sh_makes():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    made = {"./site/etc/mosquitto", "./site/etc/dgawatch", *compose["volumes"]}
    for service in compose["services"].values():
        assert service["read_only"] and service["cap_drop"] == ["ALL"]
        for volume in service["volumes"]:
            source = volume.partition(":")[0]
            assert source in made or (DEPLOY / source).is_file()
