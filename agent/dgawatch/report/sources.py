"""Makes export files look like an agent's stored history."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dgawatch.engine.outputs import Output, Refused
from dgawatch.readings import Reading
from dgawatch.replaying import Replay
from dgawatch.settings import Settings
from dgawatch.storage.reading import StoreReader
from dgawatch.storage.writing import record


def replay_into(data_dir: Path, readings: Iterable[Reading], settings: Settings, refit: bool = False) -> list[Refused]:
    """Store what the agent would have stored, and return the readings that it would not take."""
    replay, refused = Replay(settings, refit), list[Refused]()

    def outputs() -> Iterator[Output]:
        for output in replay.run(readings):
            if isinstance(output, Refused):
                if output.error:
                    raise output.error
                refused.append(output)
            yield output

    record(data_dir, outputs())
    record(data_dir, (), map(replay.engine.status, replay.engine.transformers()))
    return refused


@contextmanager
def replayed(
    readings: Iterable[Reading], settings: Settings, refit: bool
) -> Iterator[tuple[StoreReader, list[Refused]]]:
    with TemporaryDirectory(prefix="dgawatch-") as folder:
        refused = replay_into(Path(folder), readings, settings, refit)
        with StoreReader(Path(folder)) as store:
            yield store, refused
