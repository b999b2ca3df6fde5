"""Files as people save them give the readings of the clean file, or a message that names the cause."""

import math
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from dgawatch.errors import InputError
from dgawatch.readings import iso
from dgawatch.tables import sheets
from dgawatch.tables.reader import read_readings, read_samples

UTC = ZoneInfo("UTC")
CLEAN = [
    ("T1", "2024-03-01T08:00:00Z", {"h2": 40.2, "ch4": 22.8, "co2": 2310.5}),
    ("T1", "2024-03-14T16:30:00Z", {"h2": 41.0, "ch4": 23.5, "co2": 2320.0}),
]
KEYS = ("h2", "ch4", "c2h2", "c2h4", "c2h6", "co", "co2", "o2", "n2", "moisture")


def known(reading):
    return {key: value for key, value in zip(KEYS, reading.ppm + reading.extras) if not math.isnan(value)}


def plain(table):
    return [(r.transformer, iso(r.time), known(r)) for r in table.readings]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="T1.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            book = Workbook()
            book.remove(book.active)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path := path.with_suffix(".xlsx"))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, name="T1.csv", **options: plain(read_readings([saved(content, name)], UTC, **options))


ONE, TWO = "2024-03-01 08:00,40.2,22.8,2310.5\n", "2024-03-14 16:30,41,23.5,2320\n"
HEAD = "time,h2,ch4,co2\n"
SEMI = "01.03.2024;08:00;40,2;22,8;2.310,5\r\n14.03.2024;16:30;41;23,5;2.320\r\n"
SAME = {
    "plain": HEAD + ONE + TWO,
    "newest first, byte-order mark": "\ufeff" + HEAD + TWO + ONE,
    "old Mac line ends": (HEAD + ONE + TWO).replace("\n", "\r"),
    "tabs": (HEAD + ONE + TWO).replace(",", "\t"),
    "title that names gases": "Hydrogen, methane and more; March\nExported:,2024-04-01\n\n" + HEAD + ONE + TWO,
    "blank rows, total and footer": HEAD + ONE + ",,,\n  \n" + TWO + "Total,81.2,46.3,4630.5\nPage 1 of 1\n",
    "two exports joined": HEAD + ONE + HEAD + ONE + TWO,
    "printed pages": "Gases\nPage 1\n" + HEAD + ONE + "Gases\nPage 2\n" + HEAD + TWO,
    "the monitor's serial number": "Serial No," + HEAD + f"X100,{ONE}X100,{TWO}",
    "long, with paths for tags": "Name,Time,Value\n"
    + "".join(f"DGA/{gas}/Value,{t},{v}\n" for _, t, values in CLEAN for gas, v in values.items()),
    "clock without a colon": "Date,Time,h2,ch4,co2\n45352,800,40.2,22.8,2310.5\n45365,1630,41,23.5,2320*\n",
    "database times": "Date,Time,h2,ch4,co2\n3/1/2024 12:00:00 AM,1899-12-30 08:00:00,40.2,22.8,2310.5\n"
    "3/14/2024 12:00:00 AM,1899-12-30 16:30:00,41,23.5,2320\n",
    "PM and zone in columns": "Date,Time,AM/PM,Time zone,h2,ch4,co2\n2024-03-01,10:00,AM,+02:00,40.2,22.8,2310.5\n"
    "2024-03-14,4:30,PM,UTC,41,23.5,2320\n",
    "long, stamped gas by gas, in ppb": "time,gas,Value (ppb)\n"
    + "".join(f"{t[:-2]}{i}Z,{gas},{v * 1000:.0f}\n" for _, t, row in CLEAN for i, (gas, v) in enumerate(row.items())),
    "gases downwards, with formulas and a name": "Transformer: T1\nGas,Formula,2024-03-01 08:00,2024-03-14 16:30\n"
    "Hydrogen,H2,40.2,41\nMethane,CH4,22.8,23.5\nCarbon dioxide,CO2,2310.5,2320\n",
    "units row": HEAD + ",ppm,ppm,µl/l\n" + ONE + TWO,
    "dashes for units": HEAD + ",-,-,-\n" + ONE + TWO,
    "limits row": HEAD + "Alarm limit,100,120,2500\n" + ONE + TWO,
    "formulas under names": "time,Hydrogen,Methane,Carbon dioxide\n,H2,CH4,CO2\n" + ONE + TWO,
    "unnamed time column": ",h2,ch4,co2\n" + ONE + TWO,
    "SIML": "t,H2ppm,CH4ppm,CO2ppm\n" + ONE + TWO,
    "subscripts": "Date/Time,H₂ [µL/L],CH₄ (ppm v/v),CO₂_ppm\n" + ONE + TWO,
    "name and formula": "SampleDate,Hydrogen (H2),Methane CH4,CarbonDioxide\n" + ONE + TWO,
    "German": "sep=;\nDatum;Uhrzeit;Wasserstoff;Methan;Kohlendioxid\r\n" + SEMI,
    "Spanish": "Fecha de muestreo;Hora;Hidrógeno;Metano;Dióxido de carbono\r\n" + SEMI.replace(".03.", "/03/"),
    "Portuguese": "Data da coleta;Hora;Hidrogênio;Metano;Dióxido de Carbono\r\n" + SEMI.replace(".03.", "-mar-"),
    "French": "Date;Heure;Hydrogène;Méthane;Dioxyde de carbone\n"
    "1 mars 2024;8h00;40,2;22,8;2\u202f310,5\n14 mars 2024;16h30;41;23,5;2\xa0320\n",
    "Chinese": "采样时间,氢气（μL/L）,甲烷(μL/L),二氧化碳,总烃\n"
    "2024年3月1日 8时00分,40.2,22.8,2310.5,30\n2024/3/14 下午4:30,41,23.5,2320,31\n",
    "American": 'Date,Time,H2,CH4,CO2\n3/1/24,8:00 AM,40.2,22.8,"2,310.5"\n3/14/24,4:30 PM,41,23.5,"2,320"\n',
    "rates, limits and ratios": "time,H2,H2 ROC (ppm/day),H2 alarm,CH4,CH4/H2,%CH4,CO2,Water (%RS)\n"
    "2024-03-01 08:00,40.2,1,100,22.8,0.5,60,2310.5,4\n2024-03-14 16:30,41,1,100,23.5,0.5,60,2320,4\n",
    "sampled, not reported": "Report date,Sample date,h2,ch4,co2\n" + f"2024-05-01,{ONE}2024-05-01,{TWO}",
    "date beside a stamp": "Date,Timestamp,h2,ch4,co2\n" + f"2024-03-01,{ONE}2024-03-14,{TWO}",
    "one gas a row": HEAD + "2024-03-01 08:00,40.2,,\n2024-03-01 08:00,,22.8,2310.5\n" + TWO,
    "long": "Unit,Time,Gas,Value,Units\n"
    + "".join(f"T1,{t},{gas},{v},ppm\nT1,{t},Pump,on,\n" for _, t, values in CLEAN for gas, v in values.items()),
    "gases downwards": "Oil report\nSample date,2024-03-01 08:00,2024-03-14 16:30\n"
    "Hydrogen,40.2,41\nMethane,22.8,23.5\nCarbon dioxide,2310.5,2320\n",
    "gases downwards, with units and limits": "Gas,Unit,2024-03-01 08:00,2024-03-14 16:30,Limit\n"
    "Hydrogen,ppm,40.2,41,100\nMethane,ppm,22.8,23.5,120\nCarbon dioxide,ppm,2310.5,2320,2500\n",
    "workbook": {
        "Notes": [["Hydrogen is measured hourly"]],
        "Limits": [["Level", "H2", "CH4"], ["Care", "over 100", 120]],
        "Data": [
            ["North substation"],
            [],
            [None, "Time", "H2", "CH4", "CO2"],
            [None, datetime.fromisoformat("2024-03-01 07:59:59.999"), 40.2, "22,8", 2310.5],
            [None, datetime.fromisoformat("2024-03-14 16:30"), 41, 23.5, 2320],
        ],
    },
    "workbook, a tab a month, date and time apart": {
        "Feb 2024": [["Date", "Time", "H2", "CH4", "CO2"], [date(2024, 3, 1), time(8), 40.2, 22.8, 2310.5]],
        "Mar 2024": [["Date", "Time", "H2", "CH4", "CO2"], [date(2024, 3, 14), 16.5 / 24, 41, 23.5, 2320]],
    },
}


