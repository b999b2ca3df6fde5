"""Sends the outbox to the broker: queued messages in order, then whatever is newest for each retained topic."""

import sqlite3
import time
from collections import deque
from math import inf

from dgawatch.service.link import Link
from dgawatch.service.logs import log
from dgawatch.service.topics import Topics
from dgawatch.storage import outbox
from dgawatch.storage.outbox import Letter

WINDOW = 20
# After a refusal. A retry sends every retained topic again, so only an event is worth a quick one.
RETRY_EVENT_S, RETRY_OTHER_S = 30, 600


class Publisher:
    def __init__(self, db: sqlite3.Connection, link: Link, topics: Topics) -> None:
        self._db, self._link, self._topics = db, link, topics
        self._saved = self._delivered = outbox.cursor(db, outbox.BROKER)
        self._connection = 0
        self._in_flight: deque[tuple[int, Letter | None]] = deque()
        self._queued = self._retained = self._resent_up_to = 0  # sequence numbers
        self._more = True
        self._retry_at, self._event_refused = inf, False
        self.problem: str | None = None

    @property
    def idle(self) -> bool:
        """Whether the broker has confirmed everything."""
        return not self._more and not self._in_flight

    def wake(self) -> None:
        self._more = True

    def pump(self) -> None:
        if not self._link.connected:
            return
        if self._connection != self._link.connections:
            self._in_flight.clear()
            self._connection = self._link.connections
            self._start_over()
        self._collect()
        if not self._in_flight and time.monotonic() > self._retry_at:
            self._start_over()
        while self._more and (room := WINDOW - len(self._in_flight)) > 0:
            if letters := outbox.queued(self._db, self._queued, room):
                self._queued = letters[-1].seq
                for letter in letters:
                    self._send(letter, queued=True)
            elif letters := outbox.retained(self._db, self._retained, room):
                self._retained = letters[-1].seq
                for letter in letters:
                    # An alarm that changed since connecting has just gone out through the queue.
                    if letter.seq <= self._resent_up_to or not letter.channel.startswith(outbox.ALARM):
                        self._send(letter, queued=False)
            else:
                self._more = False

    def say(self, topic: str, payload: str, retain: bool) -> None:
        """Publish something that is only true now, and so is not kept for later."""
        self.pump()
        if self._link.connected:
            self._in_flight.append((self._link.publish(topic, payload, retain), None))

    def save(self) -> None:
        """Record what the broker has confirmed. Until then, a restart sends it again."""
        if self._delivered != self._saved:
            outbox.advance(self._db, outbox.BROKER, self._delivered)
            self._saved = self._delivered

    def _start_over(self) -> None:
        # Even a broker that kept the session may have gone back to an older save, so every retained topic is sent.
        self._queued, self._retained, self._more = self._delivered, 0, True
        self._resent_up_to = outbox.last_retained(self._db)
        self._retry_at, self._event_refused, self.problem = inf, False, None

    def _send(self, letter: Letter, queued: bool) -> None:
        topic = self._topics.of(letter.transformer, letter.channel)
        packet = self._link.publish(topic, letter.payload, retain=letter.transformer is not None)
        self._in_flight.append((packet, letter if queued else None))

    def _collect(self) -> None:
        while self._in_flight and self._in_flight[0][0] in self._link.answers:
            packet, letter = self._in_flight.popleft()
            answer = self._link.answers.pop(packet)
            if answer.is_failure:  # only MQTT 5 can say so
                if self.problem is None:
                    log.error("publish_refused", reason=str(answer))
                self.problem = f"the broker refuses what the agent publishes: {answer}"
                self._event_refused |= letter is not None and letter.channel == outbox.EVENTS
                retry_s = RETRY_EVENT_S if self._event_refused else RETRY_OTHER_S
                self._retry_at = min(self._retry_at, time.monotonic() + retry_s)
            if letter and not self._event_refused:
                self._delivered = letter.seq
