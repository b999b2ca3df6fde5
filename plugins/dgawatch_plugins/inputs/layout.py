"""Works out, from a record's paths and the site's field map, where the gases, stamp, name and flags are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from dgawatch.gases import gas_key
from dgawatch.readings import GASES
from dgawatch_plugins.inputs.documents import VALUE_KEYS
from dgawatch_plugins.inputs.values import CHANNELS, Channel

FieldName = Literal[Channel, "time", "date", "transformer", "quality"]

# Keys are compared in lower case without punctuation. Of several that are present, the first listed is used.
_SAMPLED = ("sampletime", "sampledat", "measuredat", "measurementtime", "readingtime")
_TIME = (*_SAMPLED, "time", "timeutc", "timestamp", "timestamputc", "timestampms", "datetime", "epoch", "ts", "t")
_DATE = ("sampledate", "date")
_NAME = ("transformer", "transformerid", "transformername", "asset", "assetid", "deviceid", "device", "devicename")
_QUALITY = ("quality", "q", "qvalidity", "validity", "valid")
_UNIT = ("unit", "units", "uom", "u")
_VALUE = ("", *VALUE_KEYS, "ppm", "conc", "concentration", "magf", "magi", "mag", "instmagf", "instmagi", "instmag")
_HEADERS = ("meta", "metadata", "header", "tags")
# Objects keyed by gas that hold something other than its concentration.
_OTHER = re.compile(
    r"(?<![a-z])(limit|threshold|alarm|alert|warning|caution|setpoint|rate|roc|delta|trend|min|max|prev|previous"
    r"|baseline|offset|quality|unit|status|flag|calibration|config)s?(?![a-z])"
)
_SEPARATOR = re.compile(r"[.$/]")
_AFFIXED = re.compile(r"(?i)(?:gas|dga)?(.+?)(quality|valid|status|units?|value|conc|concentration|_q|\(?ppb\)?|)")


@dataclass(frozen=True, slots=True)
class Source:
    """The paths of one gas's value and of what is said about it."""

    channel: Channel
    value: str
    quality: str | None = None
    unit: str | None = None
    time: str | None = None
    status: str | None = None


@dataclass(frozen=True, slots=True)
class Layout:
    sources: tuple[Source, ...]
    time: str | None
    date: str | None
    transformer: str | None
    quality: str | None
    status: str | None
    unit: str | None
    unread: str | None  # a path that names a gas, of which no value was found


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def _first(keys: Sequence[str], paths: Mapping[str, str]) -> str | None:
    return next((paths[key] for key in keys if key in paths), None)


def describe(channel: Channel, about: Mapping[str, str], value: str | None = None) -> Source | None:
    """One gas's source, from the paths under it keyed by the rest of the path."""
    about = {_plain(rest): path for rest, path in about.items()}
    value = _first(_VALUE, about) if value is None else value
    if value is None:
        return None
    return Source(
        channel, value, _first(_QUALITY, about), _first(_UNIT, about), _first(_TIME, about), about.get("status")
    )


def find_layout(paths: Sequence[str], fields: Mapping[FieldName, str], item: str) -> Layout:
    """`item` is the path of the list that this record came from. A mapped path is looked for in the item first."""
    present = set(paths)

    def mapped(path: str) -> Sequence[str]:
        return [f"{item}.{path}", path] if item else [path]

    sources = _mapped_sources(paths, {c: mapped(fields[c]) for c in CHANNELS if fields.get(c)})
    unmapped = paths
    if any(fields.get(gas) for gas in GASES):
        # A gas that the map leaves out is looked for only beside the mapped ones: elsewhere is another tank.
        homes = {_home(path) for gas in GASES if fields.get(gas) for path in mapped(fields[gas])}
        unmapped = [path for path in paths if _home(path) in homes]
    found = _find_sources(unmapped)
    # Where the map only confirms a usual name, the flag and unit beside it still count.
    sources |= {c: found[c] for c in sources if c in found and found[c].value == sources[c].value}
    taken = {source.value for source in sources.values()}
    sources |= {c: source for c, source in found.items() if c not in fields and source.value not in taken}
    gases = [sources[gas] for gas in GASES if gas in sources]
    if not gases:
        shown = ", ".join(repr(path[:40]) for path in paths[:8]) or "none"
        raise ValueError(f"no gas among its fields ({shown}{', ...' * (len(paths) > 8)}); name them under `fields`")
    lacking = set(GASES) - sources.keys() - fields.keys()
    unread = (path for path in unmapped if (named := _gas_in(path)) and named[1] in lacking and _may_be_value(named))
    around = _around(paths, gases[0].value)

    def nearest(keys: Sequence[str]) -> str | None:
        return next((path for place in around if (path := _first(keys, place))), None)

    def locate(field: FieldName, keys: Sequence[str]) -> str | None:
        if field not in fields:
            return nearest(keys)
        return next((path for path in mapped(fields[field]) if fields[field] and path in present), None)

    return Layout(
        tuple(sources.values()),
        locate("time", _TIME),
        locate("date", _DATE),
        locate("transformer", _NAME),
        locate("quality", _QUALITY),
        None if "quality" in fields else nearest(["status"]),
        nearest(_UNIT),
        next(unread, None),
    )