@pytest.mark.parametrize("form", SAME)
def test_same_readings(read, form):
    assert read(SAME[form]) == CLEAN


REFUSED = {
    "": "the file is empty",
    "a,b\n1,2\n": "no header row names a gas",
    HEAD: "no gas values",
    "h2,ch4\n1,2\n": "no column of dates",
    HEAD + ONE + ",41,23.5,2320\n": "line 3, column 1: gases with no time",
    HEAD + ONE + "2024-03-14,41,about 23,2320\n": r"line 3, column 3 \(ch4\): 'about 23' is not a concentration",
    HEAD + ONE + "2024-03-14,inf,23,2320\n": "'inf' is not a concentration",
    HEAD + ONE + "2024-02-30,41,23,2320\n": "line 3, column 1: '2024-02-30' is not a date",
    HEAD + ONE + "2024-03-14,41,23,5,2320\n": "line 3, column 5: more cells than the header",
    HEAD + ONE + "2024-03-14,41,2": "line 3, column 3: the file stops in the middle of a row",
    HEAD + "01/02/2024,1,2,3\n": r"01 February 2024 \(--date-order dmy\) or 02 January 2024 \(--date-order mdy\)",
    HEAD + "13/02/2024,1,2,3\n02/14/2024,1,2,3\n": "line 3.*another order than '13/02/2024'",
    HEAD + "2024-01-03,1,2,3\n14/03/2024,1,2,3\n": "swapped day and month",
    "time;h2;co2\n2024-03-01;40;2.310\n": "line 2, column 3.*could be 2.31 or 2310",
    "time,h2,Hydrogen\n2024-03-01,40,41\n": "column 3: 'Hydrogen' is the same gas as 'h2'",
    "time,h2 (mg/L),ch4\n2024-03-01,40,41\n": "is in mg/l",
    "time,h2 (%),ch4 (%)\n2024-03-01,40,41\n": "is in %",
    "transformer," + HEAD + "T1," + ONE + "," + TWO: "line 3, column 1: no transformer name",
    "transformer," + HEAD + "T#1," + ONE + "T/1," + TWO: "would both be named 'T_1'",
    "transformer," + HEAD + "T" * 65 + "," + ONE: "line 2, column 1: a name must have 1 to 64",
    "time,h2,Acetelene (ppm)\n2024-03-01,40,4\n": "column 3: if 'Acetelene \\(ppm\\)' means c2h2",
    "KKS," + HEAD + f"BAT01,{ONE}BAT01,{TWO}BAT02,{ONE}BAT02,{TWO}": "column 1: if 'KKS' names transformers",
    "Unit 1\n" + HEAD + ONE + "\nUnit 2\n" + HEAD + TWO: "line 6.*a second table, under 'Unit 2'",
    "time,h2\n" + "".join(f"2024-03-01,{n}\n" for n in range(6)): "5 of 6 rows repeat a stamp",
    "time,gas,ppm\n2024-03-14,h2,1\n2024-03-14,Acetelene,2\n": "line 3, column 2: if 'Acetelene' means c2h2",
    HEAD + ONE + "0001-01-01,1,2,3\n": "line 3, column 1: '0001-01-01' is not a date",
    "note," + HEAD + '"open,' + ONE + "," + TWO: "quote",
    "time,h2,ch4,co2,note\n" + ONE.strip() + ',"open\n' + TWO: "quote",
    "Fecha,Hidrógeno\n".encode("cp1252"): "CSV UTF-8",
    b"PK\x03\x04 cut short": "not a workbook",
    "h2," * 2001: "more than 2000 columns",
}


