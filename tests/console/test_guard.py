import socket
import ssl
import subprocess
import sys
import tomllib
import urllib.request
from base64 import b64encode

import pytest
import trustme

from dgawatch.console.logins import hash_password
from dgawatch.errors import InputError
from dgawatch.settings.loading import load_settings
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import record
from support.stores import ask, console, status

USERS = {"ann": hash_password("pässword:1", rounds=10), "bo": hash_password("another one", rounds=10)}
COMMAND = {"action": "degassed", "transformer": "T1", "by": "ann"}


def basic(name, password):
    return "Basic " + b64encode(f"{name}:{password}".encode()).decode()


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    record(folder, [], [status("T1")])
    return folder


@pytest.fixture(scope="module")
def url(data_dir):
    with console(data_dir) as server:
        yield server.url


@pytest.fixture(scope="module")
def locked(data_dir):
    with console(data_dir, users=USERS, names=["Box.example"]) as server:
        yield server.url


def test_it_listens_on_loopback_by_default(url):
    assert url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("line", ['host = "0.0.0.0"', 'host = "::"', 'host = "box.example"', 'names = ["box.example"]'])
def test_serving_others_without_a_login_is_refused(tmp_path, line):
    (tmp_path / "site.toml").write_text(f"[console]\n{line}\n")
    with pytest.raises(InputError, match="needs a login"):
        load_settings(tmp_path / "site.toml")


def test_a_plain_password_is_refused_and_not_repeated(tmp_path):
    (tmp_path / "site.toml").write_text('[console.users]\nann = "open sesame"\n')
    with pytest.raises(InputError, match="dgawatch password") as refusal:
        load_settings(tmp_path / "site.toml")
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize("path", ["/", "/api/transformers", "/health", "/metrics", "/static/console.css"])
def test_only_our_own_host_names_are_served(url, path):
    for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:8750", "192.0.2.1", "[", ""):
        assert ask(url, path, host=host).status == 400
    for host in ("localhost:9000", "LOCALHOST", "127.0.0.1", "[::1]:8750"):
        assert ask(url, path, host=host).status == 200


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),
        ({"content_type": "text/plain"}, 415),
        ({"content_type": "application/x-www-form-urlencoded"}, 415),
    ],
)
def test_an_action_from_another_site_never_reaches_the_journal(url, data_dir, headers, code):
    assert ask(url, "/api/commands", COMMAND, **headers).status == code
    with StoreReader(data_dir) as store:
        assert store.db.execute("SELECT count(*) FROM journal").fetchone() == (0,)


def test_pages_cannot_be_framed_or_load_from_outside(url):
    policy = ask(url, "/").headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy


@pytest.mark.parametrize("path", ["/", "/api/transformers", "/metrics"])
def test_a_login_guards_every_page(locked, path):
    assert ask(locked, path, authorization=basic("ann", "pässword:1"), host="box.example").status == 200
    wrong = [basic("ann", "pässword"), basic("bo", "pässword:1"), basic("nobody", "pässword:1"), "Basic é", "Basic", ""]
    assert {ask(locked, path, authorization=header).status for header in wrong} == {401}


def test_a_stranger_learns_only_whether_the_agent_is_well(locked):
    assert ask(locked, "/health").json == {"ok": True}
    assert ask(locked, "/health", authorization=basic("bo", "another one")).json == {"ok": True, "problems": []}


def test_the_password_command_prints_a_line_that_logs_in(data_dir):
    command = [sys.executable, "-m", "dgawatch", "password", "Zoë K."]
    line = subprocess.run(command, input="long enough\n", capture_output=True, text=True, check=True).stdout
    with console(data_dir, users=tomllib.loads(line)) as server:
        assert ask(server.url, "/", authorization=basic("Zoë K.", "long enough")).status == 200


def test_https(data_dir, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "box.pem")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    with console(data_dir, cert_file=tmp_path / "box.pem") as server, opener.open(server.url) as response:
        assert response.url.startswith("https://")
        assert b"T1" in response.read()


def test_a_missing_certificate_and_a_taken_port_are_named(data_dir, tmp_path):
    with pytest.raises(InputError, match=r"absent\.pem"), console(data_dir, cert_file=tmp_path / "absent.pem"):
        pass
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}"), console(data_dir, port=port):
            pass
