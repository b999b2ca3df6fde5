"""Where a sheet keeps things: its header and each tank's columns."""

from dataclasses import dataclass, field, replace

from dgawatch.errors import InputError
from dgawatch.gases import gases_in, misspelt_gas
from dgawatch.readings import GASES
from dgawatch.tables.headings import GasHeading, claim, gas_heading, header_score, is_unit, time_heading
from dgawatch.tables.numbers import meanings
from dgawatch.tables.sheets import HEADER_WITHIN, Sheet
from dgawatch.tables.writer import COLUMNS

_LOOK_AT_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """A table has a column for each gas, or, if long, a column of gas names and one of values."""

    sheet: Sheet
    header: int
    start: int  # the first row under the header and its units
    headings: list[str]
    tanks: dict[str, dict[int, GasHeading]] = field(default_factory=dict)
    long: tuple[int, int] | None = None

    @property
    def value_columns(self) -> list[int]:
        return [self.long[1]] if self.long else [c for columns in self.tanks.values() for c in columns]

    @property
    def is_export(self) -> bool:
        """In our own table even a row without gases is a reading: the monitor sent only invalid values."""
        return self.headings == COLUMNS

    def top(self, column: int) -> list[str]:
        """A column's first filled cells."""
        filled = filter(str.strip, self.sheet.columns[column][self.start :])
        return [cell for cell, _ in zip(filled, range(_LOOK_AT_ROWS))]

    def column(self, role: str) -> int | None:
        """The filled column with the best claim to a role. `Unit` is a name unless it holds units."""
        claims = [
            (rank, column)
            for column, heading in enumerate(self.headings)
            if (rank := claim(heading, role)) is not None
            and column not in (self.long or ())
            and (cells := self.top(column))
            and (claim(heading, "unit") is None or any(map(is_unit, cells)) == (role == "unit"))
        ]
        return min(claims)[1] if claims else None


def find_layout(sheet: Sheet) -> Layout | None:
    """The table on a sheet, whichever way it runs. None if the sheet names no gas."""
    if long := _long(sheet):
        return long
    across = _wide(sheet)
    if len(_gases(across)) < 2 and sheet.height <= _LOOK_AT_ROWS and len(_gases(down := _wide(_turned(sheet)))) > 1:
        return down
    return across


def _gases(layout: Layout | None) -> set[str]:
    return {gas.key for columns in layout.tanks.values() for gas in columns.values()} if layout else set()


def _turned(sheet: Sheet) -> Sheet:
    """A report that lists the gases downwards, with its rows as columns."""
    lines = [sheet.row(row) for row in range(sheet.height)]
    results = {c for line in lines for c, cell in enumerate(line) if c and _heads_results(cell)}
    for line in lines:
        # "Transformer: T5" above the table is true of every sample, and a date of every result.
        words = [cell.strip() for cell in line if cell.strip()]
        key, *values = map(str.strip, words[0].split(":", 1)) if len(words) == 1 else words or [""]
        is_name = claim(key, "name") is not None
        if len(values) == 1 and (is_name or (results and time_heading(key))):
            first = next(c for c, cell in enumerate(line) if cell.strip())
            line[first:] = [key, *values * (len(line) - first - 1)]
        elif (gas := next((c for c, cell in enumerate(line) if gas_heading(cell)), None)) is not None:
            heading = " ".join([line[gas], *(f"({cell})" for cell in line if is_unit(cell))])
            for c, cell in enumerate(line):
                # Beside a column of results, other numbers are limits or earlier values.
                if is_unit(cell) or gas_heading(cell) or (results and c not in results):
                    line[c] = ""
            line[gas] = heading
    return Sheet(sheet.path, lines, sheet.lines, sheet.title, sheet.delimiter, turned=True)


def _heads_results(cell: str) -> bool:
    return claim(cell, "value") is not None and not is_unit(cell)


def _long(sheet: Sheet) -> Layout | None:
    for header in range(min(sheet.height, HEADER_WITHIN)):
        layout = Layout(sheet, header, header + 1, sheet.row(header))
        if not any(map(time_heading, layout.headings)) and layout.column("sample") is None:
            continue
        values = layout.column("value")
        if values is None or any(map(gas_heading, layout.headings)):
            continue
        named = [len(set(filter(gas_heading, layout.top(c)))) for c in range(len(sheet.columns))]
        if max(named):
            column = named.index(max(named))
            names = {cell: (row, column) for row, cell in enumerate(sheet.columns[column][:_LOOK_AT_ROWS])}
            _refuse_misspelt(sheet, names, {gas.key for cell in names if (gas := gas_heading(cell))})
            return replace(layout, long=(column, values))
    return None


