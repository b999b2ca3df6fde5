"""Topic filters whose levels have names, as in `plant/{bay}/{phase}/dga`."""

import re

from dgawatch.errors import InputError
from dgawatch.plugins import BadMessage
from dgawatch.readings import check_name

_PLACE = re.compile(r"\{(\w+)\}")


class TopicPattern:
    """The filter to subscribe to, and what a topic that matches it says."""

    def __init__(self, pattern: str, transformer: str | None) -> None:
        """`transformer` is a name, which may hold the pattern's places."""
        levels = pattern.split("/")
        self._places = {match[1]: i for i, level in enumerate(levels) if (match := _PLACE.fullmatch(level))}
        plain = ["+" if _PLACE.fullmatch(level) else level for level in levels]
        self.filter = "/".join(plain)
        if not pattern or not pattern.isprintable() or "#" in plain[:-1]:
            raise InputError(f"topic: {pattern!r} is not an MQTT filter")
        if any(re.search("[+#{}]", level) for level in plain if level not in ("+", "#")):
            raise InputError(f"topic: in {pattern!r}, +, # and a {{name}} must each be a whole level")
        if plain[0] == "$share":
            raise InputError("topic: a shared subscription would split a transformer's readings between agents")
        if levels.count("+") == 1 and self._places.keys() <= {"gas"}:
            self._places["transformer"] = levels.index("+")
        self._name = transformer or ("{transformer}" if "transformer" in self._places else None)
        for place in _PLACE.findall(self._name or ""):
            if place not in self._places:
                raise InputError(f"transformer: the topic has no level {{{place}}}")
        if self._name:
            check_name(_PLACE.sub("x", self._name))

    @property
    def names_transformer(self) -> bool:
        return self._name is not None

    def has(self, place: str) -> bool:
        return place in self._places

    def sample(self, **levels: str) -> str:
        """A topic that matches."""
        given = {self._places[place]: level for place, level in levels.items()}
        own = self.filter.split("/")
        return "/".join(given.get(i, "T1" if level in ("+", "#") else level) for i, level in enumerate(own))

    def level(self, topic: str, place: str) -> str:
        return topic.split("/")[self._places[place]]

    def transformer(self, topic: str) -> str | None:
        if self._name is None:
            return None
        return transformer_name(_PLACE.sub(lambda place: self.level(topic, place[1]), self._name))


def transformer_name(text: str) -> str:
    try:
        return check_name(text)
    except InputError as error:
        raise BadMessage(f"transformer: {error}") from None
