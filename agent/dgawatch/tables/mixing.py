"""Signs that a table holds several transformers without saying so. Read as one, they would raise false alarms."""

import re

from dgawatch.errors import InputError
from dgawatch.gases import fold
from dgawatch.tables.blocks import Block
from dgawatch.tables.layout import Layout
from dgawatch.tables.names import name_column

_PLANT_NUMBER = re.compile(r"\d*[^\W\d_]{1,12}[-_ #]?\d+[\w-]*")
_NOT_PLANT = re.compile(r"stat|fault|label|diagnos|duval|cause|error|alarm|version|firmware|oil|operator|comment|note")
_PAGE_OR_DATE = re.compile(r"pag[ei]|seite|页|\d{4}|\d+[/.:]\d+")
_TITLE_ROWS = 4


def refuse_unnamed_units(blocks: list[Block]) -> None:
    layout = blocks[0].layout
    if name_column(layout) is None:
        rows = sorted({row for block in blocks for row in block.rows})
        _refuse_stacked_tables(layout, set(rows))
        if layout.column("tank") is None and layout.column("station") is None:
            _refuse_plant_numbers(layout, rows)


def _refuse_stacked_tables(layout: Layout, data: set[int]) -> None:
    sheet, column = layout.sheet, layout.value_columns[0]

    def title(header: int) -> str:
        lines = []
        for row in range(header - 1, max(header - 1 - _TITLE_ROWS, -1), -1):
            if row in data:
                break
            lines.append(" ".join(filter(str.strip, sheet.row(row))))
        return " ".join(line for line in lines if line and not _PAGE_OR_DATE.search(fold(line)))

    heading = sheet.columns[column][layout.header]
    for row, cell in enumerate(sheet.columns[column]):
        if cell == heading and title(row) not in ("", title(layout.header)):
            raise InputError(
                f"{sheet.place(row, column)}: a second table, under {title(row)[:60]!r}; give each transformer"
                " its own file or sheet, or name it in a column headed `transformer`"
            )


def _refuse_plant_numbers(layout: Layout, rows: list[int]) -> None:
    for c, heading in enumerate(layout.headings):
        if c in (*layout.value_columns, *(layout.long or ())) or _NOT_PLANT.search(fold(heading)):
            continue
        cells = {layout.sheet.columns[c][row].strip() for row in rows}
        if 2 <= len(cells) <= len(rows) / 2 and all(map(_PLANT_NUMBER.fullmatch, cells)):
            raise InputError(
                f"{layout.sheet.place(layout.header, c)}: if {heading!r} names transformers"
                f" ({', '.join(sorted(cells)[:3])}), head it `transformer`; if not, remove the column"
            )
