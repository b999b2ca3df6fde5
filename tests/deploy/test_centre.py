"""Two sites, each an agent on its own Mosquitto, bridged to a control centre's by the shipped files."""

import select
import socket
import threading
import time
from contextlib import ExitStack, suppress

from jsonschema import Draft202012Validator

from dgawatch.readings import DAY, iso
from dgawatch.schemas import json_schema
from dgawatch.simulation.monitors import Fault, Unit, simulate
from support.agent import Site, message
from support.broker import wait_for
from support.deployed import DEPLOY, Deployed


class Line:
    """The wide-area link. While it is down it swallows what is sent, as a failing one does before anyone notices."""

    def __init__(self, far_port):
        self.far_port, self.up, self.ends = far_port, True, {}
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.hang_up, self.done = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self.carry, daemon=True)
        self.thread.start()

    def carry(self):
        while not self.done.is_set():
            for end in select.select([self.listener, *self.ends], [], [], 0.02)[0]:
                with suppress(OSError, KeyError):
                    if end is self.listener:
                        near, far = end.accept()[0], socket.create_connection(("127.0.0.1", self.far_port))
                        self.ends |= {near: far, far: near}
                    elif not (data := end.recv(65536)):
                        self.ends.pop(self.ends.pop(end), None)
                    elif self.up:
                        self.ends[end].sendall(data)
            if self.hang_up.is_set():
                while self.ends:
                    self.ends.popitem()[0].close()

    def close(self):
        self.done.set()
        self.thread.join()
        self.listener.close()


def retained(broker, login):
    """What a newcomer to this broker is told of the transformers."""
    peer = broker.remote(login, "dgawatch/#")
    peer.publish("barrier", "")
    peer.publish("barrier", "")
    peer.close()
    return {m.topic: m.payload for m in peer.messages if m.retain and m.topic.count("/") > 2}


def test_the_centre_ends_with_every_event_and_the_right_state(program, tmp_path):
    names = ("north", "south")
    start = int(time.time()) - 60 * DAY
    readings = simulate(Unit("T1", faults=(Fault("D1", 50, 2, 80),)), start, 60)
    before, during = readings[:270], readings[270:]
    centre = Deployed(program, tmp_path)
    brokers = {name: Deployed(program, tmp_path) for name in names}
    with ExitStack() as held:
        line = Line(centre.tls_port)
        held.callback(line.close)
        for name, broker in brokers.items():
            broker.certificate.with_name("centre.crt").write_bytes(centre.certificate.read_bytes())
            answers = {"CENTRE:8883": f"127.0.0.1:{line.port}", "SITE": name, "PASSWORD": centre.login("site", name)[1]}
            answers |= {"restart_timeout 5 30": "restart_timeout 1"}
            broker.configure("bridge.conf", (DEPLOY / "mosquitto/bridge.conf").read_text(), answers)
        duty = centre.login("operator", "duty")
        viewers = {broker: broker.login("viewer", "wall") for broker in (centre, *brokers.values())}
        logins = {name: broker.login("monitor", "T1") for name, broker in brokers.items()}
        room = held.enter_context(centre).remote(duty, "dgawatch/#")
        sites, monitors = {}, {}
        for name, broker in brokers.items():
            monitors[name] = held.enter_context(broker).remote(logins[name])
            site = Site(tmp_path / name, broker.port, name, mqtt=broker.mqtt, console={"enabled": False})
            sites[name] = held.enter_context(site)

        def links():
            return [room.on(f"dgawatch/{name}/link")[-1:] for name in names]

        def events(name):
            with sites[name].store() as store:
                return [event.id for _, event in reversed(store.events())]

        def heard(name):
            return list(dict.fromkeys(event["id"] for event in room.on(f"dgawatch/{name}/events")))

        for name in names:
            monitors[name].publish_all(map(message, before))
            room.expect(f"dgawatch/{name}/T1/status", time=iso(before[-1].time), state="normal")
        assert links() == [[1], [1]]

        line.up = False
        for name in names:
            local = brokers[name].as_agent(f"dgawatch/{name}/T1/status")
            monitors[name].publish_all(map(message, during))
            local.expect(f"dgawatch/{name}/T1/status", time=iso(during[-1].time))
        line.hang_up.set()
        wait_for(lambda: links() == [[0], [0]], what="the centre to see both links down")
        assert all(events(name) and not heard(name) for name in names)
        brokers["north"].stop()
        brokers["north"].start()
        line.up = True
        line.hang_up.clear()

        wait_for(lambda: links() == [[1], [1]], what="both links")
        alarm = room.expect("dgawatch/south/events", alarm="gassing", severity="fault")
        command = {"action": "acknowledge", "id": "c1", "time": iso(int(time.time())), "by": "duty"}
        command |= {"transformer": "T1", "occurrence": alarm["occurrence"]}
        room.publish("dgawatch/south/command", command)
        room.expect("dgawatch/south/reply", id="c1", ok=True)
        room.expect("dgawatch/south/T1/alarm/gassing", acknowledged=True)
        wait_for(lambda: all(heard(name) == events(name) for name in names), what="every event, in order")

        def at_the_sites():
            return {topic: payload for b in brokers.values() for topic, payload in retained(b, viewers[b]).items()}

        wait_for(lambda: retained(centre, viewers[centre]) == at_the_sites(), what="the same retained state")
        assert {f"dgawatch/{name}/T1/{leaf}" for name in names for leaf in ("status", "forecast", "alarm/gassing")} <= {
            *retained(centre, viewers[centre])
        }
        assert not room.on("dgawatch/north/T1/alarm/gassing")[-1]["acknowledged"]

        # All that the centre was sent also fits the published schemas.
        for schema, leaf in {
            "event": "events",
            "forecast": "T1/forecast",
            "status": "T1/status",
            "agent": "agent",
            "command": "command",
            "reply": "reply",
        }.items():
            Draft202012Validator(json_schema(schema)).validate(room.on(f"dgawatch/south/{leaf}")[-1])
