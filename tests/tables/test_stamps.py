from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgawatch.readings import iso
from dgawatch.tables.dates import read_stamps
from dgawatch.tables.numbers import CellError
from dgawatch.tables.reader import read_readings

PARIS = ZoneInfo("Europe/Paris")


def times(tmp_path, stamps, zone=UTC, heading="time", order=None):
    """The time that each row gets, in the file's order."""
    path = tmp_path / "T1.csv"
    path.write_text(f"{heading};h2\n" + "".join(f"{stamp};{i}\n" for i, stamp in enumerate(stamps)), encoding="utf-8")
    return [iso(r.time) for r in sorted(read_readings([path], zone, order).readings, key=lambda r: r.ppm[0])]


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-08-14T16:30:00Z",
        " 2024-08-14 16:30:00.250 ",
        "2024-08-14T22:00:00+0530",
        "2024-08-14 16:30:00 UTC",
        "2024-8-14 16:30",
        "2024/08/14 18:30 GMT+2",
        "2024.08.14 16:30",
        "14/08/2024 11:30 -05:00",
        "14/08/2024 04:30 p. m.",
        "14.08.2024, 16:30 Uhr",
        "14.8.2024 16.30",
        "14-08-24 16:30",
        "8/14/2024 4:30:00 PM",
        "16:30 14/08/2024",
        "14-Aug-24 16:30",
        "Aug 14, 2024 4:30 PM",
        "Wed, 14 Aug 2024 16:30:00 GMT",
        "Wed Aug 14 16:30:00 2024",
        "Wednesday, August 14, 2024 at 4:30 PM",
        "14 de agosto de 2024 16:30",
        "14 août 2024 à 16h30",
        "14. August 2024 16:30",
        "2024年8月14日16时30分00秒",
        "20240814163000",
        "20240814T163000",
        "1723653000",
        "1723653000000",
        "45518.6875",
        "45518,6875",
    ],
)
def test_spellings(tmp_path, stamp):
    assert times(tmp_path, [stamp]) == ["2024-08-14T16:30:00Z"]


@pytest.mark.parametrize("stamp", ["August 2024", "14 August", "2024", "14/08", "14/08/2024 25:00", "1.72365E+12"])
def test_no_part_of_a_stamp_is_made_up(stamp):
    with pytest.raises(CellError):
        read_stamps([stamp], UTC, None)


def test_the_end_of_a_day(tmp_path):
    assert times(tmp_path, ["14/08/2024 24:00"]) == ["2024-08-15T00:00:00Z"]


def test_the_option_settles_only_what_the_file_cannot(tmp_path):
    assert times(tmp_path, ["01/02/2024"], order="mdy") == ["2024-01-02T00:00:00Z"]
    assert times(tmp_path, ["01/02/2024"], order="dmy") == ["2024-02-01T00:00:00Z"]
    assert times(tmp_path, ["01/02/2024", "13/02/2024"], order="mdy")[0] == "2024-02-01T00:00:00Z"


def test_a_leading_two_digit_year_is_not_taken_for_a_day(tmp_path):
    stamps = ["24/03/01", "24/03/20"]
    with pytest.raises(ValueError, match="--date-order ymd"):
        times(tmp_path, stamps)
    assert times(tmp_path, stamps, order="ymd")[1] == "2024-03-20T00:00:00Z"


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2050, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%b %d, %Y", "%Y%m%d"]),
)
def test_dates_are_right_or_the_option_is_named(days, form):
    cells = {day.strftime(form): day for day in days}
    try:
        assert {cell: stamp.date() for cell, stamp in read_stamps(cells, UTC, None).items()} == cells
    except CellError as error:
        assert "--date-order" in str(error) and all(day.day <= 12 for day in days)


@given(st.text("0123456789/-.: TZ+apm年h,", max_size=24))
def test_any_cell_is_read_or_refused(cell):
    try:
        assert isinstance(read_stamps([cell], PARIS, "dmy")[cell], datetime)
    except CellError as error:
        assert error.cell == cell


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("minutes", [15, 40, 60])
@pytest.mark.parametrize("change", ["2024-03-30T22:00Z", "2024-10-26T22:00Z"])
def test_both_clock_changes(tmp_path, change, minutes, newest_first):
    instants = [datetime.fromisoformat(change) + timedelta(minutes=minutes * i) for i in range(24)]
    instants = instants[::-1] if newest_first else instants
    stamps = [f"{instant.astimezone(PARIS):%d/%m/%Y %H:%M}" for instant in instants]
    assert times(tmp_path, stamps, PARIS) == [iso(int(instant.timestamp())) for instant in instants]


def test_the_repeated_hour_in_a_long_table(tmp_path):
    path = tmp_path / "T1.csv"
    path.write_text("time,gas,value\n" + "".join(f"2024-10-27 02:00,{g},{v}\n" for v in (1, 2) for g in ("H2", "CH4")))
    assert [(iso(r.time), r.ppm[:2]) for r in read_readings([path], PARIS).readings] == [
        ("2024-10-27T00:00:00Z", (1, 1)),
        ("2024-10-27T01:00:00Z", (2, 2)),
    ]


def test_a_zone_in_the_heading_or_the_cell_beats_the_site_zone(tmp_path):
    assert times(tmp_path, ["2024-08-14 16:30"], PARIS) == ["2024-08-14T14:30:00Z"]
    assert times(tmp_path, ["2024-08-14 16:30"], PARIS, "Time (UTC)") == ["2024-08-14T16:30:00Z"]
    assert times(tmp_path, ["2024-08-14 16:30"], PARIS, "Time (UTC+08:00)") == ["2024-08-14T08:30:00Z"]
    assert times(tmp_path, ["27/10/2024 02:30 CET"], PARIS) == ["2024-10-27T01:30:00Z"]
    with pytest.raises(ValueError, match="set `timezone`"):
        times(tmp_path, ["14/08/2024 16:30 CST"], PARIS)
