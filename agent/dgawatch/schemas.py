"""JSON Schemas of the site file and the payloads, made from the models that check and write them."""

import operator
from collections.abc import Callable
from functools import reduce
from importlib.metadata import entry_points
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import core_schema

from dgawatch.commands import COMMAND
from dgawatch.errors import InputError
from dgawatch.payloads import Event, Forecast, Reply, Status
from dgawatch.readings import EXTRAS, GASES
from dgawatch.service.health import Heartbeat
from dgawatch.settings import Settings

_SHORT_FORMS = {"Secret": "string", "Register": "integer"}


class _WithShorthands(GenerateJsonSchema):
    """Pydantic describes what a `before` validator makes, not the shorter forms that it takes."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        full = super().function_before_schema(schema)
        # Around a whole model it would hide the model's title and its ban on unknown keys.
        return full if schema["schema"]["type"] == "model-fields" else {"anyOf": [full, {"type": ["string", "number"]}]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        full, short = super().model_schema(schema), _SHORT_FORMS.get(schema["cls"].__name__)
        return {"anyOf": [full, {"type": short}]} if short else full


def _site() -> type[BaseModel]:
    """The site file, with the keys of the plugins that are installed."""
    tables: dict[str, Any] = {}
    for group in ("inputs", "notifiers"):
        plugins = sorted(entry_points(group=f"dgawatch.{group}"), key=lambda plugin: plugin.name)
        options = []
        for plugin in plugins:
            tag: dict[str, Any] = {"type": (Literal[plugin.name], ...)}
            options.append(create_model(f"{group}_{plugin.name}", __base__=plugin.load().Options, **tag))
        tables[group] = (list[reduce(operator.or_, options)], [])  # type: ignore[misc]
    return create_model("Site", __base__=Settings, **tables)


def _reading() -> type[BaseModel]:
    fields: dict[str, Any] = {key: (float | None, Field(default=None, description="ppm")) for key in GASES + EXTRAS}
    about = "The plain form of a message on dga/<transformer>/reading. Other spellings are read too."
    return create_model("Reading", __doc__=about, time=(AwareDatetime | None, None), **fields)


# What the agent reads is described as it is checked, and what it writes as it is written.
_SUBJECTS: dict[str, tuple[Callable[[], TypeAdapter[Any]], JsonSchemaMode]] = {
    "site": (lambda: TypeAdapter(_site()), "validation"),
    "reading": (lambda: TypeAdapter(_reading()), "validation"),
    "command": (lambda: COMMAND, "validation"),
    "event": (lambda: TypeAdapter(Event), "serialization"),
    "forecast": (lambda: TypeAdapter(Forecast), "serialization"),
    "status": (lambda: TypeAdapter(Status), "serialization"),
    "agent": (lambda: TypeAdapter(Heartbeat), "serialization"),
    "reply": (lambda: TypeAdapter(Reply), "serialization"),
}
NAMES = tuple(_SUBJECTS)


def json_schema(name: str) -> dict[str, Any]:
    if name not in _SUBJECTS:
        raise InputError(f"no schema {name!r}; there are {', '.join(NAMES)}")
    adapter, mode = _SUBJECTS[name]
    schema = adapter().json_schema(mode=mode, schema_generator=_WithShorthands)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
