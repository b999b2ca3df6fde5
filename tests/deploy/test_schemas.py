import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from dgawatch.schemas import NAMES, json_schema

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", NAMES)
def test_the_published_schema_is_current(name):
    Draft202012Validator.check_schema(schema := json_schema(name))
    path = f"docs/schemas/{name}.json"
    assert json.loads((ROOT / path).read_text(encoding="utf-8")) == schema, f"run: dgawatch schema {name} > {path}"


def test_the_site_schema_takes_the_examples():
    site = Draft202012Validator(json_schema("site"))
    example = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", (ROOT / "config/site.example.toml").read_text()))
    site.validate(example)
    example["inputs"][0]["scale"] = 0.1
    example["inputs"][1]["profile"] = tomllib.loads((ROOT / "config/monitor.example.toml").read_text())
    example["notifiers"][0]["to"] = "duty@example.org"
    site.validate(example)


@pytest.mark.parametrize(
    "wrong",
    [
        {"sight": "north"},
        {"mqtt": {"port": "1883"}},
        {"mqtt": {"password": {"flie": "x"}}},
        {"transformers": {"T1": {"oil": "olive"}}},
        {"inputs": [{"type": "modbus"}]},
        {"notifiers": [{"type": "webhook", "url": "https://example.org", "colour": "red"}]},
    ],
)
def test_the_site_schema_refuses_mistakes(wrong):
    assert not Draft202012Validator(json_schema("site")).is_valid(wrong)