def _wide(sheet: Sheet) -> Layout | None:
    def score(row: int) -> tuple[int, int, int]:
        cells = sheet.row(row)
        return sum(gas_heading(cell) is not None for cell in cells), header_score(cells), -row

    header = max(range(min(sheet.height, HEADER_WITHIN)), key=score, default=None)
    if header is None or not score(header)[0]:
        return None
    headings = [cell.strip() for cell in sheet.row(header)]
    gas_columns = [c for c, heading in enumerate(headings) if gas_heading(heading)]
    start = header + 1
    # Further rows of the header give units, or the formulas under the gases' names.
    while start < sheet.height and continues_header([sheet.columns[c][start] for c in gas_columns]):
        for c, cell in enumerate(sheet.row(start)):
            if cell.strip() and (c not in gas_columns or is_unit(cell)):
                headings[c] = f"{headings[c]} ({cell})" if c in gas_columns else headings[c] or cell
        start += 1
    if header:
        headings = _with_row_above(headings, sheet.row(header - 1), gas_columns)
    layout = Layout(sheet, header, start, headings)
    tanks = _tanks(layout)
    if not tanks:
        return None
    layout = replace(layout, tanks=tanks)
    numeric = {heading: (header, c) for c, heading in enumerate(headings) if any(map(meanings, layout.top(c)))}
    _refuse_misspelt(sheet, numeric, _gases(layout))
    return layout


def _refuse_misspelt(sheet: Sheet, names: dict[str, tuple[int, int]], found: set[str]) -> None:
    """Passing over such a name would leave a gas unwatched, and nobody the wiser."""
    for name, place in names.items():
        key = None if gases_in(name)[0] else misspelt_gas(name[:200])
        if key in GASES and key not in found:
            raise InputError(f"{sheet.place(*place)}: if {name!r} means {key}, spell it so; if not, remove it")


def continues_header(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell.strip()]
    return bool(words) and all(is_unit(cell) or gas_heading(cell) for cell in words)


def _with_row_above(headings: list[str], above: list[str], gas_columns: list[int]) -> list[str]:
    """Headings completed from merged cells: tanks over their gases, `Date` over both rows."""
    repeated = len({gas_heading(headings[c]) for c in gas_columns}) < len(gas_columns)
    completed, group = [], ""
    for c, heading in enumerate(headings):
        group = above[c].strip() or group
        completed.append(f"{group}: {heading}" if repeated and c in gas_columns else heading or above[c])
    return completed


def _tanks(layout: Layout) -> dict[str, dict[int, GasHeading]]:
    found = {c: gas for c, heading in enumerate(layout.headings) if (gas := gas_heading(heading))}
    plain = {gas.key for gas in found.values() if not gas.second_best}
    bare = {gas.key for gas in found.values() if not gas.second_best and not gas.tank}
    tanks: dict[str, dict[int, GasHeading]] = {}
    for c, gas in found.items():
        # A heading such as "Co. name" names a gas by accident, and has no numbers under it.
        wordy = gas.tank and (cells := layout.top(c)) and not any(map(meanings, cells))
        if not wordy and not (gas.second_best and gas.key in plain):
            tanks.setdefault(gas.tank, {})[c] = gas
    keys = [gas.key for columns in tanks.values() for gas in columns.values() if gas.key in GASES]
    if len(keys) == len(set(keys)) and len(tanks) > 1:
        # No gas comes twice, so the odd words in the headings are not the names of tanks.
        main = {c: gas for columns in tanks.values() for c, gas in columns.items() if gas.key in GASES}
        label = max(tanks, key=lambda tank: len(tanks[tank]))
        tanks = {label if len(tanks[label]) > 1 else "": main | tanks[label]}
    elif len(bare) > 1:
        tanks = {tank: columns for tank, columns in tanks.items() if not tank or len(columns) > 1}
    tanks = {tank: columns for tank, columns in tanks.items() if any(g.key in GASES for g in columns.values())}
    return {tank: _checked(layout, columns) for tank, columns in tanks.items()}


def _checked(layout: Layout, columns: dict[int, GasHeading]) -> dict[int, GasHeading]:
    first: dict[str, int] = {}
    for c, gas in columns.items():
        where = f"{layout.sheet.place(layout.header, c)}: {layout.headings[c]!r}"
        if gas.unit_problem and gas.key in GASES:
            raise InputError(f"{where} {gas.unit_problem}; give it in ppm")
        if not gas.unit_problem:
            earlier = first.setdefault(gas.key, c)
            one, other = (layout.sheet.columns[i][layout.start :] for i in (earlier, c))
            if gas.key in GASES and one != other:
                raise InputError(
                    f"{where} is the same gas as {layout.headings[earlier]!r} in column {earlier + 1};"
                    " remove one, or put each tank's name first, like 'Red: H2'"
                )
    return {c: columns[c] for c in first.values()}
