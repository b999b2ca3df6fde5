"""The main thread of `dgawatch run`: signals, and systemd's readiness and watchdog."""

import ctypes
import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from dgawatch.errors import InputError
from dgawatch.service import logs
from dgawatch.service.agent import Agent
from dgawatch.service.logs import log
from dgawatch.settings import Settings
from dgawatch.storage.database import FILE_NAME, Damaged, is_damage

GRACE_S = 10  # for which /health shows a breakdown, before the agent exits to be restarted
_M_ARENA_MAX = -8


def supervise(load: Callable[[], Settings]) -> int:
    """Run an agent until it is told to stop or breaks down, and return the exit status."""
    signals: SimpleQueue[int] = SimpleQueue()  # the one queue that a signal handler may use
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda caught, _: signals.put(caught))
    trim = _thrifty_allocator()
    settings = load()
    logs.configure(settings.service.log_level)
    agent = Agent(settings)
    agent.start()
    gc.freeze()
    gc.set_threshold(5000)  # a batch is many young objects, all of them still needed
    sys.setswitchinterval(0.001)  # so that a page being drawn does not hold up an alarm
    _notify("READY=1")
    every_s = min(int(os.environ.get("WATCHDOG_USEC", 10**7)) / 4e6, 0.5)
    well_at = time.monotonic()
    while True:
        with suppress(Empty):
            if signals.get(timeout=every_s) != signal.SIGHUP:
                _notify("STOPPING=1")
                agent.stop()
                return int(bool(agent.breakdowns()))
            _reload(agent, load)
        if agent.failure and any(map(is_damage, filter(None, (agent.failure, agent.failure.__cause__)))):
            agent.stop()
            raise Damaged(settings.data_dir / FILE_NAME, agent.failure)
        trim()
        if not (breakdowns := agent.breakdowns()):
            well_at = time.monotonic()
            _notify("WATCHDOG=1")
        elif time.monotonic() - well_at > min(GRACE_S, agent.settings.service.stuck_s):
            # No goodbye: the last will tells the control room.
            log.critical("broken_down", reasons=breakdowns)
            os._exit(1)


def _reload(agent: Agent, load: Callable[[], Settings]) -> None:
    try:
        agent.reload(load())
    except InputError as error:
        agent.refuse_reload(str(error))
    except Exception as error:  # a plugin's own
        agent.refuse_reload(type(error).__name__)
    else:
        logs.configure(agent.settings.service.log_level)


def _thrifty_allocator() -> Callable[[], object]:
    """glibc keeps a heap for each thread, and holds on to what a burst has freed. Returns a way to give that back."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "malloc_trim"):
        return lambda: None
    libc.mallopt(_M_ARENA_MAX, 1)
    return lambda: libc.malloc_trim(0)


def _notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.setblocking(False)
            systemd.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
