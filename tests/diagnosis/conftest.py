import sys

import pytest

from dgawatch.cli import main
from dgawatch.diagnosis.loading import load_diagnoser
from dgawatch.settings import Settings


@pytest.fixture(scope="session")
def diagnoser():
    return load_diagnoser(Settings())


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """run(*arguments) is the command's exit status, stdout and stderr, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["dgawatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return command
