"""A passing look at the broker, under a client id of its own so that the agent keeps its session."""

import secrets
import time
from collections import deque
from collections.abc import Sequence
from typing import Self

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from dgawatch.errors import InputError
from dgawatch.service.client import new_client
from dgawatch.service.topics import Topics
from dgawatch.settings import Settings

ANSWER_S = 10


class Unreachable(Exception):
    """The broker cannot be used; the text says why."""


class Listener:
    """Messages are read only as they are asked for, so a flood waits at the broker."""

    def __init__(self, settings: Settings, topics: Sequence[str]) -> None:
        self._mqtt = mqtt = settings.mqtt
        self._topics = list(topics) or [Topics(settings.site).command]
        self._where = f"{mqtt.host}:{mqtt.port}"
        self._answers: deque[list[ReasonCode]] = deque()
        self._messages: deque[MQTTMessage] = deque()
        self._client = new_client(mqtt, f"dgawatch-check-{secrets.token_hex(4)}")
        self._client.on_connect = lambda _, __, flags, reason, ___: self._answers.append([reason])
        self._client.on_subscribe = lambda _, __, packet, reasons, ___: self._answers.append(reasons)
        self._client.on_message = lambda _, __, message: self._messages.append(message)

    @property
    def summary(self) -> str:
        how = (" over TLS" if self._mqtt.encrypted else "") + (f" as {self._mqtt.username}" * bool(self._mqtt.username))
        return f"{self._where}{how}; subscribed to {', '.join(self._topics)}"

    def __enter__(self) -> Self:
        try:
            self._client.connect(self._mqtt.host, self._mqtt.port, self._mqtt.keepalive_s)
        except (OSError, UnicodeError) as error:
            raise Unreachable(f"cannot reach {self._where}: {error}") from error
        (verdict,) = self._answer()
        if verdict.is_failure:
            raise Unreachable(f"{self._where} refused the connection: {verdict}")
        try:
            self._client.subscribe([(topic, 1) for topic in self._topics])
        except ValueError as error:
            raise InputError(f"{', '.join(self._topics)!r} is not an MQTT filter") from error
        for topic, granted in zip(self._topics, self._answer()):
            if granted.value != 1:
                what = "refused it" if granted.is_failure else "grants only QoS 0, so readings can be lost"
                raise Unreachable(f"the subscription to {topic}: {self._where} {what}")
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()

    def _answer(self) -> list[ReasonCode]:
        deadline = time.monotonic() + ANSWER_S
        while not self._answers:
            closed = self._client.loop(0.25)
            if not self._answers and (closed or time.monotonic() > deadline):
                what = "closed the connection" if closed else f"did not answer in {ANSWER_S} s"
                raise Unreachable(f"{self._where} {what}; check `port`, `tls`, `protocol` and the client certificate")
        return self._answers.popleft()

    def next(self, wait_s: float) -> MQTTMessage | None:
        if not self._messages and self._client.loop(wait_s):
            raise Unreachable(f"lost the connection to {self._where}")
        return self._messages.popleft() if self._messages else None
