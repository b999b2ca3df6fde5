import json
import re

import pytest
from typer.testing import CliRunner

from dgawatch.cli import application
from dgawatch.errors import InputError
from dgawatch.readings import DAY, iso
from dgawatch.report.sources import replay_into
from dgawatch.settings import Settings
from dgawatch.simulation.monitors import Fault, Unit, simulate
from dgawatch.tables.writer import write_table
from support.stores import START

READINGS = sorted(
    simulate(Unit("T1", faults=(Fault("D1", 45, 1, 40),)), START, 65) + simulate(Unit("A-quiet"), START, 65),
    key=lambda reading: reading.time,
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "export.csv").open("w", newline="") as file:
        write_table(READINGS, file)
    return tmp_path


def report(*arguments):
    return CliRunner().invoke(application(), ["report", *map(str, arguments)], catch_exceptions=False).stdout


def body(path):
    return re.sub(r"From .*?</span>", "", path.read_text(encoding="utf-8").partition("<main>")[2])


def test_an_export_gives_the_same_report_as_its_stored_history(folder):
    assert report("export.csv") == "dgawatch-report.html\n"
    assert not (folder / "data").exists()
    replay_into(folder / "data", READINGS, Settings())
    report("-o", "stored.html")
    assert "discharge" in body(folder / "stored.html")
    assert body(folder / "stored.html") == body(folder / "dgawatch-report.html")


def test_until_shows_the_units_as_they_were_then(folder):
    report("export.csv", "--until", "2024-02-10")
    assert "reached fault or danger: none" in body(folder / "dgawatch-report.html")


def test_the_month_ranks_by_gas_and_shows_where_the_laboratory_disagrees(folder):
    sample = f"A-quiet,{iso(START + 40 * DAY)},90,12,0.2,6,14,210,1650"
    (folder / "lab.csv").write_text(f"transformer,time,h2,ch4,c2h2,c2h4,c2h6,co,co2\n{sample}\n")
    first, second = map(json.loads, report("export.csv", "--lab", "lab.csv", "--month", "--json").splitlines())
    assert (first["transformer"], first["month"], first["episodes"][0]["cause"]) == ("T1", "2024-02", "D1")
    assert second["labs"][0]["disagrees"] == ["h2"]
    assert "Where the monitor and the laboratory disagree" in body(folder / "dgawatch-2024-02.html")


def test_laboratory_samples_alone_are_drawn_and_diagnosed(folder):
    rows = [f"T3,{iso(START + day * DAY)},{day},50,{day / 5},40,20,300,2000\n" for day in (50, 400)]
    (folder / "lab.csv").write_text("".join(["transformer,time,h2,ch4,c2h2,c2h4,c2h6,co,co2\n", *rows]))
    report("--lab", "lab.csv")
    html = body(folder / "dgawatch-report.html")
    assert re.search(r"last sample: fault, D[12]", html)
    assert html.count('class="duval"') == 2


def test_a_month_and_a_transformer_can_be_named():
    unit = json.loads(report("--month", "2024-01", "export.csv", "--transformer", "T1", "--json"))
    assert (unit["month"], unit["share"], unit["episodes"]) == ("2024-01", 0, [])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("export.csv -o export.csv", "must end in .html"),
        ("export.csv -o absent/report.html", "no such folder"),
        ("export.csv --month 2024-13", "2024-13"),
        ("export.csv --until 2020-01-01", "begin after"),
        ("export.csv --transformer T9", "T9; there are A-quiet, T1"),
        ("--until 2024-01-01", "only to files"),
        ("", "does not exist"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(folder, arguments, named):
    before = (folder / "export.csv").read_bytes()
    with pytest.raises(InputError, match=named):
        report(*arguments.split())
    assert [(path.name, path.read_bytes()) for path in folder.iterdir()] == [("export.csv", before)]


def test_the_real_discharge_leads_the_report(folder, shared):
    heading, *rows = (shared / "monitors" / "J.csv").read_bytes().splitlines(keepends=True)
    (folder / "J.csv").write_bytes(b"".join([heading, *(row for row in rows if re.search(rb"/(0[7-9]|1.)/2014", row))]))
    report("J.csv")
    grave = body(folder / "dgawatch-report.html").partition("reached fault or danger")[2].partition("</section>")[0]
    first = grave.split("<tr>")[2]
    assert all(words in first for words in ("J-yellow", "21 Sep 2014", "discharge"))
