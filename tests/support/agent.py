"""`dgawatch run` as a process of its own, with its site file and data in a test's folder."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress

from dgawatch.readings import GASES, iso
from dgawatch.storage.reading import StoreReader
from support.broker import free_port, wait_for


def message(reading):
    """The topic and payload with which a monitor would send this Reading."""
    gases = {gas: value for gas, value in zip(GASES, reading.ppm) if value == value}
    return f"dga/{reading.transformer}/reading", {"time": iso(reading.time), **gases}


class Site:
    """`with Site(tmp_path, broker.port) as site` runs the agent until the block ends.

    `top` holds keys for the top of the site file and `tables` more tables; `mqtt`, `service` and `console` hold keys
    for those tables. Refits are off unless `service={"refit": True}`.
    """

    def __init__(self, folder, port, name="north", top="", tables="", mqtt=None, service=None, console=None):
        self.folder, self.name, self.top, self.tables, self.process = folder, name, top, tables, None
        self.mqtt = {"port": port, **(mqtt or {})}
        self.service = {"refit": False, **(service or {})}
        self.console = {"port": free_port(), **(console or {})}
        self.file, self.data_dir, self.log_file = folder / "site.toml", folder / "data", folder / "agent.log"
        self.url = f"http://127.0.0.1:{self.console['port']}"
        self.root = f"dgawatch/{name}"
        folder.mkdir(parents=True, exist_ok=True)
        self.write()

    def write(self):
        """Write the site file again, after a change to the attributes."""
        lines = [f"site = {json.dumps(self.name)}", self.top]
        for table in ("mqtt", "service", "console"):
            lines += [f"[{table}]", *(f"{key} = {json.dumps(value)}" for key, value in getattr(self, table).items())]
        self.file.write_text("\n".join([*lines, self.tables, ""]))

    def start(self, until="subscribed", env=None, patch=None):
        """Write the site file, start the agent and wait until it logs `until`. `patch` is code to run in it first."""
        self.write()
        program = ("-c", f"{patch}\nfrom dgawatch.cli import main; main()") if patch else ("-m", "dgawatch")
        before = len(self.logged(until))
        with self.log_file.open("ab") as log:
            command = [sys.executable, *program, "run", "-c", self.file]
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, **(env or {})})
        if until:
            wait_for(lambda: len(self.logged(until)) > before or self.process.poll() is not None, what=until)
            assert self.process.poll() is None, self.log_file.read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(90)

    def kill(self):
        self.stop(signal.SIGKILL)

    def reload(self):
        self.write()
        self.process.send_signal(signal.SIGHUP)

    def cli(self, *arguments):
        """Run another dgawatch command on this site."""
        command = [sys.executable, "-m", "dgawatch", *map(str, arguments), "-c", self.file]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    def logged(self, event):
        """The log lines so far that have this event name."""
        lines = self.log_file.read_text().split("\n")[:-1] if self.log_file.exists() else []
        return [json.loads(line) for line in lines if f'"event": "{event}"' in line]

    def get(self, path):
        """The status code and text of a page of the agent's."""
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def health(self):
        return json.loads(self.get("/health")[1])

    def problem(self, words):
        """The agent's health, once it lists a problem with these words."""

        def listed():
            with suppress(OSError):  # the console is away for a moment during a reload
                health = self.health()
                return any(words in problem for problem in health["problems"]) and health

        return wait_for(listed, what=f"the problem {words!r}")

    def store(self):
        return StoreReader(self.data_dir)

    def count(self, table="readings"):
        with self.store() as store:
            return store.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    def settle(self, readings, timeout=90):
        """Wait until this many readings are stored and the journal is empty."""
        wait_for(lambda: self.count() >= readings and not self.count("journal"), timeout, f"{readings} readings")

    def __enter__(self):
        self.start()
        return self

    def close(self):
        if self.process:
            self.kill()

    def __exit__(self, *_):
        self.close()
