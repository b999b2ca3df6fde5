import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dgawatch.engine.outputs import Kept
from dgawatch.errors import InputError
from dgawatch.readings import Flag
from dgawatch.service.offline import StandIn
from dgawatch.settings import Settings
from dgawatch.storage import schema
from dgawatch.storage.backups import back_up, restore
from dgawatch.storage.database import FILE_NAME, pragma, prepare
from dgawatch.storage.locks import ENGINE, Lock
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import record
from support.field import arcing, healthy, journalled

READINGS = healthy(days=200)


@pytest.fixture
def path(tmp_path):
    record(tmp_path / "data?#", [Kept(reading, Flag.OK) for reading in READINGS])
    return tmp_path / "data?#" / FILE_NAME


def stored(data_dir):
    with StoreReader(data_dir) as store:
        return [kept.reading.ppm for kept in store.readings("T1")]


def change(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


DAMAGE = {
    "header": lambda data: b"x" * 100 + data[100:],
    "a page of readings": lambda data: data[:-8192] + b"\xaa" * 4096 + data[-4096:],
    "cut short": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
}


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_database_is_refused_untouched_and_a_backup_cures_it(path, tmp_path, how):
    backup = back_up(path.parent, tmp_path)
    path.write_bytes(damaged := DAMAGE[how](path.read_bytes()))
    for use in (lambda: prepare(path.parent), lambda: back_up(path.parent, backup)):
        with pytest.raises(InputError, match=r"damaged.*dgawatch restore"):
            use()
    assert path.read_bytes() == damaged
    aside = restore(backup, path.parent)
    prepare(path.parent)
    assert stored(path.parent) == [reading.ppm for reading in READINGS]
    assert (aside / FILE_NAME).read_bytes() == damaged


def test_a_newer_database_is_refused_untouched(path):
    change(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    for use in (prepare, StoreReader):
        with pytest.raises(InputError, match=r"format 99.*newer dgawatch"):
            use(path.parent)
    assert path.read_bytes() == before


def test_a_migration_is_applied_whole_or_not_at_all(path, monkeypatch):
    released = schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, "DELETE FROM readings; DROP TABLE absent"))
    with pytest.raises(InputError, match="absent"):
        prepare(path.parent)
    assert len(stored(path.parent)) == len(READINGS)
    monkeypatch.setattr(schema, "MIGRATIONS", (*released, "CREATE TABLE later (x)"))
    prepare(path.parent)
    prepare(path.parent)
    with StoreReader(path.parent) as store:
        assert pragma(store.db, "user_version") == len(released) + 1
        assert store.db.execute("SELECT * FROM later").fetchall() == []


def test_a_backup_never_overwrites_anything_but_a_backup(path, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep")
    (link := tmp_path / "link").symlink_to(path)
    for target in (
        notes,
        path,
        link,
        prepare(tmp_path / "another site"),
        Path(f"{path}-wal"),
        tmp_path / "absent" / "backup",
    ):
        with pytest.raises(InputError):
            back_up(path.parent, target)
    assert notes.read_text() == "keep"
    assert back_up(path.parent, tmp_path / "b") == back_up(path.parent, tmp_path / "b")


def test_restore_changes_nothing_for_a_bad_file_or_a_folder_in_use(path, tmp_path):
    backup, before = back_up(path.parent, tmp_path), path.read_bytes()
    (cut := tmp_path / "cut").write_bytes(backup.read_bytes()[:20_000])
    with pytest.raises(InputError, match="not a sound backup"):
        restore(cut, path.parent)
    with Lock(path.parent / ENGINE), pytest.raises(InputError, match="stop the agent"):
        restore(backup, path.parent)
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", range(1, len(schema.MIGRATIONS) + 1))
def test_a_site_in_each_format_goes_on_where_it_stopped(tmp_path, version):
    change(tmp_path / FILE_NAME, (Path(__file__).parent / "fixtures" / f"v{version}.sql").read_text())
    prepare(tmp_path)
    with StoreReader(tmp_path) as store:
        past = store.events()
        journalled(tmp_path, arcing()[43 * 6 :])
        with StandIn(Settings(site="north", data_dir=tmp_path)) as stand_in:
            stand_in.work()
        assert stored(tmp_path) == [reading.ppm for reading in arcing()[180:]] and not store.rejects()
        assert store.events()[-len(past) :] == past
        standing = [alarm.occurrence for alarm in store.status("T1").alarms if alarm.alarm == "gassing"]
        assert standing == [next(event.occurrence for _, event in past if event.alarm == "gassing")]
