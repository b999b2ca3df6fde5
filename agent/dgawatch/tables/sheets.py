"""A file as grids of text: delimited text through `csv`, workbooks through calamine."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice, zip_longest
from pathlib import Path

from dgawatch.errors import InputError

MAX_MEGABYTES = 200
MAX_COLUMNS = 2000
HEADER_WITHIN = 60  # rows
_DELIMITERS = ",;\t|"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BATCH_ROWS = 200


@dataclass(frozen=True)
class Sheet:
    """Cells by column, with what is needed to tell a user where one is."""

    path: Path
    columns: list[list[str]]
    lines: Sequence[int]
    title: str = ""  # a workbook's tab
    delimiter: str = ""
    widths: Sequence[int] = field(default_factory=list)  # of each row of text, before padding
    unterminated: bool = False  # the text stops without a line end
    turned: bool = False  # its columns are the file's rows

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    @property
    def height(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.title!r}" if self.title else str(self.path)

    def place(self, row: int, column: int) -> str:
        if self.turned:
            row, column = column, row
        return f"{self.name}, line {self.lines[row]}, column {column + 1}"


def load_sheets(path: Path, header_score: Callable[[list[str]], int]) -> list[Sheet]:
    """The visible sheets of a workbook, or the one sheet of a text file.

    The delimiter is the one that gives the best header. Counting characters, as
    `csv.Sniffer` does, is misled by titles and decimal commas.
    """
    try:
        with path.open("rb") as file:
            content = file.read(MAX_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(content) > MAX_MEGABYTES * 10**6:
        raise InputError(f"{path}: larger than {MAX_MEGABYTES} MB; split it into several files")
    # By content, because loggers often give tab-separated text the extension .xls.
    if content.startswith(_WORKBOOK_SIGNATURES):
        return _workbook(path, content)
    return [_text(path, content, header_score)]


def _text(path: Path, content: bytes, header_score: Callable[[list[str]], int]) -> Sheet:
    lines: list[int] = []
    widths: list[int] = []

    def text() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")

    def best_header(delimiter: str) -> int:
        top = islice(csv.reader(text(), delimiter=delimiter, skipinitialspace=True), HEADER_WITHIN)
        return max((header_score(row[:MAX_COLUMNS]) for row in top), default=0)

    def rows(delimiter: str) -> Iterator[list[str]]:
        # Without `strict`, an open quote would swallow the rest of the file into one cell.
        reader = csv.reader(text(), delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            lines.append(reader.line_num)
            widths.append(len(row))
            yield row

    try:
        delimiter = max(_DELIMITERS, key=best_header)
        columns = _columns(path, rows(delimiter))
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from error
    except csv.Error as error:
        line = lines[-1] + 1 if lines else 1
        raise InputError(f"{path}, line {line}: {error}; is a quote left open?") from error
    unterminated = not content.endswith((b"\n", b"\r"))
    return Sheet(path, columns, lines, "", delimiter, widths, unterminated)


def _columns(path: Path, rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """Rows turned into padded columns. Equal cells share one string, which saves most memory."""
    columns: list[list[str]] = []
    seen: defaultdict[int, dict[str, str]] = defaultdict(dict)
    height = 0
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        if max(map(len, batch)) > MAX_COLUMNS:
            raise InputError(f"{path}: more than {MAX_COLUMNS} columns")
        parts = list(zip_longest(*batch, fillvalue=""))
        columns.extend([""] * height for _ in range(len(parts) - len(columns)))
        for c, (column, cells) in enumerate(zip_longest(columns, parts, fillvalue=[""] * len(batch))):
            column.extend(map(seen[c].setdefault, cells, cells))
        height += len(batch)
    return columns


def _workbook(path: Path, content: bytes) -> list[Sheet]:
    from python_calamine import CalamineError, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum, load_workbook

    sheets = []
    try:
        book = load_workbook(io.BytesIO(content))
        for tab in book.sheets_metadata:
            if tab.typ != SheetTypeEnum.WorkSheet or tab.visible != SheetVisibleEnum.Visible:
                continue
            grid = book.get_sheet_by_name(tab.name, load_merged_cells=True)
            rows = grid.to_python(skip_empty_area=False)
            # A name or date merged down several rows is stored only in the first.
            with suppress(MergedCellsNotSupported):
                for (top, left), (bottom, _) in grid.merged_cell_ranges:
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
            columns = _columns(path, ([_cell_text(cell) for cell in row] for row in rows))
            sheets.append(Sheet(path, columns, range(1, len(rows) + 1), tab.name))
    except CalamineError as error:
        raise InputError(f"{path}: not a workbook that can be read ({error})") from error
    return sheets


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps a stored 1.234 from looking like a number with a thousands point.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime):
        # Serial dates are binary fractions of a day, so 08:00 can come back as 07:59:59.999.
        return (cell + timedelta(milliseconds=500)).isoformat(timespec="seconds")
    return str(cell)
