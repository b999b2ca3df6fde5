import json
import subprocess
import sys
from pathlib import Path

import pytest

import dgawatch
from dgawatch.readings import CAUSES

LABORATORY = """\
Transformer;Sample date;H2;CH4;C2H2;C2H4;C2H6;CO;CO2;O2;N2
T1;14.03.2024;50;40;<0,5;10;30;400;4000;5000;60000
T2;15.03.2024;555;1050;29;3520;489;;;;
"""


def test_a_typed_sample_is_explained(run):
    status, out, _ = run("diagnose", "--h2", 555, "--ch4", 1050, "--c2h2", 29, "--c2h4", 3520, "--c2h6", 489)
    assert status == 0
    for words in ("danger", "T3, thermal fault over 700", "Duval pentagon 2", "CIGRE TB 771", "paper -  co2 -"):
        assert words in out


def test_a_laboratory_file_as_json(run):
    Path("lab.csv").write_text(LABORATORY)
    Path("site.toml").write_text('[transformers.T1]\nlevels = "ieee2008"')
    first, second = map(json.loads, run("diagnose", "lab.csv", "--json")[1].splitlines())
    assert (first["transformer"], first["state"], first["methods"]["ieee2019"]["result"]) == (
        "T1",
        "normal",
        "Status 1",
    )
    assert (second["line"], second["cause"], second["aging"]) == (3, "T3", None) and "co" not in second["gases"]
    assert tuple(first["scores"]) == tuple(second["scores"]) == CAUSES
    assert json.loads(run("diagnose", "lab.csv", "--json", "-c", "site.toml")[1].splitlines()[0])["state"] == "care"


def test_a_laboratory_file_as_a_table(run):
    Path("lab.csv").write_text(LABORATORY.replace("T2;", "[b]T2\x1b[2J;"))
    out = run("diagnose", "lab.csv")[1]
    assert out.splitlines()[1].split()[:4] == ["2", "T1", "2024-03-14", "normal"]
    assert "[b]T2" in out and "\x1b" not in out
    assert run("diagnose", "lab.csv", "--detail")[1].count("Duval triangle 1") == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "either a file or"),
        (("lab.csv", "--h2", 4), "either a file or"),
        (("--h2", -4), "h2 must be between"),
        (("--co", "inf"), "co must be between"),
        (("--o2", 4), "no gas was given"),
        (("--h2", 4, "--transformer", "T9"), "no transformer 'T9'"),
        (("absent.csv",), "absent.csv"),
        (("lab.csv",), "line 3"),
    ],
)
def test_bad_input_is_named(run, arguments, words):
    Path("lab.csv").write_text(LABORATORY.replace("555", "5550000"))
    status, out, err = run("diagnose", *arguments)
    assert (status, out) == (2, "") and words in err


def test_python_takes_a_site_file_by_its_path(tmp_path):
    (site := tmp_path / "site.toml").write_text("[transformers.T1.own_levels]\nsource = 'ours'\ncare = { h2 = 20 }")
    assert dgawatch.diagnose(h2=40).state == "normal"
    for settings in (site, str(site)):
        assert dgawatch.diagnose(h2=40, settings=settings, transformer="T1").state == "care"


def test_diagnosing_needs_no_scikit_learn():
    code = "import sys, dgawatch.diagnosis.api as a; a.diagnose(h2=900); print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
