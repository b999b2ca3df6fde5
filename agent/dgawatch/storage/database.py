"""Opens, checks and migrates the database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dgawatch.errors import InputError
from dgawatch.storage import schema
from dgawatch.storage.locks import Lock

FILE_NAME = "dgawatch.sqlite3"
MIB = 1 << 20
WAL_KEPT_BYTES = 16 * MIB
BUSY_S = 30
# A larger file is checked in the background, so that start-up does not grow with the history.
CHECKED_AT_ONCE_BYTES = 32 * MIB
STATE_TABLES = ("journal", "states", "models", "notes", "outbox", "cursors", "latest")


class Damaged(InputError):
    def __init__(self, path: Path, detail: object) -> None:
        self.detail = detail
        super().__init__(
            f"{path} is damaged ({detail}) and was left as it is. Put a backup in its place with "
            "`dgawatch restore BACKUP`, or move the data folder aside to start afresh."
        )


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what SQLite and the file system say about this database into a message for its owner."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    except sqlite3.Error as error:
        if is_damage(error):
            raise Damaged(path, error) from error
        if isinstance(error, sqlite3.OperationalError):
            raise InputError(f"{path}: {error}") from error
        raise


def open_to_read(path: Path) -> sqlite3.Connection:
    """A read-only connection to a database of this version or an older one."""
    with explained(path):
        if not path.is_file():
            raise InputError(f"{path} does not exist: give the site file with -c, or run the agent or an import first")
        db = _connect(f"{path.absolute().as_uri()}?mode=ro")
        try:
            db.execute("PRAGMA cache_size = -256")  # KiB; the system's own cache does the rest
            if pragma(db, "application_id") != schema.APPLICATION_ID:
                raise Damaged(path, "not a dgawatch database")
            if (found := pragma(db, "user_version")) > len(schema.MIGRATIONS):
                raise InputError(
                    f"{path} has format {found}, and this dgawatch reads up to {len(schema.MIGRATIONS)}. It was left "
                    "as it is. Install the newer dgawatch again, or `dgawatch restore` an earlier backup."
                )
        except BaseException:
            db.close()
            raise
    return db


def open_to_write(path: Path) -> sqlite3.Connection:
    """A connection whose commits survive a power cut. `prepare` has made the file."""
    db = _connect(f"{path.absolute().as_uri()}?mode=rw")
    db.execute("PRAGMA synchronous = FULL")
    db.execute(f"PRAGMA journal_size_limit = {WAL_KEPT_BYTES}")
    db.execute("PRAGMA wal_autocheckpoint = 3000")
    return db


def prepare(data_dir: Path) -> Path:
    """The path of a sound database in the present format: created, or checked and then migrated."""
    path = data_dir / FILE_NAME
    with explained(path):
        data_dir.mkdir(parents=True, exist_ok=True)
        with Lock(data_dir / "format.lock"):
            if not path.exists():
                _create(path)
            verify(path, whole=path.stat().st_size <= CHECKED_AT_ONCE_BYTES)
            with closing(open_to_write(path)) as db:
                _migrate(db)
    return path


def verify(path: Path, whole: bool = True) -> None:
    """Raise Damaged unless the file, or at least the engine's state in it, is sound. Nothing is written."""
    with explained(path), closing(open_to_read(path)) as db:
        for check in ["quick_check(1)"] if whole else [f"quick_check({table})" for table in STATE_TABLES]:
            if (verdict := pragma(db, check)) != "ok":
                raise Damaged(path, verdict.splitlines()[:2][-1])


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def pragma(db: sqlite3.Connection, text: str) -> Any:
    return db.execute(f"PRAGMA {text}").fetchone()[0]


def note(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
    return row[0] if row else default


def set_note(db: sqlite3.Connection, key: str, value: bytes | str | int) -> None:
    db.execute("REPLACE INTO notes VALUES (?, ?)", (key, value))


def limit_size(db: sqlite3.Connection, mib: float | None) -> None:
    """Make writes through this connection fail, as on a full disk, once the file has this size."""
    pages = (1 << 32) - 2 if mib is None else max(int(mib * MIB) // pragma(db, "page_size"), 1)
    pragma(db, f"max_page_count = {pages}")


def wal_bytes(path: Path) -> int:
    try:
        return os.stat(f"{path}-wal").st_size
    except FileNotFoundError:
        return 0


def shrink_wal(db: sqlite3.Connection) -> None:
    """Empty the write-ahead log, unless a reader still needs it. Never waits for one."""
    pragma(db, "busy_timeout = 0")
    try:
        pragma(db, "wal_checkpoint(TRUNCATE)")
    finally:
        pragma(db, f"busy_timeout = {BUSY_S * 1000}")


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a finished file so that a power cut leaves either all of it or none."""
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=BUSY_S, isolation_level=None, check_same_thread=False)


def _create(path: Path) -> None:
    # Built aside, so that an empty file under the real name always means damage.
    draft = path.with_suffix(".new")
    for leftover in path.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    with closing(_connect(draft.absolute().as_uri())) as db:
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        _migrate(db)
    put_in_place(draft, path)


def _migrate(db: sqlite3.Connection) -> None:
    for version in range(pragma(db, "user_version"), len(schema.MIGRATIONS)):
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {schema.MIGRATIONS[version]}; PRAGMA user_version = {version + 1};")
    pragma(db, "journal_mode = WAL")
