"""Concentrations as people write them: either decimal mark, thousands marks, `<0.5` and `ND`."""

import math
import re
from collections.abc import Collection

from dgawatch.gases import fold

_NOT_DETECTED = re.compile(
    r"n[./]? ?d\.?|n\.?n\.?|n\.?g\.?|b\.?d\.?l\.?|nil|traces?|tr\.?|trazas|tracos|spuren|痕量|微量"
    r"|not? detect\w*|non[ -]?detect\w*|nao detec?t\w*|nicht nach\w*|未检出|未檢出"
    r"|< ?(lod|loq|[mr]?dl|ld|lq|lc|bg|nwg)"
)
_MISSING = re.compile(
    r"[-\u2010-\u2015\u2212/?*.]*|n[./]? ?[am]\.?|nan|null|none|s/d|k\.? ?a\.?|n\.? ?b\.?|未测|未检"
    r"|#[a-z/0_]+[!?]?|not (measured|tested|available)"
    # What historians write in place of a value.
    r"|bad( input)?|err(or)?|invalid|no data|i/o timeout|comm fail|scan off|shutdown|offline"
)
_NUMBER = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])? ?(?P<sign>[-+\u2212]?)(?P<digits>[\d.,][\d.,'\u2019 ]*?)"
    r"(?P<exponent>e[-+]?\d+)? ?(ppmv?|[uμ]l/l|mg/kg)? ?\**"  # laboratories star a value that is over a limit
)
_PLAIN = re.compile(r"[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,}))?")
_WITH_MARK = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,'\u2019 ]\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.'\u2019 ]\d{3})+)(,\d*)?"),
}


class CellError(ValueError):
    """A cell that cannot be read. Whoever holds the sheet adds its line and column."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{cell[:60]!r} {problem}")
        self.cell = cell


def meanings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that fits it. Empty if it is no concentration."""
    if _PLAIN.fullmatch(cell):
        return dict.fromkeys("." if "." in cell else ".,", float(cell))
    text = fold(cell)
    if _MISSING.fullmatch(text):
        return dict.fromkeys(".,", math.nan)
    if _NOT_DETECTED.fullmatch(text):
        return dict.fromkeys(".,", 0.0)
    match = _NUMBER.fullmatch(text)
    if not match or not re.search(r"\d", match["digits"]):
        return {}
    # Under a detection limit, half the limit is the customary estimate.
    factor = 0.5 if match["bound"] in ("<", "<=", "≤") else 1.0
    if match["sign"] in ("-", "\u2212"):
        factor = -factor
    values = {}
    for mark, pattern in _WITH_MARK.items():
        if pattern.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            value = factor * float(digits + (match["exponent"] or ""))
            if math.isfinite(value):
                values[mark] = value
    return values


def read_numbers(cells: Collection[str], usual_mark: str | None) -> dict[str, float]:
    """The value of each distinct cell of a sheet, NaN where it is missing.

    A cell such as 1.234 takes the decimal mark that the other cells show, or else
    `usual_mark`. Without either it is refused: a guess could be a thousand times out.
    """
    values: dict[str, float] = {}
    doubtful: dict[str, dict[str, float]] = {}
    shown: set[str] = set()
    for cell in cells:
        by_mark = meanings(cell)
        if not by_mark:
            raise CellError(cell, "is not a concentration; correct it or leave the cell empty")
        if len(by_mark) == 1:
            shown.update(by_mark)
        if len(set(by_mark.values())) == 1:
            values[cell] = by_mark.popitem()[1]
        else:
            doubtful[cell] = by_mark
    if not shown and usual_mark:
        shown = {usual_mark}
    for cell, by_mark in doubtful.items():
        if len(shown) != 1:
            raise CellError(
                cell,
                f"could be {by_mark['.']:g} or {by_mark[',']:g}, and the rest of the file does not"
                " settle its decimal mark; save it without thousands separators, or as .xlsx",
            )
        values[cell] = by_mark[min(shown)]
    return values
