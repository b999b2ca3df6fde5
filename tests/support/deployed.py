"""A Mosquitto that runs the files of deploy/, as broker.sh installs them, moved to free ports on loopback."""

import getpass
import os
import ssl
import subprocess
from pathlib import Path

from support.broker import Broker, Peer, free_port

DEPLOY = Path(__file__).parents[2] / "deploy"


class Deployed(Broker):
    def __init__(self, program, folder):
        super().__init__(program("mosquitto"), folder)
        program("openssl")
        self.tls_port = free_port()
        self.etc = self.folder / "etc"
        self.certificate = self.etc / "mosquitto/dgawatch/broker.crt"
        self.password_file = self.etc / "dgawatch/mqtt.password"
        self.script("setup", "box.example.org").check_returncode()
        installed = self.etc / "mosquitto/conf.d/dgawatch.conf"
        ports = {"listener 1883": f"listener {self.port}", "listener 8883": f"listener {self.tls_port} 127.0.0.1"}
        self.configure(installed.name, installed.read_text(), ports)
        # The main file, as Debian has it.
        (self.folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {self.folder}/\n"
            f"include_dir {installed.parent}\n"
        )

    def configure(self, name, text, changes):
        for old, new in (changes | {" /etc/": f" {self.etc}/"}).items():
            assert old in text
            text = text.replace(old, new)
        (self.etc / "mosquitto/conf.d" / name).write_text(text)

    def script(self, *arguments):
        environment = os.environ | {"DESTDIR": str(self.folder)}
        return subprocess.run([DEPLOY / "broker.sh", *arguments], env=environment, capture_output=True, text=True)

    def login(self, role, name):
        done = self.script("login", role, name)
        assert done.returncode == 0, done.stderr
        return name, done.stdout.strip()

    def trust(self):
        return ssl.create_default_context(cafile=self.certificate)

    def remote(self, login, *topics, **options):
        """A client on the TLS listener."""
        self._clients.append(Peer(self.tls_port, *topics, login=login, tls=self.trust(), **options))
        return self._clients[-1]

    def as_agent(self, *topics, **options):
        return self.client(*topics, login=("dgawatch", self.password_file.read_text().strip()), **options)

    @property
    def mqtt(self):
        """The agent's `[mqtt]` keys."""
        return {"username": "dgawatch", "password.file": str(self.password_file)}
