"""Operators' actions by topic and by command line, and the commands that move data in and out."""

import json
import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from dgawatch.cli import application
from dgawatch.errors import InputError
from dgawatch.readings import DAY, iso
from dgawatch.service.offline import StandIn
from dgawatch.settings.loading import load_settings
from dgawatch.storage import outbox
from dgawatch.storage.database import FILE_NAME
from dgawatch.tables.writer import write_table
from support.agent import Site
from support.broker import wait_for
from support.field import START, arcing, command, events, healthy, journalled, messages


def run(site, *arguments):
    """A command's stdout. It runs in this process, which is quicker."""
    words = [*map(str, arguments), "-c", str(site.file)]
    result = CliRunner().invoke(application(), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def status(site, name="T1"):
    return json.loads(run(site, "status", name, "--json"))


def table(path, *series):
    with path.open("w") as file:
        write_table([reading for own in series for reading in own], file)
    return path


@pytest.fixture
def stopped(tmp_path):
    """A site with a standing discharge on T1, and no agent or broker."""
    site = Site(tmp_path, 1)
    journalled(site.data_dir, arcing(start=int(time.time()) - 45 * DAY))
    with StandIn(load_settings(site.file)) as stand_in:
        stand_in.work()
    return site


def phases(site):
    return {alarm["alarm"]: alarm["phase"] for alarm in status(site)["alarms"]}


def test_every_verb_works_with_no_agent(stopped):
    site, why = stopped, ("--reason", "under test")
    assert phases(site)["gassing"] == "unacknowledged" and "NOT RUNNING" in run(site, "status", "T1")
    run(site, "ack", "T1", "--by", "ada")
    assert set(phases(site).values()) == {"acknowledged"} and events(site)[-1]["by"] == "ada"
    run(site, "shelve", "T1", "gassing", "--hours", 8, *why)
    assert phases(site)["gassing"] == "shelved"
    run(site, "unshelve", "T1", "gassing")
    assert phases(site)["gassing"] != "shelved"
    for verb in ("maintenance", "out-of-service"):
        run(site, verb, "T1", "--hours", 2, *why)
        assert verb.replace("-", "_") in status(site)["holds"] and "under test" in run(site, "status")
        run(site, "resume", "T1")
        assert not status(site)["holds"]
    run(site, "close", "T1", "gassing", "--outcome", "real")
    assert any(event["outcome"] == "real" for event in events(site))
    run(site, "accept", "T1", "--review", iso(int(time.time()) + 30 * DAY)[:10], *why)
    assert "accepted" in status(site)["holds"]
    for verb in ("degassed", "recalibrated", "replace-monitor"):
        assert json.loads(run(site, verb, "T1", "--json"))["ok"]
    assert status(site)["baseline"]
    history = events(site)
    run(site, "test-alarm", "T1")
    assert events(site) == history
    run(site, "rename", "T1", "T9")
    with site.store() as store:
        assert store.transformers() == store.watched() == ["T9"] and store.forecast("T9").transformer == "T9"
    assert {event["transformer"] for event in events(site)} == {"T9"}
    run(site, "replace-transformer", "T9")
    with site.store() as store:
        (archived,) = store.transformers()
        assert archived != "T9" and len(store.readings(archived)) == len(arcing())
        assert all(entry.reply.ok for entry in store.audit()) and len(store.audit()) >= 15
        assert any('"test":true' in letter.payload for letter in outbox.queued(store.db, 0, 1000))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ack", "T2"], "no transformer called 'T2'"),
        (["ack", "T1", "monitor"], "has no alarm 'monitor'"),
        (["degassed", "T2"], "T2"),
        (["shelve", "T1", "gassing", "--hours", "0", "--reason", "x"], "hours"),
        (["rename", "T1", "a/b"], "must not hold"),
        (["export", "T2"], "no reading is stored"),
    ],
)
def test_a_wrong_command_says_why(stopped, words, message):
    with pytest.raises(InputError, match=message):
        run(stopped, *words)


@pytest.mark.parametrize("words", [["status"], ["export"], ["ack", "T1"]])
def test_a_command_that_meets_a_damaged_page_says_how_to_recover(stopped, words):
    path = stopped.data_dir / FILE_NAME
    data = path.read_bytes()
    path.write_bytes(data[:8192].ljust(len(data), b"\xaa"))
    with pytest.raises(InputError, match=r"damaged.*dgawatch restore"):
        run(stopped, *words)


@pytest.mark.parametrize(("key", "words"), [(b'"origin"', ["degassed", "T1"]), (b'"commissioned"', ["status"])])
def test_a_garbled_value_in_a_sound_page_is_damage_too(stopped, key, words):
    path = stopped.data_dir / FILE_NAME
    path.write_bytes(path.read_bytes().replace(key + b":", key + b"!"))
    with pytest.raises(InputError, match=r"damaged.*dgawatch restore"):
        run(stopped, *words)


def test_a_forgotten_site_file_makes_no_data_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in (["status"], ["degassed", "T1"], ["export"], ["backup"]):
        with pytest.raises(InputError, match="give the site file"):
            CliRunner().invoke(application(), words, catch_exceptions=False)
    assert not list(tmp_path.iterdir())


