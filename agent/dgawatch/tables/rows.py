"""Which rows under a header are data."""

import re

from dgawatch.errors import InputError
from dgawatch.gases import fold
from dgawatch.tables.layout import Layout, continues_header
from dgawatch.tables.numbers import meanings

_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|sum|average|avg|mean|median|min(imum|imo)?|max(imum|imo)?|count|std\.? ?dev\w*"
    r"|(\w+ )*limits?( \w+)*|(typical|reference|ieee|iec|cigre)\b.*"
    r"|promedio|media|moyenne|summe|gesamt|mittelwert|limites?|grenzwerte?"
    r"|合计|总计|平均值?|最大值|最小值|注意值)\W*"
)


def data_rows(layout: Layout, stamps: int | None) -> list[int]:
    """The rows that hold values: no blanks, repeated headers, comments, totals or footers."""
    sheet = layout.sheet
    values = [sheet.columns[c] for c in layout.value_columns]
    filled = map(any, zip(*(sheet.columns if layout.is_export else values)))
    rows = [row for row, has_value in enumerate(filled) if has_value and row >= layout.start]
    if stamps is None:
        doubtful = rows
    else:
        column = sheet.columns[stamps]
        undated = {cell for cell in set(column) if not cell[:1].isdigit()}
        doubtful = [row for row in rows if column[row] in undated] if undated else []
    dropped = {row for row in doubtful if _is_furniture(layout, row, stamps)}
    rows = [row for row in rows if row not in dropped] if dropped else rows
    _check_widths(layout, rows)
    return rows


def _is_furniture(layout: Layout, row: int, stamps: int | None) -> bool:
    cells = layout.sheet.row(row)
    if stamps is not None and re.search(r"\d", cells[stamps]) and not cells[stamps].startswith("#"):
        return False
    words = [fold(cell) for cell in cells if cell.strip()]
    values = [cells[c] for c in layout.value_columns if cells[c].strip()]
    if not values or cells == layout.sheet.row(layout.header) or continues_header(values):
        return True
    if stamps is not None and any(map(_SUMMARY.fullmatch, words)):
        return True
    if words[0].startswith("# ") or _SUMMARY.fullmatch(words[0]):
        return True
    return not any(re.search(r"\d", cell) and meanings(cell) for cell in values) and (
        len(words) == 1 or set(values) <= {"-"} or stamps is not None
    )


def _check_widths(layout: Layout, rows: list[int]) -> None:
    """A row that is longer than the header has its values under the wrong gases."""
    sheet = layout.sheet
    if not sheet.widths or not rows:
        return
    width = sheet.widths[layout.header]
    for c in range(width, len(sheet.columns)):
        for row in rows:
            if sheet.columns[c][row].strip():
                raise InputError(
                    f"{sheet.place(row, c)}: more cells than the header's {width};"
                    f" a value that holds {sheet.delimiter!r} needs quotes"
                )
    last = rows[-1]
    if sheet.unterminated and last == sheet.height - 1 and sheet.widths[last] <= max(layout.value_columns):
        raise InputError(
            f"{sheet.place(last, sheet.widths[last] - 1)}: the file stops in the middle of a row;"
            " export it again or remove that line"
        )
