"""`backtest`, `rebuild`, and forecasts as `replay` issues them."""

import json
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest

from dgawatch.errors import InputError
from dgawatch.forecasting.backtest import BAGGING, E_BAGGING, METHODS, UNWEIGHTED, backtest, split
from dgawatch.forecasting.loading import load_forecaster
from dgawatch.payloads import Event, Forecast
from dgawatch.readings import DAY
from dgawatch.replaying import replay
from dgawatch.settings import Settings
from dgawatch.simulation.monitors import Fault, Unit, simulate
from dgawatch.tables.writer import write_table
from support.series import cycling, quiet, series_of

START = 19_000 * DAY


def dgawatch(*arguments):
    return subprocess.run([sys.executable, "-m", "dgawatch", *map(str, arguments)], capture_output=True, text=True)


def export(path, days, tanks=1):
    units = [Unit(f"T{tank}", cadence_s=DAY // 2) for tank in range(tanks)]
    with path.open("w", newline="") as file:
        write_table([reading for unit in units for reading in simulate(unit, START, days)], file)
    return path


def test_backtest_prints_every_model_and_method_beside_the_last_value(tmp_path):
    done = dgawatch("backtest", export(tmp_path / "site.csv", 300), "--json", "--windows", 100)
    rows = {(row["model"], row["method"], row["days"]): row for row in map(json.loads, done.stdout.splitlines())}
    assert len(rows) == 3 * (1 + 4 * len(METHODS))
    assert "ω is 1 throughout" in done.stderr
    assert rows["last value", "last value", 7]["error"]["all"] == {"value": 1, "low": None, "high": None}
    error, shares = (rows["combined", E_BAGGING, 1][measure] for measure in ("error", "share_error"))
    assert error["all"]["low"] < error["all"]["value"] < error["all"]["high"] < 1
    assert 0 < shares["all"]["value"] < rows["last value", "last value", 1]["share_error"]["all"]["value"]
    assert error["deviation"] == pytest.approx(np.std(error["sets"])) and len(set(error["sets"])) == 5


def test_backtest_tables_show_a_dash_for_shares_that_a_hydrogen_monitor_cannot_give(tmp_path):
    rows = (f"{np.datetime64('2024-01-01') + day}T06:00:00Z,{ppm[0]:.1f}" for day, ppm in enumerate(quiet(200)))
    (tmp_path / "T1.csv").write_text("\n".join(["time,h2", *rows]))
    (tmp_path / "site.toml").write_text("[forecast]\nmembers = ['grey']")
    done = dgawatch("backtest", tmp_path / "T1.csv", "-c", tmp_path / "site.toml", "--days", 7)
    assert (done.returncode, done.stderr) == (0, "")
    errors, shares = done.stdout.split("Accuracy 7 days ahead: relative error of the gas shares")
    assert "grey" in errors and "0." in errors and "svr" not in errors
    assert "nan" not in shares and " - " in shares and "0." not in shares


def test_backtest_says_which_horizon_weekly_readings_can_test(tmp_path):
    rows = (f"{np.datetime64('2020-01-01') + 7 * week},{ppm[0]:.1f}" for week, ppm in enumerate(quiet(200)))
    (tmp_path / "T1.csv").write_text("\n".join(["time,h2", *rows]))
    (tmp_path / "site.toml").write_text("[forecast]\nmembers = ['grey']")
    done = dgawatch("backtest", tmp_path / "T1.csv", "-c", tmp_path / "site.toml")
    assert "Try --days 7." in done.stdout and "Accuracy" not in done.stdout


def test_replay_writes_forecasts_over_nothing_but_forecasts(tmp_path):
    one, other = (export(tmp_path / name, 3) for name in ("one.csv", "other.csv"))
    before = one.read_bytes()
    assert dgawatch("replay", "--forecasts", one, other).returncode == 2
    assert one.read_bytes() == before
    for _ in range(2):
        assert dgawatch("replay", other, "--forecasts", tmp_path / "out.jsonl").returncode == 0


def test_backtest_uses_similarity_when_the_site_file_gives_classes():
    series = {"A": series_of(cycling(300)), "B": series_of(quiet(300))}
    units = {"A": {"voltage_kv": 110}, "B": {"voltage_kv": 500}}
    result = backtest(series, Settings(transformers=units, forecast={"members": ["svr"]}), 200, 0)
    errors = {row.method: row.error for row in result.rows if (row.model, row.days) == ("svr", 7)}
    assert result.weighted
    assert errors[E_BAGGING].all.value < errors[UNWEIGHTED].all.value
    assert astuple(errors[BAGGING].over_bagging)[0] == 1


def test_no_training_target_lies_among_the_test_days():
    cut, pool, test = split([series_of(quiet(300))], 1200, np.random.default_rng(0))
    target_days = (pool.day[pool.window][:, None] + [1, 7, 30])[pool.weight > 0]
    assert target_days.max() == cut < test.day.min()


@pytest.mark.parametrize("days", [0, 3, 70])
def test_backtest_refuses_too_little_history(days):
    with pytest.raises(InputError, match="too little history"):
        backtest({"T": series_of(quiet(days))}, Settings(), 1200, 0)


def test_rebuild_repeats_exactly(tmp_path):
    (tmp_path / "monitors").mkdir()
    export(tmp_path / "monitors" / "site.csv", 350, tanks=3)
    for out in ("a", "b"):
        assert dgawatch("rebuild", tmp_path, "--only", "forecaster", "--out", tmp_path / out).returncode == 0
    assert (tmp_path / "a/forecaster.npz").read_bytes() == (tmp_path / "b/forecaster.npz").read_bytes()
    assert load_forecaster(tmp_path / "a/forecaster.npz").forecast(series_of(quiet(50))).median.shape == (7, 30)


def test_rebuild_names_what_is_missing(tmp_path):
    assert "no .csv exports" in dgawatch("rebuild", tmp_path, "--out", tmp_path).stderr
    (tmp_path / "monitors").mkdir()
    export(tmp_path / "monitors" / "site.csv", 20)
    assert "cases.csv: no such file" in dgawatch("rebuild", tmp_path, "--out", tmp_path).stderr
    done = dgawatch("rebuild", tmp_path, "--only", "forecaster", "--out", tmp_path)
    assert done.returncode == 2 and "needs 1000 transformer-days" in done.stderr
    assert not (tmp_path / "forecaster.npz").exists()


def test_cutting_the_readings_short_changes_no_earlier_forecast_or_event():
    readings = simulate(Unit("T1", faults=(Fault("T3", 290, 60, 300),)), START, 350)

    def said(part, refit=True):
        return [output for output in replay(part, Settings(), refit) if isinstance(output, Event | Forecast)]

    whole, cut = said(readings), said(readings[: 310 * 6 + 2])
    assert any(isinstance(output, Event) for output in cut)
    assert cut == whole[: len(cut)]
    assert cut != said(readings[: 310 * 6 + 2], refit=False), "a refitted model should be in service by then"
    assert not whole[0].gases and "Too little history" in whole[0].note
