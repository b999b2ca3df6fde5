"""The plain table, written so that the reader gets back exactly what was stored."""

import csv
from collections.abc import Iterable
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
    table = csv.writer(file, lineterminator="\n")
    table.writerow(COLUMNS)
    table.writerows(
        [guard(r.transformer), iso(r.time), *[v if v == v else "" for v in r.ppm + r.extras], r.source]
        for r in readings
    )
