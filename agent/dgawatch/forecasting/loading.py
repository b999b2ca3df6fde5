"""Model files and forecaster plugins. A model is plain arrays, so loading one runs nothing from the file."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as DamagedStream

import numpy as np

from dgawatch.errors import InputError
from dgawatch.forecasting.bands import Bands
from dgawatch.forecasting.features import MIN_DAYS
from dgawatch.forecasting.forecaster import Forecaster, Members
from dgawatch.forecasting.members import MemberKind
from dgawatch.readings import GASES
from dgawatch.window import Day, Series

FORMAT = 1  # goes up whenever the features change their meaning


def load_kinds(names: Iterable[str]) -> dict[str, MemberKind]:
    return {name: _kind(name) for name in names}


@cache
def _kind(name: str) -> MemberKind:
    installed = entry_points(group="dgawatch.forecasters")
    if name not in installed.names:
        raise InputError(f"no forecaster plugin is called {name!r}; installed: {', '.join(sorted(installed.names))}")
    kind: MemberKind = installed[name].load()
    return kind


def load_forecaster(path: Path | None) -> Forecaster:
    """The model in this file, or the shipped one."""
    source = path or files("dgawatch_config") / "forecaster.npz"
    try:
        return forecaster_from_bytes(source.read_bytes(), str(source))
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error


def forecaster_from_bytes(data: bytes, source: str) -> Forecaster:
    try:
        arrays = dict(np.load(BytesIO(data)))
        if arrays["format"] != FORMAT:
            raise InputError(f"it has format {arrays['format']}, and this version reads format {FORMAT}")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise InputError("it holds values that are not finite")
        members = {}
        for name, kind in load_kinds(key.split("/")[1] for key in arrays if key.startswith("weight/")).items():
            prefix = f"members/{name}/"
            own = {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
            members[name] = Members(kind, own, arrays[f"weight/{name}"])
        forecaster = Forecaster(members, Bands(arrays["bands/slopes"], arrays["bands/edges"]))
        # Arrays of the wrong shape should fail here, and not in the engine at midnight.
        ppm = (1.0,) * len(GASES)
        forecaster.forecast(Series.of(Day("", day, 1, ppm, ppm, ppm) for day in range(MIN_DAYS)))
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except (ValueError, LookupError, TypeError, EOFError, BadZipFile, DamagedStream) as error:
        raise InputError(f"{source}: not a forecasting model, or a damaged one") from error
    return forecaster


def forecaster_bytes(forecaster: Forecaster) -> bytes:
    arrays = {"bands/slopes": forecaster.bands.slopes, "bands/edges": forecaster.bands.edges}
    for name, members in forecaster.members.items():
        arrays[f"weight/{name}"] = members.weight
        arrays |= {f"members/{name}/{key}": array for key, array in members.arrays.items()}
    np.savez(file := BytesIO(), allow_pickle=False, format=FORMAT, **arrays)
    return file.getvalue()


def save_forecaster(forecaster: Forecaster, path: Path) -> None:
    """Whole or not at all: a kill while writing leaves the file that was there."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.write(forecaster_bytes(forecaster))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
