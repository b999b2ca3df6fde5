import re
import tomllib

import pytest
from typer.testing import CliRunner

from dgawatch.cli.init import app
from dgawatch.errors import InputError
from dgawatch.plugins import load_inputs, load_notifiers
from dgawatch.settings import Settings
from dgawatch.settings.loading import load_settings


def init(*arguments):
    return CliRunner().invoke(app, ["init", *map(str, arguments)], catch_exceptions=False)


def test_the_new_file_changes_no_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "dgawatch check -c site.toml" in init().output
    assert Settings.model_validate(tomllib.loads((tmp_path / "site.toml").read_text())) == Settings(site="north")
    assert (tmp_path / "site.toml").stat().st_mode & 0o007 == 0


def test_every_commented_key_works(tmp_path):
    init(path := tmp_path / "site.toml")
    init("--monitor", tmp_path / "monitor.toml")
    path.write_text(re.sub(r"(?m)^#(?=\S)", "", path.read_text()))
    settings = load_settings(path)
    assert settings.tuning("T1").voltage_kv == 220
    assert len(load_inputs(settings).pollers) == 1
    assert [notifier.name for notifier in load_notifiers(settings)] == ["email", "webhook"]


def test_answers_stay_text(tmp_path):
    name = 'Süd "2" \\1 🔥'
    init(path := tmp_path / "new" / "site.toml", "--site", name, "--timezone", "Europe/Berlin", "--password-file", "pw")
    settings = load_settings(path)
    assert (settings.site, settings.timezone.key) == (name, "Europe/Berlin")
    assert (settings.mqtt.username, settings.mqtt.password.file) == ("dgawatch", path.with_name("pw"))


def test_nothing_is_overwritten_and_nothing_wrong_is_written(tmp_path):
    with pytest.raises(InputError, match="timezone"):
        init(path := tmp_path / "site.toml", "--timezone", "Mars/Olympus")
    assert not path.exists()
    path.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        init("-c", path)
    assert path.read_text() == "mine"
