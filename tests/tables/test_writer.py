import csv
import math
from zoneinfo import ZoneInfo

from hypothesis import example, given
from hypothesis import strategies as st

from dgawatch.readings import NO_PPM, Reading
from dgawatch.tables.reader import read_readings
from dgawatch.tables.writer import write_table

AWKWARD = [
    "=1*2",
    "@SUM(A1)",
    "-T1",
    "'T1",
    "'=T1",
    'a,"b";c',
    "Total",
    "H2",
    "NaN",
    "ppm",
    "007",
    '="007"',
    "1号主变",
    "time",
]
names = st.sampled_from(AWKWARD) | st.text(st.characters(exclude_characters="/+#"), min_size=1, max_size=8).filter(
    lambda name: name.isprintable() and name == name.strip()
)
values = st.sampled_from([math.nan, 0.0, 1.234, 65535.0]) | st.floats(allow_nan=False, allow_infinity=False)
readings = st.builds(
    Reading,
    names,
    st.integers(0, 4 * 10**9),
    st.tuples(*[values] * 7),
    st.tuples(*[values] * 3),
    st.sampled_from(["monitor", "lab"]),
)


def key(reading):
    return reading.time, reading.transformer, reading.source


@given(st.lists(readings, min_size=1, max_size=6, unique_by=key))
@example([Reading("a;=1", 5, NO_PPM), Reading("T1", 9, NO_PPM, (1.0, 2.0, 3.0))])
def test_what_is_written_is_read_back(tmp_path, stored):
    path = tmp_path / "export.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        write_table(stored, file)
    assert repr(read_readings([path], ZoneInfo("Asia/Tokyo")).readings) == repr(sorted(stored, key=key))
    lines = path.read_text(encoding="utf-8").splitlines()
    names = [row[0] for row in csv.reader(lines)]
    in_a_german_spreadsheet = [cell for row in csv.reader(lines, delimiter=";") for cell in row]
    assert not [cell for cell in names + in_a_german_spreadsheet if cell.startswith(("=", "+", "-", "@"))]
