"""A backup is one file, and itself a database: history, state, models and unsent messages."""

import shutil
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import mkdtemp

from dgawatch.errors import InputError
from dgawatch.storage.database import FILE_NAME, Damaged, explained, open_to_read, pragma, put_in_place, verify
from dgawatch.storage.locks import ENGINE, REFIT, Lock


def back_up(data_dir: Path, target: Path) -> Path:
    """A checked copy of one moment, taken while the agent goes on. In a folder it is named by the time."""
    source = data_dir / FILE_NAME
    if target.is_dir():
        target /= f"dgawatch-{_now()}.sqlite3"
    if target.resolve().parent == data_dir.resolve() and target.resolve().name.startswith(FILE_NAME):
        raise InputError(f"{target} is the database itself")
    if not target.parent.is_dir():
        raise InputError(f"the folder {target.parent} does not exist")
    if target.exists() and not _is_backup(target):
        raise InputError(f"{target} exists and is not an earlier backup; choose another name")
    draft = target.with_name(f"{target.name}.partial")
    # The copy is made from the rows, so damage that keeps a page readable could pass unseen.
    verify(source)
    try:
        with closing(open_to_read(source)) as db, explained(target):
            draft.unlink(missing_ok=True)
            db.execute("VACUUM INTO ?", (str(draft.absolute()),))
            verify(draft)
            put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    return target


def restore(backup: Path, data_dir: Path) -> Path | None:
    """Put a backup in service. Returns the folder where the database that it replaces is kept."""
    path, draft = data_dir / FILE_NAME, data_dir / "restoring.partial"
    if not backup.is_file():
        raise InputError(f"{backup} does not exist")
    if backup.resolve() == path.resolve():
        raise InputError(f"{backup} is the database itself")
    if (log := Path(f"{backup}-wal")).exists() and log.stat().st_size:
        raise InputError(f"{backup} is incomplete without {log.name}; restore a file from `dgawatch backup`")
    try:
        verify(backup)
    except Damaged as error:
        raise InputError(f"{backup} is not a sound backup ({error.detail}); nothing was changed") from error
    with explained(path), ExitStack() as held:
        data_dir.mkdir(parents=True, exist_ok=True)
        for name in (ENGINE, REFIT):
            if not (lock := Lock(data_dir / name)).take():
                raise InputError(f"{data_dir} is in use: stop the agent first")
            held.callback(lock.release)
        held.callback(draft.unlink, missing_ok=True)
        shutil.copyfile(backup, draft)
        aside = None
        # The old write-ahead log must go too, or SQLite would lay its pages over the backup's.
        for old in sorted(data_dir.glob(f"{FILE_NAME}*")):
            aside = aside or Path(mkdtemp(prefix=f"replaced-{_now()}-", dir=data_dir))
            old.rename(aside / old.name)
        put_in_place(draft, path)
    return aside


def _is_backup(path: Path) -> bool:
    """A database in service, such as another site's, has a write-ahead log. A backup has none."""
    with suppress(InputError), explained(path), closing(open_to_read(path)) as db:
        return bool(pragma(db, "journal_mode") != "wal")
    return False


def _now() -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