@pytest.mark.parametrize("content", REFUSED, ids=[message[:30] for message in REFUSED.values()])
def test_refused_with_the_cause(read, content):
    with pytest.raises(InputError, match=REFUSED[content]):
        read(content)


def test_missing_and_oversized_files(tmp_path, saved, monkeypatch):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_readings([tmp_path / "absent.csv"], UTC)
    monkeypatch.setattr(sheets, "MAX_MEGABYTES", 1)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read_readings([saved(HEAD + ONE * 40_000)], UTC)


def test_limits_of_detection_and_missing_values(read):
    [(_, _, values)] = read("time,h2,ch4,c2h2,c2h4,c2h6,co,co2\n2024-03-01,ND,n/a,<0.5,#N/A,,-,>9000\n")
    assert values == {"h2": 0, "c2h2": 0.25, "co2": 9000}


def test_units_are_converted(read):
    [(_, _, values)] = read("time,H2 (ppb),O2,H2O (mg/kg)\n,,%,\n2024-03-01,1500,2.1,7\n")
    assert values == {"h2": 1.5, "o2": 21_000, "moisture": 7}


def test_a_stored_number_with_three_decimals_is_not_ambiguous(read):
    assert read({"S": [["time", "h2", "ch4"], ["2024-03-01", 1.234, "2,5"]]})[0][2] == {"h2": 1.234, "ch4": 2.5}


