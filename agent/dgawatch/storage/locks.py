"""Locks between processes. The kernel frees them when their holder dies, so none is ever stale."""

import fcntl
import os
import time
from pathlib import Path
from typing import Self

AGENT = "agent.lock"  # held by the running agent
ENGINE = "engine.lock"  # held by whoever runs the engine: the agent, or a command while there is no agent
REFIT = "refit.lock"


class Lock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def take(self, wait_s: float = 0, shared: bool = False) -> bool:
        descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o644)
        deadline = time.monotonic() + wait_s
        while True:
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    os.close(descriptor)
                    return False
                time.sleep(0.02)
            else:
                self._descriptor = descriptor
                return True

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> Self:
        self.take(float("inf"))
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def agent_is_running(data_dir: Path) -> bool:
    if not (data_dir / AGENT).exists():
        return False
    probe = Lock(data_dir / AGENT)
    free = probe.take(shared=True)
    probe.release()
    return not free
