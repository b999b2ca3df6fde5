"""A whole site in one process, on loopback: an embedded broker, the agent, its monitors and a control room."""

import json
import math
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from dgawatch.errors import InputError
from dgawatch.payloads import Event, Forecast
from dgawatch.readings import EXTRAS, GASES, Reading, iso
from dgawatch.service.agent import Agent
from dgawatch.service.topics import Topics
from dgawatch.settings import Settings
from dgawatch.settings.console import Console
from dgawatch.settings.service import Mqtt
from dgawatch.storage.reading import StoreReader

LOOPBACK = "127.0.0.1"
# The embedded broker keeps only so much for a slow subscriber, so the monitors stay this close to the agent.
MAX_UNREAD = 5000
PATIENCE_S = 120


class Stalled(RuntimeError):
    pass


class Stage:
    def __init__(self, agent: Agent, client: Client) -> None:
        self.agent, self._client = agent, client
        self._inbox: SimpleQueue[MQTTMessage] = SimpleQueue()
        self._sent = 0
        self._heard: set[str] = set()
        topics = Topics(agent.settings.site)
        wanted = [topics.of(None, "events"), topics.of("+", "forecast")]

        def subscribe(*_: object) -> None:
            client.subscribe([(topic, 1) for topic in wanted])

        client.on_connect = subscribe
        client.on_message = lambda _client, _data, message: self._inbox.put(message)
        self._subscribed = threading.Event()
        client.on_subscribe = lambda *_: self._subscribed.set()

    def open(self) -> None:
        """Start the agent once the control room listens, and return once the agent does."""
        if not self._subscribed.wait(PATIENCE_S):
            raise Stalled("the embedded broker does not answer")
        self.agent.start()
        list(self._until(lambda: self.agent.heartbeat().ok))

    def send(self, reading: Reading) -> Iterator[Event | Forecast]:
        """Publish as a monitor would, and give what the agent has published meanwhile."""
        values = zip(GASES + EXTRAS, reading.ppm + reading.extras)
        payload = {"time": iso(reading.time)} | {key: value for key, value in values if not math.isnan(value)}
        self._client.publish(f"dga/{reading.transformer}/reading", json.dumps(payload), qos=1)
        self._sent += 1
        if self._sent % 100 == 0:
            yield from self._until(lambda: self._unread() < MAX_UNREAD)
        yield from self.listen(0)

    def listen(self, seconds: float) -> Iterator[Event | Forecast]:
        deadline = time.monotonic() + seconds
        with suppress(Empty):
            while message := self._inbox.get(timeout=max(deadline - time.monotonic(), 0)):
                if message.topic.endswith("/forecast"):
                    yield Forecast.model_validate_json(message.payload)
                elif (event := Event.model_validate_json(message.payload)).id not in self._heard:
                    self._heard.add(event.id)
                    yield event
        if breakdowns := self.agent.breakdowns():
            raise Stalled("; ".join(breakdowns))

    def finish(self) -> Iterator[Event | Forecast]:
        """Wait until every reading is analysed and every event has come back through the broker."""

        def done() -> bool:
            with self.store() as store:
                return not self._unread() and all(event.id in self._heard for _, event in store.events(limit=1))

        yield from self._until(done)

    def store(self) -> StoreReader:
        return StoreReader(self.agent.settings.data_dir)

    def _unread(self) -> int:
        figures = self.agent.heartbeat().figures
        return self._sent - (figures.messages - figures.backlog if figures else 0)

    def _until(self, ready: Callable[[], bool]) -> Iterator[Event | Forecast]:
        deadline = time.monotonic() + PATIENCE_S
        while not ready():
            if time.monotonic() > deadline:
                raise Stalled(f"the agent made no progress in {PATIENCE_S} s")
            yield from self.listen(0.05)


@contextmanager
def staged(site: Settings) -> Iterator[Stage]:
    """Run with the site's tuning, and with none of its broker, inputs, notifiers or history."""
    try:
        from iotcore import Broker
    except ImportError as error:
        raise InputError("the demo needs its embedded broker: pip install 'dgawatch[demo]'") from error
    with ExitStack() as held:
        port = _free_port()
        own = {
            "data_dir": Path(held.enter_context(tempfile.TemporaryDirectory(prefix="dgawatch-demo-"))),
            "mqtt": Mqtt(host=LOOPBACK, port=port),
            "console": Console(host=LOOPBACK, port=_free_port(site.console.port)),
            "inputs": (),
            "notifiers": (),
        }
        agent = Agent(site.model_copy(update=own))
        # Left to itself, the broker would listen on every address.
        held.enter_context(Broker(port=port, listen=LOOPBACK, max_payload_size=1 << 20))
        client = Client(CallbackAPIVersion.VERSION2, "demo-control-room")
        stage = Stage(agent, client)
        client.connect(LOOPBACK, port)
        client.loop_start()
        held.callback(client.loop_stop)
        held.callback(client.disconnect)
        held.callback(agent.stop)
        stage.open()
        yield stage


def _free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return _free_port()
