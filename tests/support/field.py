"""Simulated readings for tests of the live agent, and a link that can be cut."""

import json
import socket
import threading
import time
from contextlib import closing, suppress
from operator import attrgetter

from dgawatch.readings import DAY, iso
from dgawatch.simulation.monitors import Fault, Unit, simulate
from dgawatch.storage import journal
from dgawatch.storage.database import open_to_write, prepare
from support.agent import message

START = 19_000 * DAY
ARCING = (Fault("D1", 40, 2, 120),)


def healthy(name="T1", days=5, start=START):
    return simulate(Unit(name), start, days)


def arcing(name="T1", days=45, start=START):
    """Forty quiet days, then a discharge."""
    return simulate(Unit(name, faults=ARCING), start, days)


def messages(*series):
    return [message(reading) for reading in sorted((r for own in series for r in own), key=attrgetter("time"))]


def journalled(data_dir, readings, stamp=lambda time: time):
    """Journal these as messages that each arrived at its own time, and that a monitor stamped by `stamp`."""
    rows = [
        journal.Row("message", topic, reading.time, json.dumps(payload | {"time": iso(stamp(reading.time))}).encode())
        for reading, (topic, payload) in zip(readings, map(message, readings))
    ]
    with closing(open_to_write(prepare(data_dir))) as db:
        journal.append(db, rows)


def command(action, transformer="T1", **more):
    return {
        "id": action,
        "time": iso(int(time.time())),
        "by": "ada",
        "action": action,
        "transformer": transformer,
        **more,
    }


def events(site, transformer=None):
    """The stored events as they were published, oldest first."""
    with site.store() as store:
        return [event.model_dump(mode="json") for _, event in reversed(store.events(transformer))]


def first_copies(received):
    """Events in the order of their first delivery. A redelivery must be the same in every field."""
    seen = {}
    for event in received:
        assert seen.setdefault(event["id"], event) == event
    return list(seen.values())


class Relay:
    """A TCP relay to a port on loopback. `cut` breaks the link, and `mute` loses what the client sends."""

    def __init__(self, port):
        self._target, self._sockets, self.up, self.muted = port, [], True, False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def mute(self):
        self.muted = True

    def cut(self):
        self.up = False
        while self._sockets:
            _close(self._sockets.pop())

    def restore(self):
        self.up, self.muted = True, False

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                if not self.up:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._target))
                self._sockets += [client, server]
                for source, sink in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=(source, sink, source is client), daemon=True).start()

    def _copy(self, source, sink, from_client):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not (from_client and self.muted):
                    sink.sendall(data)
        _close(sink)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _close(self._listener)
        self.cut()


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