def test_commands_reach_a_running_agent_by_topic_and_by_command_line(broker, site):
    room, topic, reply = broker.client(f"{site.root}/#"), f"{site.root}/command", f"{site.root}/reply"
    journalled(site.data_dir, arcing(start=int(time.time()) - 45 * DAY))
    room.publish(topic, command("retire", id="left behind"), retain=True)
    site.start()
    room.expect(reply, id="left behind", ok=False)
    room.publish(topic, b"", retain=True)
    alarm = room.expect(f"{site.root}/T1/alarm/gassing", active=True)

    room.publish_all([(topic, command("acknowledge", occurrence=alarm["occurrence"]))] * 2)
    room.expect(reply, id="acknowledge", ok=True)
    room.publish_all([(topic, "{"), (topic, command("shelve")), (topic, command("retire", id="old", time=iso(START)))])
    assert "hours" in room.expect(reply, id="shelve", ok=False)["message"]
    room.expect(reply, id=None, ok=False)
    room.expect(reply, id="old", ok=False)
    assert [event["event"] for event in events(site)].count("acknowledged") == 1

    run(site, "test-alarm", "T1")
    room.expect(f"{site.root}/events", test=True)
    assert not any(message.json.get("test") for message in room.messages if "/alarm/" in message.topic)

    def retained():
        late = broker.client(f"{site.root}/#")
        late.publish(f"{site.root}/marker", "{}")
        wait_for(lambda: late.on(f"{site.root}/marker"))
        return {message.topic.removeprefix(f"{site.root}/") for message in late.messages if message.retain}

    before = retained()
    assert {"T1/status", "T1/forecast", "T1/alarm/gassing"} <= before
    run(site, "rename", "T1", "T2")
    wait_for(lambda: retained() == {name.replace("T1", "T2") for name in before})
    run(site, "retire", "T2")
    wait_for(lambda: retained() == {"agent"})
    assert site.count() == len(arcing())


def test_import_is_silent_idempotent_and_undone_by_nothing(tmp_path):
    site, again = Site(tmp_path / "a", 1), Site(tmp_path / "b", 1)
    past = [*arcing(days=60), *healthy(days=400, start=START + 60 * DAY)]
    file = table(tmp_path / "past.csv", past, healthy("T2"))
    assert run(site, "import", file) == "T1: 2,760 readings, 2,760 new\nT2: 30 readings, 30 new\n"
    assert not events(site) and status(site)["time"] == iso(past[-1].time)
    (lab := tmp_path / "lab.csv").write_text(f"transformer,time,h2,ch4\nT1,{iso(past[-9].time)},19,12\n")
    run(site, "import", "--lab", lab)
    exported = run(site, "export")
    with site.store() as store:
        days = repr(store.days("T1"))
        assert len(store.days("T1")) == 459 and len(store.labs("T1")) == 1
    assert run(site, "import", file).count(", 0 new") == 2
    with site.store() as store:
        assert repr(store.days("T1")) == days and run(site, "export") == exported
    (copy := tmp_path / "export.csv").write_text(exported)
    run(again, "import", copy)
    assert run(again, "export") == exported and exported.count(",lab\n") == 1
    one_day = run(site, "export", "T2", "--from", iso(START)[:10], "--before", iso(START + DAY)[:10], "--json")
    assert [json.loads(line)["flag"] for line in one_day.splitlines()] == ["ok"] * 6


def test_import_refuses_a_reading_from_the_future(tmp_path):
    site = Site(tmp_path, 1)
    file = table(tmp_path / "typo.csv", healthy(), healthy(days=1, start=int(time.time()) + 300 * DAY))
    with pytest.raises(InputError, match=r"T1 has a reading dated .* nothing was imported"):
        run(site, "import", file)
    assert not site.data_dir.exists()


def test_a_command_that_runs_the_engine_gives_way_to_an_agent(site):
    journalled(site.data_dir, healthy()[:10])
    with StandIn(load_settings(site.file)) as stand_in:
        stand_in.work()
        site.start(until=None)
        wait_for(lambda: stand_in.work() or site.logged("subscribed"))
        journalled(site.data_dir, healthy()[10:])
        site.settle(30)


def test_import_backup_and_restore_beside_a_running_agent(broker, site, tmp_path):
    site.service["refit"], story = True, arcing(days=46)
    site.start()
    room = broker.client(f"{site.root}/#")
    room.publish_all(messages(story[228:234]))
    site.settle(6)
    run(site, "import", table(tmp_path / "past.csv", story[:230]))
    with site.store() as store:
        assert store.refit() and site.count() == 234 and not events(site)
    room.publish_all(messages(story[234:-6]))
    room.expect(f"{site.root}/T1/alarm/gassing", active=True)
    assert room.expect(f"{site.root}/T1/forecast", start=iso(story[-7].time)[:10])["gases"]
    backup = run(site, "backup", tmp_path).strip()
    before = events(site)
    site.kill()

    with closing(Site(tmp_path / "spare", broker.port)) as spare:
        run(spare, "restore", backup)
        spare.start()
        room.publish_all(messages(story[-6:]))
        spare.settle(len(story))
        assert events(spare)[: len(before)] == before
        assert [event["event"] for event in events(spare) if event["alarm"] == "gassing"].count("raised") == 1


def test_a_backlog_keeps_every_event_and_one_status_and_forecast(stopped):
    with stopped.store() as store:
        queued = outbox.queued(store.db, 0, 1000)
        assert [json.loads(letter.payload) for letter in queued if letter.channel == "events"] == events(stopped)
        channels = [letter.channel for letter in (*queued, *outbox.retained(store.db, 0, 1000))]
    assert channels.count("status") == channels.count("forecast") == 1
