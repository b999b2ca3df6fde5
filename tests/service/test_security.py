"""TLS, client certificates and passwords, against a real Mosquitto."""

import subprocess
from contextlib import closing

import pytest
import trustme

from dgawatch.errors import InputError
from dgawatch.service.agent import Agent
from dgawatch.settings.loading import load_settings
from support.agent import Site
from support.broker import Broker, free_port, wait_for
from support.field import command, healthy, messages

PASSWORD = "c0rrect-h0rse"


def test_tls_checks_the_broker_and_proves_the_agent(program, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "stranger.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "broker.pem")
    authority.issue_cert("agent").private_key_and_cert_chain_pem.write_to_path(tmp_path / "agent.pem")
    listener = (
        f"listener {port} 127.0.0.1\ncafile {tmp_path}/ca.pem\n"
        f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.pem\nrequire_certificate true"
    )
    good = {"port": port, "ca_file": "ca.pem", "cert_file": "agent.pem"}
    with Broker(program("mosquitto"), tmp_path, listener) as broker, closing(Site(tmp_path, port)) as site:
        site.mqtt = good | {"ca_file": "stranger.pem"}
        site.start(until="disconnected")
        site.problem("certificate verify failed")
        site.mqtt = good | {"host": "localhost"}
        site.reload()
        site.problem("Hostname mismatch")
        site.mqtt = {"port": port, "ca_file": "ca.pem"}
        site.reload()
        wait_for(lambda: "peer did not return a certificate" in (broker.folder / "log").read_text())
        assert not site.logged("connected")
        site.mqtt = good
        site.reload()
        wait_for(lambda: site.logged("subscribed"))
        room = broker.client(f"{site.root}/T1/forecast")
        room.publish_all(messages(healthy(days=200)))
        site.settle(1200)
        room.expect(f"{site.root}/T1/forecast")


def test_a_password_from_a_file_or_the_environment_is_used_and_never_shown(program, tmp_path):
    (tmp_path / "passwords").write_text(f"agent:{PASSWORD}\nroom:room\n")
    subprocess.run([program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    (tmp_path / "secret").write_text(f"{PASSWORD}\n")
    with (
        Broker(program("mosquitto"), tmp_path, f"password_file {tmp_path}/passwords", anonymous=False) as broker,
        closing(Site(tmp_path, broker.port, mqtt={"username": "agent", "password.env": "WORD"})) as site,
    ):
        room = broker.client("#", login=("room", "room"))
        site.start(until="disconnected", env={"WORD": f"not {PASSWORD}"})
        site.problem("the broker refused the connection: Not authorized")
        site.mqtt = {"port": broker.port, "username": "agent", "password.file": "secret"}
        site.reload()
        room.expect(f"{site.root}/agent", ok=True)
        shown = [site.get("/health")[1], site.get("/metrics")[1], site.cli("status").stdout, str(room.messages)]
        site.stop()
    stored = [path.read_bytes().decode("latin-1") for path in site.data_dir.iterdir()]
    assert not any(PASSWORD in text for text in [*shown, *stored, site.log_file.read_text()])


@pytest.mark.parametrize(("denied", "fields"), [("events", {"test": True}), ("T1/status", {"transformer": "T1"})])
def test_what_the_broker_refuses_is_kept_and_reported(program, tmp_path, denied, fields):
    rules = tmp_path / "acl"
    rules.write_text(f"topic readwrite #\ntopic deny dgawatch/north/{denied}\n")
    with (
        # With no limit on its queue, Mosquitto hangs up in place of refusing.
        Broker(program("mosquitto"), tmp_path, f"acl_file {rules}\nmax_queued_messages 1000") as broker,
        closing(Site(tmp_path, broker.port, mqtt={"protocol": "5"}, tables="[transformers.T1]")) as site,
    ):
        site.start(patch="from dgawatch.service import publisher as p; p.RETRY_EVENT_S = p.RETRY_OTHER_S = 0.5")
        room = broker.client(f"{site.root}/#")
        room.publish(f"{site.root}/command", command("test_alarm"))
        room.expect(f"{site.root}/reply", ok=True)
        assert not site.problem("the broker refuses")["ok"] and site.logged("publish_refused")
        rules.write_text("topic readwrite #\n")
        broker.reload()
        room.expect(f"{site.root}/{denied}", timeout=20, **fields)
        wait_for(lambda: site.health()["ok"] and not site.count("outbox"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('host = "broker.invalid"\nusername = "a"\npassword = "b"', "in the clear"),
        ('password = "b"', "needs a username"),
        ('username = "a"\npassword.file = "absent"', "absent"),
        ('ca_file = "absent.pem"', "ca_file"),
        ('cert_file = "site.toml"', "cert_file"),
        ('key_file = "key.pem"', "needs cert_file"),
        ('tls = false\nca_file = "ca.pem"', "contradicts"),
    ],
)
def test_unsafe_or_unusable_settings_are_refused_before_anything_is_opened(tmp_path, keys, words):
    (tmp_path / "site.toml").write_text(f"[mqtt]\n{keys}\n")
    with pytest.raises(InputError, match=words):
        Agent(load_settings(tmp_path / "site.toml"))
    assert not (tmp_path / "data").exists()