@pytest.mark.parametrize(
    "header",
    [
        "Timestamp,RED PHASE: Hydrogen (ppm),RED PHASE: Methane (ppm),Blue: Methane,Blue: Hydrogen",
        "time,red_h2,red_ch4,blue_ch4,blue_h2",
        "time,H2 (red),CH4 (red),CH4 (blue),H2 (blue)",
        ",Red,,Blue,\ntime,H2,CH4,CH4,H2",
        "time,Red,,Blue,\n,H2,CH4,CH4,H2",
    ],
)
def test_several_tanks(saved, header):
    table = read_readings([saved(f"{header}\n2024-03-01,1,2,,\n2024-03-02,,,4,3\n2024-03-03,,,,\n", "J.csv")], UTC)
    assert plain(table) == [
        ("J-red", "2024-03-01T00:00:00Z", {"h2": 1, "ch4": 2}),
        ("J-blue", "2024-03-02T00:00:00Z", {"h2": 3, "ch4": 4}),
    ]
    assert table.monitors == {"J-red": "J", "J-blue": "J"}


def test_tanks_with_their_own_time_columns(read):
    assert read("Time,A: H2,Time,B: H2\n2024-03-01,1,2024-03-02,2\n2024-03-03,3,,\n") == [
        ("T1-a", "2024-03-01T00:00:00Z", {"h2": 1}),
        ("T1-b", "2024-03-02T00:00:00Z", {"h2": 2}),
        ("T1-a", "2024-03-03T00:00:00Z", {"h2": 3}),
    ]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Asset ID,time,h2\n007,2024-03-01,1\nTotal,2024-03-02,1\n", ["007", "Total"]),
        ("Transformer,Phase,time,h2\nT5,A,2024-03-01,1\nT5,B,2024-03-01,2\n", ["T5-a", "T5-b"]),
        ("Transformer,Tank,time,h2\nT5,Main,2024-03-01,1\nT6,Main,2024-03-01,2\n", ["T5", "T6"]),
        ("Substation,Unit,time,h2\nEast,T5,2024-03-01,1\nWest,T5,2024-03-01,2\n", ["East-T5", "West-T5"]),
        ("设备名称,日期,氢气\n#1主变,2024-03-01,1\n", ["_1主变"]),
        ('N° transformateur,time,h2\n="007",2024-03-01,1\n', ["007"]),
        ("transformer,time,h2\nSu\u0308d\xa01\u200b,2024-03-01,1\nSüd 1,2024-03-02,1\n", ["Süd 1", "Süd 1"]),
        ("tag,time,value\nT5.H2,2024-03-01,1\nT6.H2,2024-03-01,2\n", ["T1-t5", "T1-t6"]),
        ({name: [["time", "h2"], ["2024-03-01", 1]] for name in ("East", "West")}, ["T1-east", "T1-west"]),
    ],
)
def test_tanks_are_never_mixed(read, content, names):
    assert [name for name, _, _ in read(content)] == names


