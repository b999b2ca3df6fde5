"""The connection to the broker.

Only connecting, which blocks, has a thread. All else runs on the agent's loop, so an acknowledgement cannot race a
reconnection. Each connection has a new client, so no packet id or unsent message outlives its connection.
"""

import selectors
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from paho.mqtt.client import ConnectFlags, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from dgawatch.plugins import MAX_MESSAGE_BYTES, MAX_TOPIC_LENGTH
from dgawatch.service.client import Session
from dgawatch.service.health import Heartbeat
from dgawatch.service.logs import log
from dgawatch.service.topics import Topics
from dgawatch.settings import Settings
from dgawatch.storage.journal import Row, unreadable

BATCH, BATCH_BYTES = 1000, 1 << 20
# While nothing can be stored. Some brokers do not keep to their own window, so it is no bound.
MAX_HELD, MAX_HELD_BYTES = 5000, 8 << 20
FIRST_RETRY_S, LAST_RETRY_S = 0.2, 15.0


class Link:
    def __init__(self, settings: Settings, filters: Sequence[str], former_filters: Sequence[str]) -> None:
        self.inbox: list[tuple[Row, int, bool]] = []  # received and not yet stored, with packet id and DUP flag
        self.answers: dict[int, ReasonCode] = {}  # the broker's, to what was published on this connection
        self.connections = 0
        self.subscribed = False
        self.deaf = False  # leave what arrives with the broker, for the next run
        self.problem: str | None = "not yet connected to the broker"
        self._session: Session | None = None
        self._dialling: Future[Session] | None = None
        self._unacknowledged: list[int] = []
        self._held_bytes = 0
        self._overflowed = False
        self._opened_at = self._retry_at = 0.0
        self._retry_s = FIRST_RETRY_S
        self._refusal = ""
        self._expect_session = bool(former_filters)
        self._filters = list(former_filters)
        self._unwanted: set[str] = set()
        self.reconfigure(settings, filters)

    def reconfigure(self, settings: Settings, filters: Sequence[str]) -> None:
        """Takes effect at the next connection."""
        self._settings, self._topics = settings, Topics(settings.site)
        former, self._filters = self._filters, [*filters, self._topics.command]
        self._unwanted = (self._unwanted | set(former)) - set(self._filters)
        self._dialling, self._retry_at = None, 0.0

    @property
    def filters(self) -> list[str]:
        """What the session at the broker may be subscribed to."""
        return [*self._filters, *sorted(self._unwanted)]

    @property
    def connected(self) -> bool:
        return self._session is not None and self._session.is_connected()

    def turn(self, wait_s: float, read: bool = True) -> int:
        """Wait for the socket, read and write what it allows, and return how many messages arrived."""
        session = self._session or self._dial(wait_s)
        if session is None:
            return 0
        before, failed = len(self.inbox), False
        if (socket := session.socket()) is not None:
            with selectors.PollSelector() as selector:
                selector.register(socket, selectors.EVENT_READ | selectors.EVENT_WRITE * session.want_write())
                ready = not session.drained or selector.select(wait_s)
            if ready and read:
                most, most_bytes = before + BATCH, self._held_bytes + BATCH_BYTES
                for _ in range(2 * BATCH):
                    failed = bool(session.loop_read())
                    if failed or session.drained or len(self.inbox) >= most or self._held_bytes >= most_bytes:
                        break
        if failed or session.loop_write() or session.loop_misc():
            self._lose(self._refusal or "lost the connection to the broker")
        return len(self.inbox) - before

    def stored(self) -> None:
        """The inbox is committed: acknowledge it."""
        self.inbox, self._held_bytes = [], 0
        if self._session and self._unacknowledged:
            self._session.acknowledge(self._unacknowledged)
            self._unacknowledged = []
        if self._overflowed:
            self._lose("reconnecting, so that the broker sends again what could not be held")

    def publish(self, topic: str, payload: str, retain: bool) -> int:
        """The packet id under which the broker's answer will come. Only while connected."""
        assert self._session
        return self._session.publish(topic, payload, qos=1, retain=retain).mid

    def hang_up(self, said_goodbye: bool = False) -> None:
        """Without a goodbye that the broker has confirmed, the will is left to say that the agent is offline."""
        if self._session and said_goodbye:
            self._session.disconnect()
        self._forget("disconnected from the broker")

    def _dial(self, wait_s: float) -> Session | None:
        if self._dialling is None and time.monotonic() >= self._retry_at:
            self._dialling = Future()
            threading.Thread(target=self._open, args=(self._dialling,), name="dial", daemon=True).start()
        if self._dialling is None:
            time.sleep(wait_s)
            return None
        try:
            error = self._dialling.exception(wait_s)
        except TimeoutError:
            return None
        dialled, self._dialling = self._dialling, None
        self._opened_at, self._refusal = time.monotonic(), ""
        if error:
            self._lose(f"cannot reach the broker at {self._settings.mqtt.host}:{self._settings.mqtt.port}: {error}")
        else:
            self._session = dialled.result()
        return self._session

    def _open(self, result: Future[Session]) -> None:
        site, mqtt = self._settings.site, self._settings.mqtt
        try:
            session = Session(mqtt, mqtt.client_id or f"dgawatch-{site}")
            will = Heartbeat(site=site, online=False, ok=False, problems=["the broker lost the agent"])
            session.will_set(self._topics.agent, will.model_dump_json(), qos=1, retain=True)
            session.on_connect, session.on_message = self._on_connect, self._on_message
            session.on_subscribe, session.on_unsubscribe = self._on_subscribe, lambda *_: self._unwanted.clear()
            session.on_publish = self._on_publish
            session.open()
        except Exception as error:
            result.set_exception(error)
        else:
            result.set_result(session)

    def _lose(self, why: str) -> None:
        if why != self.problem:
            log.warning("disconnected", reason=why)
        self._forget(why)
        # Only a connection that lasted resets the delay: two agents under one client id throw each other off at once.
        now = time.monotonic()
        self._retry_s = FIRST_RETRY_S if now - self._opened_at > 2 else min(1.5 * self._retry_s, LAST_RETRY_S)
        self._retry_at = now + self._retry_s

    def _forget(self, why: str) -> None:
        # The inbox stays: if the broker has lost the session, it holds the only copies.
        if self._session and (socket := self._session.socket()):
            socket.close()
        self._session, self.problem, self.subscribed = None, why, False
        self._unacknowledged, self.answers, self._overflowed = [], {}, False

    def _on_connect(self, client: Any, _: object, flags: ConnectFlags, reason: ReasonCode, __: object) -> None:
        if reason.is_failure:
            self._refusal = f"the broker refused the connection: {reason}"
            return
        self.connections += 1
        log.info("connected", host=self._settings.mqtt.host, port=self._settings.mqtt.port)
        if self._expect_session and not flags.session_present:
            log.warning("session_lost", reason="the broker had forgotten the session, and what it queued for the agent")
        self._expect_session = True
        if self._unwanted:
            client.unsubscribe(sorted(self._unwanted))
        client.subscribe([(wanted, 1) for wanted in self._filters])

    def _on_subscribe(self, _: object, __: object, ___: int, granted: list[ReasonCode], ____: object) -> None:
        faults = [
            f"{wanted} was refused" if answer.is_failure else f"{wanted} is at QoS 0, so readings can be lost"
            for wanted, answer in zip(self._filters, granted)
            if answer.value != 1
        ]
        self.subscribed, self.problem = True, f"the subscription to {'; '.join(faults)}" if faults else None
        (log.error if faults else log.info)("subscribed", topics=self._filters, problem=self.problem)

    def _on_publish(self, _: object, __: object, packet: int, reason: ReasonCode, ___: object) -> None:
        self.answers[packet] = reason

    def _on_message(self, _: object, __: object, message: MQTTMessage) -> None:
        if self.deaf or self._overflowed:
            return
        if len(self.inbox) >= MAX_HELD or self._held_bytes >= MAX_HELD_BYTES:
            self._overflowed = True
            return
        try:
            topic = message.topic
        except UnicodeDecodeError as error:
            topic = bytes(error.object).decode(errors="replace")
        if message.qos:
            self._unacknowledged.append(message.mid)
        if topic.startswith(self._topics.root) and topic != self._topics.command:
            return  # the agent's own output, caught by a wide filter
        payload, now = message.payload, int(time.time())
        if len(payload) > MAX_MESSAGE_BYTES:
            reason = f"the message is larger than the limit of {MAX_MESSAGE_BYTES} bytes"
            row = unreadable(topic[:MAX_TOPIC_LENGTH], now, None, reason)
        else:
            row = Row("retained" if message.retain else "message", topic, now, bytes(payload))
        self._held_bytes += len(row.body) + len(topic)
        self.inbox.append((row, message.mid, message.dup))
