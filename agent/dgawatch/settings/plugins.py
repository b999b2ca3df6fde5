"""One `[[inputs]]` or `[[notifiers]]` table."""

import builtins
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, PrivateAttr

from dgawatch.settings.section import Section

S = TypeVar("S", bound=Section)


class PluginTable(Section):
    """`type` names the plugin, which checks the other keys."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

    type: str
    _folder: Path = PrivateAttr(default=Path())

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", Path())

    def __repr_args__(self) -> Iterator[tuple[str, object]]:
        # Until the plugin has checked the other keys, nothing says which of them are secret.
        yield "type", self.type

    def options(self, model: builtins.type[S]) -> S:
        return model.model_validate(self.model_extra, context={"folder": self._folder})
