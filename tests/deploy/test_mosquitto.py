"""The shipped broker configuration, against the real broker."""

import signal
import socket
import ssl

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.broker import wait_for
from support.deployed import Deployed

ROLES = {"T1": "monitor", "rtu": "gateway", "wall": "viewer", "duty": "operator"}
READING, COMMAND, EVENTS = "dga/T1/reading", "dgawatch/north/command", "dgawatch/north/events"


@pytest.fixture(scope="module")
def broker(program, tmp_path_factory):
    broker = Deployed(program, tmp_path_factory.mktemp("deployed"))
    broker.logins = {name: broker.login(role, name) for name, role in ROLES.items()}
    with broker:
        yield broker


def admitted(port, login=None, tls=None):
    client, answers = Client(CallbackAPIVersion.VERSION2), []
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
    if login:
        client.username_pw_set(*login)
    if tls:
        client.tls_set_context(tls)
    client.connect("127.0.0.1", port)
    wait_for(lambda: client.loop(0.05) or answers)
    client.disconnect()
    return bool(answers) and not answers[0].is_failure


def test_a_login_is_needed_and_the_network_needs_tls(broker):
    good = broker.logins["T1"]
    assert admitted(broker.tls_port, good, broker.trust())
    assert not admitted(broker.tls_port, ("T1", "guess"), broker.trust())
    assert not admitted(broker.tls_port, None, broker.trust())
    assert not admitted(broker.tls_port, good)
    assert not admitted(broker.port)


def test_the_certificate_has_only_the_names_given(broker):
    def shake(name):
        with socket.create_connection(("127.0.0.1", broker.tls_port)) as raw:
            broker.trust().wrap_socket(raw, server_hostname=name).close()

    shake("box.example.org")
    with pytest.raises(ssl.SSLCertVerificationError):
        shake("other.example.org")


@pytest.mark.parametrize(
    ("name", "writes", "reads"),
    [
        ("T1", [READING], []),
        ("rtu", [READING, "dga/T2/reading"], []),
        ("wall", [], [COMMAND, EVENTS]),
        ("duty", [COMMAND], [COMMAND, EVENTS]),
    ],
)
def test_each_role_reaches_only_its_topics(broker, name, writes, reads):
    topics = [READING, "dga/T2/reading", COMMAND, EVENTS, "dgawatch/north/T1/alarm/gassing"]
    agent, peer = broker.as_agent("#"), broker.remote(broker.logins[name], "#")
    peer.publish_all((topic, "peer") for topic in topics)
    # The broker keeps order, so what has not come before this last message never will.
    agent.publish_all([(COMMAND, "agent"), (EVENTS, "agent")])
    wait_for(lambda: any((m.topic, m.payload) == (EVENTS, b"agent") for m in agent.messages))
    assert [m.topic for m in agent.messages if m.payload == b"peer"] == writes
    peer.publish(READING, "a round trip")
    assert [m.topic for m in peer.messages if m.payload == b"agent"] == reads
    peer.close()


def test_the_agents_queue_outlasts_a_power_cut_and_a_stolen_client_id(broker):
    broker.as_agent("dga/+/reading", client_id="dgawatch-north").close()
    monitor = broker.remote(broker.logins["T1"], client_id="dgawatch-north")
    monitor.publish_all((READING, str(n)) for n in range(3000))
    monitor.close()
    saved = broker.folder / "mosquitto.db"
    broker.process.send_signal(signal.SIGUSR1)  # the periodic save, without the wait
    wait_for(lambda: saved.exists() and b"2999" in saved.read_bytes())
    broker.stop(kill=True)
    broker.start()
    agent = broker.as_agent("dga/+/reading", client_id="dgawatch-north")
    wait_for(lambda: len(agent.messages) >= 3000)
    assert [int(m.payload) for m in agent.messages] == list(range(3000))


def test_a_second_login_replaces_the_password_and_the_role(broker):
    old, new = broker.login("operator", "temp"), broker.login("viewer", "temp")
    broker.process.send_signal(signal.SIGHUP)
    wait_for(lambda: admitted(broker.port, new))
    assert not admitted(broker.port, old)
    acl = (broker.etc / "mosquitto/dgawatch/acl").read_text()
    assert acl.split("user temp\n")[1:] == ["topic read dgawatch/#\n"]


@pytest.mark.parametrize(
    "arguments",
    [("setup", "again"), ("login", "monitor", "#"), ("login", "viewer", "dgawatch"), ("login", "king", "T9"), ()],
)
def test_mistakes_change_nothing(broker, arguments):
    def files():
        return {path: path.read_bytes() for path in broker.etc.rglob("*") if path.is_file()}

    before, done = files(), broker.script(*arguments)
    assert (done.returncode, done.stderr[:10], files()) == (2, "broker.sh:", before)


def test_secrets_are_not_for_all_to_read(broker):
    open_to_all = {path.name for path in broker.etc.rglob("*") if path.is_file() and path.stat().st_mode & 0o004}
    assert open_to_all == {"broker.crt", "dgawatch.conf"}
