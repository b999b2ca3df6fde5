"""The live agent, as one object to start, reload, ask and stop."""

import threading
import time
from contextlib import ExitStack, closing
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from dgawatch import __version__
from dgawatch.errors import InputError
from dgawatch.plugins import Notifier, load_notifiers
from dgawatch.readings import iso, moment
from dgawatch.service.client import new_client
from dgawatch.service.equipment import Equipment
from dgawatch.service.health import Heartbeat, RefitReport, exposition
from dgawatch.service.logs import log
from dgawatch.service.loop import Loop
from dgawatch.service.scheduling import Refits
from dgawatch.service.workers import Crew
from dgawatch.settings import Settings
from dgawatch.storage import database
from dgawatch.storage.locks import AGENT, ENGINE, Lock
from dgawatch.storage.reading import StoreReader

if TYPE_CHECKING:
    from dgawatch.console.server import Server

CLOCK_STEP_S = 5
CLOCK_SET_AFTER = 1_700_000_000  # November 2023, before this program was written


class Agent:
    """Building it checks all that the site file names, and opens nothing."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.failure: BaseException | None = None  # what ended the loop, if it was not asked to
        self._loaded = _load(settings)
        self._reloads: SimpleQueue[tuple[Equipment, list[Notifier]]] = SimpleQueue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._held = ExitStack()
        self._console: Server | None = None
        self._refits = Refits(settings)
        self._damage: str | None = None
        self._refused_reload: str | None = None

    @property
    def url(self) -> str | None:
        """The console's address."""
        return self._console.url if self._console else None

    def start(self) -> None:
        data_dir, (equipment, notifiers) = self.settings.data_dir, self._loaded
        self._path = data_dir / database.FILE_NAME
        with ExitStack() as held, database.explained(self._path):
            data_dir.mkdir(parents=True, exist_ok=True)
            # `dgawatch status` holds this lock for a moment, to learn whether an agent runs.
            if not (only := Lock(data_dir / AGENT)).take(wait_s=1):
                raise InputError(f"another agent is already running on {data_dir}")
            held.callback(only.release)
            held.enter_context(Lock(data_dir / ENGINE))
            database.prepare(data_dir)
            db = held.enter_context(closing(database.open_to_write(self._path)))
            self._store = held.enter_context(StoreReader(data_dir))
            self._crew = Crew(self._path)
            held.callback(self._crew.stop)
            self._loop = Loop(self._path, db, self._store, equipment, self._crew.wake)
            self._survey()
            self._turned_at = time.monotonic()
            held.callback(self._close_console)
            self._open_console(self.settings)
            self._crew.staff(db, equipment.inputs.pollers, notifiers)
            held.callback(self._refits.stop)
            self._refits.start()
            self._db, self._held = db, held.pop_all()
        log.info("started", site=self.settings.site, release=__version__, console=self.url)
        self._thread.start()
        if self._path.stat().st_size > database.CHECKED_AT_ONCE_BYTES:
            threading.Thread(target=self._verify, name="verify", daemon=True).start()

    def stop(self) -> None:
        """Stop the inputs, finish and send what there is time for, and say goodbye."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(self.settings.service.stuck_s)
        if not self._thread.is_alive():
            self._held.close()
            log.info("stopped")

    def reload(self, settings: Settings) -> None:
        """Put new settings in force, or raise InputError and change nothing."""
        for key in ("site", "data_dir"):
            if getattr(settings, key) != getattr(self.settings, key):
                raise InputError(f"{key}: a change takes a restart")
        loaded = _load(settings)
        self._close_console()
        try:
            self._open_console(settings)
        except InputError:
            self._open_console(self.settings)
            raise
        self.settings, self._refused_reload = settings, None
        self._reloads.put(loaded)

    def refuse_reload(self, reason: str) -> None:
        self._refused_reload = f"the site file was refused, and the settings from before it stay: {reason}"
        log.error("reload_refused", reason=reason)

    def breakdowns(self) -> list[str]:
        """What only a restart can cure."""
        dead = [worker.name for worker in self._crew.workers if worker.died]
        if (console := self._console) and not console.alive():
            dead.append("console")
        if self.failure:
            dead.append("engine")
        found = [f"the {name} thread has died" for name in dead]
        if not self.failure and (idle_s := time.monotonic() - self._turned_at) > self.settings.service.stuck_s:
            self._loop.analyst.blame()
            found.append(f"the engine has been stuck for {idle_s:.0f} s")
        return found

    def heartbeat(self) -> Heartbeat:
        loop, now = self._loop, int(time.time())
        faults = [*self.breakdowns(), *filter(None, (loop.upkeep.fault, loop.link.problem, loop.publisher.problem))]
        warnings = [
            self._damage,
            self._refused_reload,
            loop.upkeep.warning,
            self._refits.problem,
            f"the box's clock is not set: it says {iso(now)[:10]}" if now < CLOCK_SET_AFTER else None,
            *[worker.problem for worker in self._crew.workers][:20],
            *list(loop.analyst.problems.values())[:20],
        ]
        return Heartbeat(
            site=self.settings.site,
            online=True,
            ok=not faults,
            problems=[*faults, *filter(None, warnings)],
            time=moment(now),
            figures=self._figures,
            refit=self._refit,
        )

    def health(self) -> dict[str, Any]:
        return self.heartbeat().model_dump(mode="json")

    def metrics(self) -> str:
        return exposition(self.heartbeat())

    def _run(self) -> None:
        loop, said, said_at, chores_at = self._loop, None, 0.0, 0.0
        offset = time.time() - time.monotonic()
        try:
            while not self._stopping.is_set():
                while not self._reloads.empty():
                    self._reconfigure(*self._reloads.get())
                line = loop.link.subscribed
                loop.turn()
                now = self._turned_at = time.monotonic()
                if now - chores_at < min(self.settings.service.heartbeat_s, 1) and line == loop.link.subscribed:
                    continue
                chores_at, former, offset = now, offset, time.time() - now
                if abs(offset - former) > CLOCK_STEP_S:
                    log.warning("clock_stepped", seconds=round(offset - former))
                    self._refits.reschedule()
                loop.chores()
                self._survey()
                beat = self.heartbeat()
                news = (beat.problems, beat.refit, loop.link.connections)
                if news != said or now - said_at >= self.settings.service.heartbeat_s:
                    loop.announce(beat)
                    said, said_at = news, now
            self._finish()
        except Exception as error:
            log.exception("thread_died", thread="engine")
            self.failure = error

    def _finish(self) -> None:
        self._refits.stop()
        self._crew.stop_polling()
        self._loop.drain(self._crew.idle)
        self._survey()
        goodbye = {"online": False, "ok": False, "problems": ["the agent was stopped"]}
        self._loop.announce(self.heartbeat().model_copy(update=goodbye))
        self._loop.drain(seconds=2)
        self._loop.link.hang_up(said_goodbye=self._loop.publisher.idle)

    def _reconfigure(self, equipment: Equipment, notifiers: list[Notifier]) -> None:
        self._loop.reconfigure(equipment)
        self._crew.staff(self._db, equipment.inputs.pollers, notifiers)
        self._refits.reconfigure(equipment.settings)
        log.info("reloaded")

    def _survey(self) -> None:
        """Read what other threads may not: they answer from these copies, even when the loop is stuck."""
        self._figures = self._loop.figures()
        self._refit = RefitReport.model_validate(report) if (report := self._store.refit()) else None

    def _verify(self) -> None:
        try:
            database.verify(self._path)
        except InputError as error:
            # The state was found sound at the start, so watching goes on.
            self._damage = str(error)
            log.error("database_damaged", reason=self._damage)

    def _open_console(self, settings: Settings) -> None:
        if settings.console.enabled:
            from dgawatch.console.server import serve  # a box without a console is spared its memory

            self._console = serve(settings, self.health, self.metrics)

    def _close_console(self) -> None:
        console, self._console = self._console, None
        if console:
            console.stop()


def _load(settings: Settings) -> tuple[Equipment, list[Notifier]]:
    new_client(settings.mqtt, "")  # finds a missing password or certificate now
    return Equipment.load(settings), load_notifiers(settings)
