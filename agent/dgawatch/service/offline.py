"""Lets a command work whether or not an agent runs: with none, the command runs the engine itself."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Self

from dgawatch.settings import Settings
from dgawatch.storage.database import FILE_NAME, open_to_write
from dgawatch.storage.locks import ENGINE, Lock, agent_is_running
from dgawatch.storage.reading import StoreReader

if TYPE_CHECKING:
    from dgawatch.service.analyst import Analyst


class StandIn:
    """What it decides waits in the outbox for the agent's next start. It gives way to one that starts meanwhile."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._held = ExitStack()
        self._analyst: Analyst | None = None
        self.acted = False

    def work(self) -> None:
        """Take all that is in the journal, unless another process runs the engine."""
        if agent_is_running(self._settings.data_dir):
            self._held.close()
            self._analyst = None
        elif analyst := self._analyst or self._take_over():
            self.acted = True
            while analyst.work(1.0) or not analyst.settled:
                analyst.commit()

    def _take_over(self) -> "Analyst | None":
        data_dir = self._settings.data_dir
        if not (lock := Lock(data_dir / ENGINE)).take():
            return None
        self._held.callback(lock.release)
        from dgawatch.service import logs
        from dgawatch.service.analyst import Analyst
        from dgawatch.service.equipment import Equipment

        logs.configure("error")
        db = self._held.enter_context(closing(open_to_write(data_dir / FILE_NAME)))
        store = self._held.enter_context(StoreReader(data_dir))
        self._analyst = Analyst(db, store, Equipment.load(self._settings), refresh=False)
        return self._analyst

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
