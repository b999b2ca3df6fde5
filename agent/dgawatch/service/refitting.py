"""One refit, from the stored days to journal rows that put the new models in service.

The agent runs this module as a short-lived process, so that it never holds scikit-learn itself.
"""

import json
import os
import resource
import sys
import threading
import time
from contextlib import closing, suppress

from dgawatch.errors import InputError
from dgawatch.forecasting.features import CONTEXT_DAYS
from dgawatch.forecasting.loading import forecaster_bytes, forecaster_from_bytes, load_forecaster
from dgawatch.forecasting.refit import refit
from dgawatch.readings import moment
from dgawatch.service.health import RefitReport
from dgawatch.settings import Settings
from dgawatch.storage import journal
from dgawatch.storage.database import FILE_NAME, MIB, open_to_write
from dgawatch.storage.journal import Row
from dgawatch.storage.locks import REFIT, Lock
from dgawatch.storage.reading import StoreReader
from dgawatch.window import Series


def refit_stored(settings: Settings) -> RefitReport:
    """Killed at any moment, it changes nothing: its only write is the last transaction."""
    with Lock(settings.data_dir / REFIT), closing(open_to_write(settings.data_dir / FILE_NAME)) as db:
        with StoreReader(settings.data_dir) as store:
            store.db.execute("BEGIN")  # one journal position for all that is read; it is also the seed
            seed = journal.last_position(store.db)
            newest = {name: day for name in store.watched() if (day := store.newest_day(name)) is not None}
            span = settings.forecast.window_days + CONTEXT_DAYS
            series = {name: Series.of(store.days(name, day - span)) for name, day in newest.items()}
            models = store.models()
        current = {}
        for group, arrays in models.items():
            with suppress(InputError):  # the agent has reported it, and serves the starting model
                current[group] = forecaster_from_bytes(arrays, group)
        results = refit(series, settings, current, load_forecaster(settings.forecast.model), seed)
        now = int(time.time())
        groups = {result.group: result.reason for result in results}
        report = RefitReport(time=moment(now), groups=groups, peak_mib=round(_peak_bytes() / MIB))
        rows = [Row("model", new.group, now, forecaster_bytes(new.forecaster)) for new in results if new.forecaster]
        journal.append(db, rows, refit=report.model_dump_json(), refit_days=json.dumps(newest))
    return report


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _end_with_the_agent() -> None:
    os.read(0, 1)  # returns when the agent's end of the pipe closes
    os._exit(1)


if __name__ == "__main__":
    given = Settings.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_end_with_the_agent, daemon=True).start()
    refit_stored(given)
