import socket
import traceback
from base64 import b64decode

import pytest
from structlog.testing import capture_logs

from dgawatch.errors import InputError
from dgawatch.payloads import Event
from dgawatch.plugins import Notifier, Undelivered, load_notifiers
from dgawatch.settings import Settings
from dgawatch.settings.loading import load_settings
from support.broker import free_port
from support.servers import MailServer, WebServer, certificate

TOKEN = "s3cr3t-t0ken"
EVENT = Event(
    id="e1",
    occurrence="o1",
    time="2014-09-21T03:00:00Z",
    site="north",
    transformer="J-yellow",
    alarm="gassing",
    event="raised",
    severity="fault",
    cause="D1",
    active=True,
    acknowledged=False,
    message="Acetylene rose from 0.5 to 8.0 ppm.",
    advice="Ring Søren.",
    evidence={},
)


def changed(**fields):
    return EVENT.model_copy(update=fields)


def webhook(url="http://127.0.0.1/", **options):
    return load_notifiers(Settings(notifiers=[{"type": "webhook", "url": url, "timeout_s": 60, **options}]))[0]


def mail(port, **options):
    table = {"type": "email", "host": "127.0.0.1", "port": port, "from": "Box <box@example.org>", "to": "a@example.org"}
    return load_notifiers(Settings(timezone="Europe/London", notifiers=[table | {"timeout_s": 60} | options]))[0]


def failure(notifier):
    """All that a log could show of a failed delivery."""
    with pytest.raises(Undelivered) as caught:
        notifier.send(EVENT)
    shown = "".join(traceback.format_exception(caught.value)) + repr(notifier)
    assert TOKEN not in shown
    return str(caught.value)


@pytest.mark.parametrize(
    ("options", "fields", "wanted"),
    [
        ({}, {"severity": "care"}, True),
        ({}, {"event": "escalated"}, True),
        ({}, {"event": "updated"}, False),
        ({}, {"event": "cleared"}, False),
        ({}, {"event": "updated", "reminder": 1}, True),
        ({"events": ["cleared"]}, {"event": "cleared"}, True),
        ({"min_severity": "fault"}, {"severity": "care"}, False),
        ({"min_severity": "fault"}, {"severity": "danger"}, True),
        ({"alarms": ["monitor"]}, {}, False),
        ({"from_reminder": 2}, {}, False),
        ({"from_reminder": 2}, {"event": "updated", "reminder": 1}, False),
        ({"from_reminder": 2}, {"event": "updated", "reminder": 2}, True),
        ({"from_reminder": 2, "min_severity": "danger"}, {"test": True}, True),
    ],
)
def test_who_is_told(options, fields, wanted):
    assert webhook(**options).wants(changed(**fields)) is wanted


def test_a_webhook_gets_the_event_with_secrets_from_a_file_and_the_environment(tmp_path, monkeypatch):
    with WebServer() as server:
        monkeypatch.setenv("HOOK", f"{server.url}/hook?key={TOKEN}")
        (tmp_path / "token").write_text(f"Bearer {TOKEN}\r\n")
        (tmp_path / "site.toml").write_text(
            '[[notifiers]]\ntype = "webhook"\nurl = { env = "HOOK" }\nheaders.Authorization = { file = "token" }'
        )
        load_notifiers(load_settings(tmp_path / "site.toml"))[0].send(EVENT)
    ((_, path, headers, body),) = server.requests
    assert Event.model_validate(body) == EVENT and body["schema"] == 1
    assert (path, headers["Authorization"]) == (f"/hook?key={TOKEN}", f"Bearer {TOKEN}")
    assert (headers["Content-Type"], headers["Idempotency-Key"]) == ("application/json", "e1")


def test_a_login_in_the_url():
    with WebServer() as server:
        webhook(server.url.replace("//", "//box:p%40ss@")).send(EVENT)
    assert b64decode(server.requests[0][2]["Authorization"].removeprefix("Basic ")) == b"box:p@ss"


@pytest.mark.parametrize("status", [302, 307, 401, 500])
def test_only_2xx_is_delivery(status):
    with WebServer(status) as server:
        assert f"HTTP {status}" in failure(webhook(f"{server.url}/{TOKEN}", headers={"Authorization": TOKEN}))
    assert len(server.requests) == 1


def test_absent_and_mute_servers_fail():
    assert "refused" in failure(webhook(f"http://127.0.0.1:{free_port()}/{TOKEN}"))
    assert "refused" in failure(mail(free_port()))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1]
        assert "no answer in 0.2 s" in failure(webhook(f"http://127.0.0.1:{port}/{TOKEN}", timeout_s=0.2))
        assert "timed out" in failure(mail(port, timeout_s=0.2))


def test_https_is_verified(tmp_path):
    context, authority = certificate(tmp_path)
    with WebServer(tls=context) as server:
        assert "certificate verify failed" in failure(webhook(server.url))
        webhook(server.url, ca_file=authority).send(EVENT)
    assert len(server.accepted) == 1


