import json
import subprocess
import sys
from dataclasses import replace

import pytest

import dgawatch
from dgawatch.settings import Settings
from dgawatch.tables.writer import write_table
from support.rig import simulated


def run(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "dgawatch", "replay", *map(str, arguments)], capture_output=True, text=True
    )


def heard(events, transformer, month):
    asking = [event for event in events if event.event in ("raised", "escalated") and event.alarm == "gassing"]
    return [event for event in asking if event.transformer == transformer and f"{event.time:%Y-%m}" == month]


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "readings.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        write_table(simulated(days=70, faults=[("T3", 40, 30, 30)]), file)
    return path


def test_the_real_discharge_and_its_echo(shared):
    events = dgawatch.replay(shared / "monitors" / "J.csv", refit=False).events
    first = heard(events, "J-yellow", "2014-09")[0]
    assert (f"{first.time:%d %H:%M}", first.severity, first.cause[0]) == ("21 03:00", "fault", "D")
    assert [(e.severity, e.evidence["carry_over"]) for e in heard(events, "J-blue", "2014-09")] == [
        ("care", "J-yellow")
    ]
    assert not heard(events, "J-yellow", "2010-11") and not heard(events, "J-red", "2012-05")


def test_the_real_hot_spot(shared):
    events = dgawatch.replay(shared / "monitors" / "C.csv", refit=False).events
    assert [(e.severity, e.cause[0]) for e in heard(events, "C-main", "2012-12")] == [("care", "T"), ("fault", "T")]


def test_replay_prints_events_writes_forecasts_and_leaves_the_data_folder_alone(table, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('site = "north"\n')
    done = run(table, "-c", site, "--json", "--forecasts", tmp_path / "out.jsonl")
    event = json.loads(done.stdout.splitlines()[0])
    assert (event["schema"], event["site"], event["alarm"], event["event"]) == (1, "north", "gassing", "raised")
    last = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert len(last["gases"]["c2h4"]["median"]) == 30 and not (tmp_path / "data").exists()


def test_compare_shows_what_new_settings_add_and_move(table, tmp_path):
    old, new = tmp_path / "old.toml", tmp_path / "new.toml"
    old.write_text("")
    new.write_text("[defaults]\nsensitivity = 0.3\n[defaults.own_levels.care]\nco = 150\n")
    done = run(table, "-c", new, "--compare", old, "--json", "--no-refit")
    changes = [(line["change"], line["event"]["alarm"]) for line in map(json.loads, done.stdout.splitlines())]
    assert changes == [("added", "condition"), ("moved", "gassing")]
    assert "lost: " in run(table, "-c", old, "--compare", new, "--no-refit").stdout


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[mqtt]\nhots = 1", "mqtt.hots: unknown key"),
        ("site = ", "site.toml"),
        ("site = “north”", "left double quotation mark"),
        ('timezone = "Mars/Olympus"', "timezone"),
        ("[transformers.T1]\nsensitivity = 0", "transformers.T1.sensitivity"),
        ('[transformers."a/b"]', "must not hold"),
    ],
)
def test_a_bad_site_file_exits_2_and_names_the_cause(table, tmp_path, text, named):
    (tmp_path / "site.toml").write_text(text, encoding="utf-8")
    done = run(table, "-c", tmp_path / "site.toml")
    assert done.returncode == 2 and named in done.stderr and "Traceback" not in done.stderr


def test_a_transformer_overrides_only_what_it_names():
    settings = Settings.model_validate({"defaults": {"sensitivity": 2}, "transformers": {"T1": {"oil": "silicone"}}})
    assert (settings.tuning("T1").sensitivity, settings.tuning("T1").oil) == (2, "silicone")


def test_a_file_with_an_impossible_stamp_says_so_and_goes_on(tmp_path):
    readings = simulated(days=3)
    with (tmp_path / "t.csv").open("w", newline="") as file:
        write_table([replace(readings[0], time=0), *readings[1:]], file)
    result = dgawatch.replay(tmp_path / "t.csv")
    assert "1970" in result.notes[0] and result.statuses["T1"].state == "normal"


def test_replaying_nothing_is_an_error():
    with pytest.raises(ValueError, match="no file"):
        dgawatch.replay()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_under_the_forecasts_is_named(table):
    result = run(table, "--forecasts", "/dev/full")
    assert (result.returncode, "No space left" in result.stderr, "Traceback" in result.stderr) == (2, True, False)
