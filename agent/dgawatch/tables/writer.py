"""The plain table, written so that the reader gets back exactly what was stored."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TextIO

from dgawatch.readings import EXTRAS, GASES, Reading, iso

COLUMNS = ["transformer", "time", *GASES, *EXTRAS, "source"]
# A spreadsheet runs a cell that starts with one of these as a formula, unless an apostrophe leads.
_FORMULA_STARTS = tuple("=+-@＝＋－＠'")


def guard(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unguard(cell: str) -> str:
    if cell.startswith('="') and cell.endswith('"'):  # how other programs keep the zeros of 007
        return cell[2:-1]
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def write_table(readings: Iterable[Reading], file: TextIO) -> None:
    """Write readings in the order given. A gas that was not measured is an empty cell."""
    file.write(",".join(COLUMNS) + "\n")
    for reading in readings:
        values = ",".join([str(value) if value == value else "" for value in reading.ppm + reading.extras])
        file.write(f"{_name_cell(reading.transformer)},{iso(reading.time)},{values},{reading.source}\n")


@lru_cache(maxsize=64)
def _name_cell(name: str) -> str:
    # `csv` would leave a semicolon bare, and many locales' spreadsheets start a new cell there.
    text = guard(name)
    return '"{}"'.format(text.replace('"', '""')) if set(text) & set(',;"') else text
