"""Which transformer a row belongs to."""

import re
from unicodedata import category, normalize

from dgawatch.errors import InputError
from dgawatch.gases import fold
from dgawatch.readings import check_name
from dgawatch.tables.blocks import Block
from dgawatch.tables.headings import slug
from dgawatch.tables.layout import Layout
from dgawatch.tables.writer import unguard

# Tabs that continue one history, as opposed to tabs named after transformers.
_PERIOD_OR_DEFAULT = re.compile(
    r"((sheet|hoja|planilha|folha|feuil|feuille|tabelle|data|工作表) ?\d*"
    r"|([a-z]+\W?)?(19|20)\d\d([\W_]+\w+)*)( \(\d+\))?"
)


def name_column(layout: Layout) -> int | None:
    name, identity = layout.column("name"), layout.column("identity")
    if name is None and identity is not None and len(set(layout.sheet.columns[identity][layout.start :]) - {""}) > 1:
        return identity
    return name


def _as_seen(name: str) -> str:
    """Names that look the same are the same, whatever accents, spaces and invisible marks they were typed with."""
    visible = "".join(c for c in normalize("NFC", name) if category(c) != "Cf")
    return re.sub(r"[^\S ]+", " ", visible).strip()


def owners(block: Block, several_sheets: bool, several_tanks: bool) -> dict[tuple[str, str], list[int]]:
    """Positions in the block, by the transformer (blank if its cell is) and its tank's label."""
    layout, sheet = block.layout, block.layout.sheet
    name, tank, station = name_column(layout), layout.column("tank"), layout.column("station")
    parts = [c for c in (station, name, tank) if c is not None]
    groups: dict[tuple[str, ...], list[int]] = {}
    cells = zip(*(map(sheet.columns[c].__getitem__, block.rows) for c in parts)) if parts else [()] * len(block.rows)
    for position, key in enumerate(cells):
        groups.setdefault(key, []).append(position)
    as_seen = str if layout.is_export else _as_seen
    texts = {key: {c: as_seen(unguard(cell.strip())) for c, cell in zip(parts, key)} for key in groups}
    # A station or tank column joins the name only where the name alone would mix two tanks.
    for c in (station, tank):
        if c is not None and name is not None:
            pairs = {(text[name], fold(text[c])) for text in texts.values()}
            if len(pairs) == len(dict(pairs)):
                for text in texts.values():
                    del text[c]
    stem = as_seen(sheet.path.stem.strip())
    if several_sheets and not _PERIOD_OR_DEFAULT.fullmatch(fold(sheet.title)):
        stem = f"{stem}-{slug(sheet.title) or sheet.title}"
    found: dict[tuple[str, str], list[int]] = {}
    for key, text in texts.items():
        unit = stem if name is None else text[name]
        if unit and station in text and (name is not None or len({t[station] for t in texts.values()}) > 1):
            unit = f"{text[station]}-{unit}"
        labels = [slug(text[tank]) if tank in text else "", block.tank if several_tanks or name is None else ""]
        found.setdefault((unit, "-".join(filter(None, labels))), []).extend(groups[key])
    return {owner: sorted(positions) for owner, positions in found.items()}


class Names:
    """Makes names fit for MQTT topics, and never lets two of them become one."""

    def __init__(self) -> None:
        self.written: dict[str, str] = {}

    def fit(self, written: str, place: str) -> str:
        if not written:
            raise InputError(f"{place}: no transformer name in this row")
        name = re.sub(r"[/+#]", "_", written)
        if self.written.setdefault(name, written) != written:
            raise InputError(f"{place}: {written!r} and {self.written[name]!r} would both be named {name!r}")
        try:
            return check_name(name)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