def test_a_letter():
    with MailServer() as server:
        notifier = mail(server.port, to=["a@example.org", "Bé <b@example.org>"])
        for event in (EVENT, EVENT, changed(id="e2", event="updated", reminder=1), changed(test=True)):
            notifier.send(event)
    readers, (first, again, reminder, test) = server.letters[0][0], [letter for _, letter in server.letters]
    assert readers == ["a@example.org", "b@example.org"]
    assert first["Subject"] == "FAULT north J-yellow: gassing alarm (D1) raised"
    assert all(text in first.get_content() for text in (EVENT.message, EVENT.advice, "2014-09-21 04:00 BST", "o1"))
    assert first["Message-ID"] == again["Message-ID"] != reminder["Message-ID"]
    assert reminder["Subject"].endswith("not acknowledged, reminder 1") and test["Subject"].startswith("TEST ")


@pytest.mark.parametrize("name", ["=?utf-8?q?x=0D=0ABcc:_c@example.org?=", "变压器 1"])
def test_a_name_stays_text_in_the_subject(name):
    with MailServer() as server:
        mail(server.port).send(changed(transformer=name))
    ((readers, letter),) = server.letters
    assert readers == ["a@example.org"] and letter["Bcc"] is None and name[2:] in letter["Subject"]


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_starttls_is_verified_before_the_login(tmp_path):
    context, authority = certificate(tmp_path)
    options = {"security": "starttls", "username": "box", "password": TOKEN}
    with MailServer(login=("box", TOKEN), tls_context=context) as server:
        assert "certificate verify failed" in failure(mail(server.port, **options))
        options["ca_file"] = authority
        assert "refused the username or password" in failure(mail(server.port, **options | {"username": "other"}))
        mail(server.port, **options).send(EVENT)
    assert len(server.letters) == 1


def test_tls_from_the_start_and_no_fallback_to_plain_text(tmp_path):
    context, authority = certificate(tmp_path)
    with MailServer(ssl_context=context) as server, MailServer() as plain:
        mail(server.port, security="tls", ca_file=authority).send(EVENT)
        assert "STARTTLS" in failure(mail(plain.port, security="starttls"))
    assert (len(server.letters), len(plain.letters)) == (1, 0)


def test_one_refused_reader_costs_the_others_nothing():
    with MailServer() as server, capture_logs() as logs:
        notifier = mail(server.port, to=["a@example.org", "grey@example.org", "gone@example.org"])
        server.refuse = {"grey@example.org": "451 later", "gone@example.org": "550 unknown"}
        assert "grey@example.org (451)" in failure(notifier)
        del server.refuse["grey@example.org"]
        notifier.send(EVENT)
        notifier.send(changed(id="e2"))
        assert "gone@example.org (550)" in failure(mail(server.port, to="gone@example.org"))
    a, grey = "a@example.org", "grey@example.org"
    assert [readers for readers, _ in server.letters] == [[a], [grey], [a, grey]]
    assert "gone@example.org (550)" in logs[-1]["reason"]


def test_a_full_mailbox_does_not_hold_back_the_next_alarm():
    with MailServer() as server, capture_logs() as logs:
        notifier = mail(server.port, to=["a@example.org", "full@example.org"])
        server.refuse = {"full@example.org": "452 full"}
        failure(notifier)
        failure(notifier)
        notifier.send(EVENT)
    assert len(server.letters) == 1 and logs[0]["event"] == "email_not_delivered"


def test_a_careless_plugin_cannot_leak_its_secret():
    class Careless:
        def send(self, event):
            raise RuntimeError(f"cannot use {TOKEN!r}")

    options = webhook(headers={"Key": TOKEN}).options
    assert failure(Notifier("careless", options, Careless())) == "RuntimeError: cannot use '***'"


HOOK = {"type": "webhook", "url": f"http://127.0.0.1/{TOKEN}"}
MAIL = {"type": "email", "host": "mail.example.org", "from": "a@example.org", "to": "b@example.org"}


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ([HOOK, HOOK], "give each its own `name`"),
        ([HOOK | {"from_reminder": 99}], "never be sent anything"),
        ([HOOK | {"url": f"ftp://127.0.0.1/{TOKEN}"}], "url: give an http"),
        ([HOOK | {"url": f"http://127.0.0.1:{TOKEN}/"}], "url: give an http"),
        ([HOOK | {"url": f"http://127.0.0.1/a b{TOKEN}"}], "url: give an http"),
        ([HOOK | {"url": {"env": "DGAWATCH_UNSET"}}], "no secret in the environment variable DGAWATCH_UNSET"),
        ([HOOK | {"url": {"file": "absent"}}], "absent: No such file"),
        ([HOOK | {"headers": {"Key": f"{TOKEN}\nMore: 1"}}], "headers.Key: it must be one line"),
        ([HOOK | {"tokn": TOKEN}], "notifiers.0.tokn: unknown key"),
        ([HOOK | {"ca_file": "absent.pem"}], "ca_file: absent.pem"),
        ([MAIL | {"username": "box", "password": TOKEN, "security": "none"}], "in the clear"),
        ([MAIL | {"password": TOKEN}], "go together"),
        ([MAIL | {"to": "a@example.org, b@example.org"}], "several as a list"),
    ],
)
def test_a_bad_table_is_refused_without_showing_its_secrets(tables, reason):
    settings = Settings(notifiers=tables)
    with pytest.raises(InputError, match=reason) as caught:
        load_notifiers(settings)
    assert TOKEN not in "".join(traceback.format_exception(caught.value)) + repr(settings) + str(settings)