def test_files_are_merged_and_clashes_noted(saved):
    files = [saved(f"transformer,{HEAD}T#1,{row}", f"{i}.csv") for i, row in enumerate([TWO, ONE, ONE[:-2] + "6\n"])]
    table = read_readings(files, UTC)
    assert [r.ppm[6] for r in table.readings] == [2310.5, 2310.6, 2320]
    assert table.notes[0] == "'T#1' is read as 'T_1'"
    assert "1 of 3 rows repeat a stamp" in table.notes[1]


def test_source(saved):
    path = saved("source," + HEAD + "Laboratory," + ONE + "monitor," + ONE + "," + TWO)
    assert [r.source for r in read_readings([path], UTC).readings] == ["lab", "monitor", "monitor"]
    assert [r.source for r in read_readings([path], UTC, source="lab").readings] == ["lab", "monitor", "lab"]


def test_samples_need_no_time_and_keep_other_columns(saved):
    text = "Cases\nH2;CH4;Label;Sample ID\n1,5;2;D1;a\n;;;\n3;ND;N;b\nAverage;1;;\n"
    assert [(s.line, s.name, s.time, known(s), s.other["label"]) for s in read_samples(saved(text), UTC)] == [
        (3, "a", None, {"h2": 1.5, "ch4": 2}, "D1"),
        (5, "b", None, {"h2": 3, "ch4": 0}, "N"),
    ]


@pytest.mark.parametrize("form", [form for form in SAME if form != "one gas a row"])
def test_samples_from_every_form(saved, form):
    samples = sorted({s.time: s for s in read_samples(saved(SAME[form]), UTC)}.values(), key=lambda s: s.time)
    assert [(iso(s.time), known(s)) for s in samples] == [row[1:] for row in CLEAN]


@pytest.mark.parametrize("text", ["Gas,Result\nHydrogen,40\nMethane,<2\n", "Hydrogen;40;ppm\nMethane;<2;ppm\n"])
def test_a_report_of_one_sample(saved, text):
    assert [known(sample) for sample in read_samples(saved(text), UTC)] == [{"h2": 40, "ch4": 1}]


def test_a_report_with_its_details_above_and_limits_beside(read):
    report = (
        "Transformer: T5\nSample date: 14/03/2024\n\nGas,Unit,Result,Guide\nHydrogen,ppm,40,100\nMethane,ppm,3,120\n"
    )
    assert read(report) == [("T5", "2024-03-14T00:00:00Z", {"h2": 40, "ch4": 3})]


def test_names_that_nearly_match_are_pointed_out(saved):
    [note] = read_readings([saved(f"transformer,{HEAD}T1,{ONE}t1,{TWO}")], UTC).notes
    assert note.endswith("different transformers: T1, t1")


def test_the_public_exports(shared):
    table = read_readings(sorted((shared / "monitors").glob("*.csv")), ZoneInfo("Europe/London"))
    names = {reading.transformer for reading in table.readings}
    assert (len(table.readings), len(names), table.notes) == (127_015, 19, [])
    assert {"J-yellow", "C-main", "E-a"} <= names
    assert len(read_samples(shared / "cases.csv", UTC)) == 1174


def test_a_name_merged_down_a_workbook(tmp_path):
    book = Workbook()
    for row in (["Transformer", "Date", "H2"], ["T5", "2024-03-01", 1], [None, "2024-03-02", 2]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "lab.xlsx")
    assert [r.transformer for r in read_readings([tmp_path / "lab.xlsx"], UTC).readings] == ["T5", "T5"]


WORDS = "|time|Date|Hora|transformer|Unit|gas|value|Result|AM/PM|tz|source|Phase|Sample ID|h2|CH4 (ppm)|A: H2|B: H2"
WORDS += "|ppm|%|T1|T2|Total|Date: 14/03/2024|2024-03-01|14/03/2024 08:00|08:00|830|45365|0.5|1,234|<1|ND|-|PM|lab|x"


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(WORDS.split("|")), max_size=4), max_size=4), st.sampled_from(["", "time;h2;"]))
def test_any_grid_is_read_or_refused(saved, rows, start):
    path = saved(start + "\n".join(map(";".join, rows)))
    for read in (lambda: read_readings([path], UTC).readings, lambda: read_samples(path, UTC)):
        try:
            assert all(known(row) for row in read())
        except InputError as error:
            assert "T1" in str(error)
