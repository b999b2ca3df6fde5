"""A file's tables, whatever their layout, as one block of rows for each tank."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dgawatch.errors import InputError
from dgawatch.readings import EXTRAS, GASES
from dgawatch.tables.headings import GasHeading, gas_heading, header_score, is_unit
from dgawatch.tables.layout import Layout, find_layout
from dgawatch.tables.numbers import CellError, read_numbers
from dgawatch.tables.rows import data_rows
from dgawatch.tables.sheets import load_sheets
from dgawatch.tables.timing import When, find_when


@dataclass(frozen=True)
class Block:
    """The rows in which one tank's columns hold a gas. In a long table, each has only one."""

    layout: Layout
    tank: str
    when: When | None
    rows: list[int]
    ppm: list[tuple[float, ...]]
    extras: list[tuple[float, ...]]


def read_blocks(path: Path) -> list[list[Block]]:
    """The blocks of each sheet that has any."""
    sheets = load_sheets(path, header_score)
    layouts = [layout for sheet in sheets if (layout := find_layout(sheet))]
    if not any(cell.strip() for sheet in sheets for column in sheet.columns for cell in column):
        raise InputError(f"{path}: the file is empty")
    if not layouts:
        raise InputError(f"{path}: no header row names a gas; expected columns such as time, h2, ch4 or Hydrogen (ppm)")
    timed = [(layout, find_when(layout)) for layout in layouts]
    # Beside sheets of dated readings, an undated one is a summary or a table of limits.
    timed = [(layout, whens) for layout, whens in timed if whens] or timed
    blocks = [found for layout, whens in timed if (found := [b for b in _blocks(layout, whens) if b.rows])]
    if not blocks:
        raise InputError(f"{path}: no gas values under the header")
    return blocks


def _blocks(layout: Layout, whens: list[When]) -> Iterator[Block]:
    rows = data_rows(layout, whens[0].date if len(whens) == 1 else None)
    tags = _tags(layout) if layout.long else []
    numbers = _numbers(layout, rows, tags)
    if layout.long:
        yield from _long_blocks(layout, whens[0] if whens else None, rows, tags, numbers)
        return
    missing = {cell for cell, value in numbers.items() if math.isnan(value)}
    for index, (tank, columns) in enumerate(layout.tanks.items()):
        gases = [layout.sheet.columns[c] for c, gas in columns.items() if gas.key in GASES]
        empty = list(map(missing.issuperset, zip(*gases)))
        own = rows if layout.is_export else [row for row in rows if not empty[row]]
        values = {key: [math.nan] * len(own) for key in (*GASES, *EXTRAS)}
        for c, gas in columns.items():
            column = map(numbers.__getitem__, map(layout.sheet.columns[c].__getitem__, own))
            values[gas.key] = list(column) if gas.scale == 1 else [_scaled(value, gas) for value in column]
        when = whens[index % len(whens)] if whens else None
        ppm, extras = (list(zip(*(values[key] for key in keys))) for keys in (GASES, EXTRAS))
        yield Block(layout, tank, when, own, ppm, extras)


def _scaled(value: float, gas: GasHeading) -> float:
    return round(value * gas.scale, 9)


def _long_blocks(
    layout: Layout, when: When | None, rows: list[int], tags: list[str], numbers: dict[str, float]
) -> Iterator[Block]:
    assert layout.long
    blocks: dict[str, Block] = {}
    cells = layout.sheet.columns[layout.long[1]]
    for row in rows:
        gas = gas_heading(tags[row])
        if gas and gas.unit_problem and gas.key in GASES:
            raise InputError(f"{layout.sheet.place(row, layout.long[0])}: {gas.key} {gas.unit_problem}; give it in ppm")
        if gas and not gas.unit_problem and not math.isnan(value := _scaled(numbers[cells[row]], gas)):
            if gas.tank not in blocks:
                blocks[gas.tank] = Block(layout, gas.tank, when, [], [], [])
            block = blocks[gas.tank]
            block.rows.append(row)
            block.ppm.append(tuple([value if key == gas.key else math.nan for key in GASES]))
            block.extras.append(tuple([value if key == gas.key else math.nan for key in EXTRAS]))
    for block in blocks.values():
        if any(not math.isnan(value) for ppm in block.ppm for value in ppm):
            yield block


def _tags(layout: Layout) -> list[str]:
    """What each row of a long table measures, with its unit, as a wide table would head it."""
    assert layout.long
    names, units = layout.sheet.columns[layout.long[0]], layout.column("unit")
    if units is not None:
        return list(map("{} ({})".format, names, layout.sheet.columns[units]))
    unit = next(filter(is_unit, re.split(r"[\s_(\[]", layout.headings[layout.long[1]])), None)
    return [f"{name} ({unit})" for name in names] if unit else names


def _numbers(layout: Layout, rows: list[int], tags: list[str]) -> dict[str, float]:
    sheet = layout.sheet
    if layout.long:
        rows = [row for row in rows if gas_heading(tags[row])]
    distinct: dict[str, None] = {}
    for c in layout.value_columns:
        distinct.update(dict.fromkeys(map(sheet.columns[c].__getitem__, rows)))
    try:
        return read_numbers(distinct, "." if sheet.delimiter == "," else None)
    except CellError as error:
        row, c = next((row, c) for row in rows for c in layout.value_columns if sheet.columns[c][row] == error.cell)
        raise InputError(f"{sheet.place(row, c)} ({layout.headings[c]}): {error}") from error
