"""One `[[inputs]]` or `[[notifiers]]` table."""

from pydantic import ConfigDict

from dgawatch.settings.section import Section


class PluginTable(Section):
    """`type` names the plugin, which checks the other keys."""

    model_config = ConfigDict(extra="allow")

    type: str
