"""A real Mosquitto on loopback, and ordinary clients of it."""

import getpass
import json
import signal
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from random import SystemRandom

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


def free_port():
    """Below the range from which the kernel numbers outgoing connections, one of which could take it meanwhile."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", SystemRandom().randrange(12_000, 32_000)))
            return probe.getsockname()[1]


def wait_for(condition, timeout=90, what=None):
    """The first true value of `condition()`."""
    deadline, pause = time.monotonic() + timeout, 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(pause := min(pause * 1.5, 0.05))
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    """`with Broker(program("mosquitto"), tmp_path) as broker`. `config` is more lines for mosquitto.conf."""

    def __init__(self, program, folder, config="", persistence=False, anonymous=True):
        self.program, self.port, self.process, self._clients = program, free_port(), None, []
        self.folder = folder / f"broker-{self.port}"
        self.folder.mkdir(parents=True)
        lines = [
            f"user {getpass.getuser()}",
            f"listener {self.port} 127.0.0.1",
            f"allow_anonymous {str(anonymous).lower()}",
            f"persistence {str(persistence).lower()}",
            f"persistence_location {self.folder}/",
            "max_queued_messages 0",
            "set_tcp_nodelay true",
            config,
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([self.program, "-c", self.folder / "mosquitto.conf"], stderr=log)
        wait_for(lambda: self.process.poll() is not None or listening(self.port), what="the broker")
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def client(self, *topics, **options):
        """A connected Peer that is subscribed to these filters. It is closed with the broker."""
        self._clients.append(Peer(self.port, *topics, **options))
        return self._clients[-1]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.stop(kill=True)


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    retain: bool

    @property
    def json(self):
        return json.loads(self.payload)


class Peer:
    """A monitor or a control room. With a `client_id` its session outlives its connection."""

    def __init__(self, port, *topics, client_id="", login=None, tls=None):
        self.messages, self._ready = [], False
        self.client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        self.client.max_inflight_messages = 0
        self.client.reconnect_delay_set(0.05, 0.2)
        if login:
            self.client.username_pw_set(*login)
        if tls:
            self.client.tls_set_context(tls)

        def ready(*_):
            self._ready = True

        self.client.on_connect = (lambda client, *_: client.subscribe([(t, 1) for t in topics])) if topics else ready
        self.client.on_subscribe = ready
        self.client.on_message = lambda _, __, m: self.messages.append(Message(m.topic, bytes(m.payload), m.retain))
        self.client.connect("127.0.0.1", port)
        # Otherwise a publication that follows an acknowledgement waits 40 ms, which hides the agent's own delay.
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.loop_start()
        wait_for(lambda: self._ready, what="a connection to the broker")

    def publish(self, topic, payload, retain=False):
        """Publish bytes, text or a dictionary at QoS 1, and wait until the broker has it."""
        self.publish_all([(topic, payload)], retain)

    def publish_all(self, messages, retain=False):
        messages = list(messages)
        for first in range(0, len(messages), 1000):
            wait_for(self.client.is_connected, what="a connection to the broker")
            sent = [
                self.client.publish(topic, json.dumps(payload) if isinstance(payload, dict) else payload, 1, retain)
                for topic, payload in messages[first : first + 1000]
            ]
            wait_for(sent[-1].is_published, what="the broker's acknowledgement")

    def on(self, topic):
        """The JSON payloads so far on this topic."""
        return [message.json for message in list(self.messages) if message.topic == topic and message.payload]

    def expect(self, topic, timeout=90, **fields):
        """The first JSON payload on this topic with these fields, once there is one."""

        def found():
            return next((p for p in self.on(topic) if fields.items() <= p.items()), None)

        return wait_for(found, timeout, f"{fields} on {topic}")

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
