"""A monitor's register profile: which words to ask for, and what they mean."""

import struct
from collections.abc import Mapping
from math import isfinite, nan
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from dgawatch.plugins import Section
from dgawatch.readings import GASES
from dgawatch_plugins.inputs.values import CHANNELS, Channel

Table = Literal["holding", "input"]
Words = Mapping[tuple[Table, int], int]

_CODES = {"uint16": "H", "int16": "h", "uint32": "I", "int32": "i", "float32": "f", "float64": "d"}
# The ends of an integer's range are how devices say "no value", whether or not their manual mentions it.
_MARKERS = {"H": (0xFFFF,), "h": (-0x8000, 0x7FFF), "I": (0xFFFF_FFFF,), "i": (-0x8000_0000, 0x7FFF_FFFF)}


class Encoding(Section):
    table: Table = "holding"
    type: Literal["uint16", "int16", "uint32", "int32", "float32", "float64"] = "float32"
    word_order: Literal["big", "little"] = Field(default="big", description="big: the high word comes first.")
    scale: PositiveFloat = Field(default=1, description="ppm for each unit in the register.")
    invalid: tuple[float, ...] = Field(default=(), description="Values, before scaling, that mean no value.")


class Register(Encoding):
    address: int = Field(ge=0, le=0xFFFF, description="As sent on the wire, counting from 0.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.addresses[-1] > 0xFFFF:
            raise ValueError(f"a {self.type} at {self.address} runs past the last register")
        return self

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + struct.calcsize(f">{_CODES[self.type]}") // 2)

    def raw(self, words: Words, swapped: bool = False) -> float:
        own = [words[self.table, address] for address in self.addresses]
        if (self.word_order == "little") != swapped:
            own.reverse()
        value: float = struct.unpack(f">{_CODES[self.type]}", struct.pack(f">{len(own)}H", *own))[0]
        # Seven figures are all that a float32 holds: 40.2 would otherwise be 40.20000076.
        return float(f"{value:.7g}") if self.type == "float32" else value

    def ppm(self, words: Words, markers: tuple[float, ...], swapped: bool = False) -> float:
        raw = self.raw(words, swapped)
        if not isfinite(raw) or raw in (*self.invalid, *markers, *_MARKERS.get(_CODES[self.type], ())):
            return nan
        return float(f"{raw * self.scale:.12g}")


class Profile(Encoding):
    """Its own encoding keys are the defaults of the gases' registers."""

    registers: dict[Literal[Channel, "time", "quality"], Register]
    good: tuple[int, ...] = Field(default=(), description="The values of the quality register that mean good.")

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("registers"), dict):
            return given
        shared = {key: given[key] for key in Encoding.model_fields if key in given}
        usual = {"time": {"type": "uint32"}, "quality": {"type": "uint16"}}
        registers = {
            key: shared | usual.get(key, {}) | (own if isinstance(own, dict) else {"address": own})
            for key, own in given["registers"].items()
        }
        return given | {"registers": registers}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not any(gas in self.registers for gas in GASES):
            raise ValueError("registers must give the address of at least one gas")
        if ("quality" in self.registers) != bool(self.good):
            raise ValueError("a quality register and `good` go together")
        owners: dict[tuple[Table, int], str] = {}
        for key, register in self.registers.items():
            for address in register.addresses:
                if (other := owners.setdefault((register.table, address), key)) != key:
                    raise ValueError(f"{other} and {key} both use register {address}; check their `type`")
        return self

    def requests(self) -> list[tuple[Table, int, int]]:
        """Table, address and count. Only adjacent registers share a request, since a device may refuse a gap."""
        requests: list[tuple[Table, int, int]] = []
        for register in sorted(self.registers.values(), key=lambda register: (register.table, register.address)):
            table, start, count = register.table, register.address, len(register.addresses)
            if requests and requests[-1][0] == table and sum(requests[-1][1:]) == start:
                _, start, before = requests.pop()
                count += before
            requests.append((table, start, count))
        return requests

    def values(self, words: Words, markers: tuple[float, ...]) -> list[float]:
        """One for each of CHANNELS. `markers` are the transformer's own invalid markers."""
        if "quality" in self.registers and (flag := self.registers["quality"].raw(words)) not in self.good:
            raise ValueError(f"the monitor flags its reading as bad (the quality register is {flag:g})")
        values = {key: self.registers[key].ppm(words, markers) for key in CHANNELS if key in self.registers}
        # With its words swapped 12.5 reads as 2.3e-41, which would pass for a healthy zero.
        gases = [gas for gas in GASES if gas in values and isfinite(values[gas])]
        odd = [gas for gas in gases if not _plausible(values[gas])]
        if odd and all(_plausible(self.registers[gas].ppm(words, (), swapped=True)) for gas in gases):
            register = self.registers[odd[0]]
            raise ValueError(
                f"{odd[0]} reads {values[odd[0]]:.3g} ppm, but {register.ppm(words, (), swapped=True):g} with its "
                "words swapped; check `word_order`, and that addresses count from 0"
            )
        return [values.get(channel, nan) for channel in CHANNELS]


def _plausible(ppm: float) -> bool:
    return ppm == 0 or 1e-4 <= abs(ppm) <= 1e6