def _parent(path: str) -> str:
    return path.rpartition(".")[0]


def _home(path: str) -> str:
    named = _gas_in(path)
    return named[0] if named else _parent(path)


def _around(paths: Sequence[str], gas_path: str) -> list[dict[str, str]]:
    """The plain fields of each object that encloses the gases, nearest first, so `calibration.time` is no stamp."""
    places: dict[str, dict[str, str]] = {}
    for path in paths:
        parent, _, key = path.rpartition(".")
        places.setdefault(parent, {})[_plain(key)] = path
    around = []
    while gas_path:
        gas_path = _parent(gas_path)
        if gas_path and _gas_in(gas_path):
            continue  # what lies under one gas speaks of that gas alone
        for place in (gas_path, *(f"{gas_path}.{header}".lstrip(".") for header in _HEADERS)):
            around.append(places.get(place, {}))
    return around


def _mapped_sources(paths: Sequence[str], wanted: Mapping[Channel, Sequence[str]]) -> dict[Channel, Source]:
    sources = {}
    for channel, choices in wanted.items():
        for choice in choices:
            # A path may lead to the value itself or to the object that holds it with its flag and unit.
            holder = re.sub(r"\.(value|val|v|(inst)?mag(\.[fi])?)$", "", choice, flags=re.IGNORECASE)
            about = {path.removeprefix(holder): path for path in paths if f"{path}.".startswith(f"{holder}.")}
            if source := describe(channel, about, choice if choice in paths else None):
                sources[channel] = source
                break
    return sources


def _gas_in(path: str) -> tuple[str, Channel, str] | None:
    """What comes before the gas that a path names, the gas, and what comes after."""
    steps = _SEPARATOR.split(re.sub(r"(?i)[uµμ]l/l", "ppm", path))
    for index, step in enumerate(steps):
        key, rest = gas_key(step), steps[index + 1 :]
        if not key and (match := _AFFIXED.fullmatch(step)):
            key, rest = gas_key(match[1]), [match[2], *rest]
        if key:
            return ".".join(steps[:index]), CHANNELS[CHANNELS.index(key)], ".".join(rest)
    return None


def _is_other(place: str) -> bool:
    return bool(_OTHER.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", place).lower()))


def _may_be_value(named: tuple[str, Channel, str]) -> bool:
    place, _, rest = named
    return not _is_other(f"{place}.{rest}") and _plain(rest) not in _QUALITY + _UNIT + _TIME


def _find_sources(paths: Sequence[str]) -> dict[Channel, Source]:
    places: dict[str, dict[Channel, dict[str, str]]] = {}
    remarks: dict[Channel, dict[str, str]] = {}
    for path in paths:
        if not (named := _gas_in(path)):
            continue
        place, channel, rest = named
        if (last := _plain(place.rpartition(".")[2])) in _QUALITY + _UNIT:
            remarks.setdefault(channel, {})[last] = path
        elif not _is_other(place):
            about = places.setdefault(place, {}).setdefault(channel, {})
            if about.setdefault(rest, path) != path and channel in GASES:
                raise _twice(about[rest], path)
    sources: dict[Channel, Source] = {}
    home = None
    for place in sorted(places, key=len):
        for channel, about in places[place].items():
            source = describe(channel, remarks.get(channel, {}) | about)
            if source and channel in GASES:
                home = home or (place, source.value)
                # Beside gases at the top, a nested repeat is an average or the like. Anything else may be another tank.
                if place != home[0] and (home[0] or channel not in sources):
                    raise _twice(home[1], source.value)
            if source:
                sources.setdefault(channel, source)
    return sources


def _twice(one: str, other: str) -> ValueError:
    return ValueError(f"gases in two places, {one!r} and {other!r}; choose under `fields`, or set `readings`")
