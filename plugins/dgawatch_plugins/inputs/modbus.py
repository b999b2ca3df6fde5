"""Polls a monitor over Modbus TCP. It only ever reads."""

import logging
import tomllib
from functools import cache
from threading import Lock
from typing import Any

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator

from dgawatch.errors import InputError
from dgawatch.plugins import BadMessage, Section
from dgawatch.readings import HOUR, Name, Reading
from dgawatch.settings import Settings
from dgawatch.settings.section import SitePath
from dgawatch_plugins.inputs.messages import as_reading
from dgawatch_plugins.inputs.registers import Profile, Table, Words
from dgawatch_plugins.inputs.values import stamp

try:
    from pymodbus.client import ModbusTcpClient
    from pymodbus.exceptions import ModbusException
    from pymodbus.pdu import PDUexception
except ModuleNotFoundError as missing:
    raise InputError('Modbus needs the extra: pip install "dgawatch[modbus]"') from missing

# It would log each failure again, with a dump of recent frames.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

_REFUSALS = {
    1: "the device lacks this function; try the other `table`",
    2: "no such address; they count from 0, so a manual's 40001 is holding register 0",
    10: "the gateway has no path to this `device_id`",
    11: "the gateway had no answer from this `device_id`",
}


@cache
def _turn(host: str, port: int) -> Lock:
    """Monitors behind one gateway take turns, since many gateways accept a single connection."""
    return Lock()


class ModbusInput:
    class Options(Section):
        transformer: Name
        host: str = Field(min_length=1)
        port: int = Field(default=502, ge=1, le=65535)
        device_id: int = Field(default=1, ge=0, le=255)
        every_s: float = Field(default=300, gt=0)
        timeout_s: float = Field(default=3, gt=0, le=120)
        profile: Profile = Field(description="A table, or the path of a TOML file that holds one.")

        @field_validator("profile", mode="before")
        @classmethod
        def _from_file(cls, given: Any, info: ValidationInfo) -> Any:
            if not isinstance(given, str):
                return given
            path = TypeAdapter(SitePath).validate_python(given, context=info.context)
            try:
                return tomllib.loads(path.read_text(encoding="utf-8-sig"))
            except OSError as error:
                raise ValueError(f"{path}: {error.strerror}") from error
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from error

    def __init__(self, options: Options, settings: Settings) -> None:
        self.name = f"modbus {options.host}:{options.port} device {options.device_id} ({options.transformer})"
        self.every_s = options.every_s
        self._options = options
        self._zone = settings.timezone
        self._markers = settings.tuning(options.transformer).invalid_markers
        self._requests = options.profile.requests()
        self._worked: int | None = None
        self._turn = _turn(options.host, options.port)

    def poll(self, now: int) -> list[Reading]:
        name, profile = self._options.transformer, self._options.profile
        try:
            with self._turn:
                words = self._fetch()
            values = profile.values(words, self._markers)
            clock = profile.registers.get("time")
            time = stamp(clock.raw(words), self._zone, None, now) if clock else None
        except (ModbusException, OSError) as error:
            raise self._failure(f"no answer from the monitor: {error}", now) from error
        except ValueError as error:
            raise self._failure(str(error), now) from error
        self._worked = now
        return [as_reading(name, time, values, now)]

    def _failure(self, reason: str, now: int) -> BadMessage:
        """Naming the transformer leads to a monitor alarm, which a reboot or a calibration run does not deserve."""
        brief = self._worked is not None and 0 <= now - self._worked < HOUR
        return BadMessage(reason, None if brief else self._options.transformer)

    def _fetch(self) -> Words:
        """On a connection of its own: one kept for minutes is dropped by gateways, or locks SCADA out."""
        options = self._options
        client = ModbusTcpClient(options.host, port=options.port, timeout=options.timeout_s, retries=1)
        try:
            if not client.connect():
                raise ValueError(f"cannot connect to {options.host}:{options.port}")
            words = self._read(client)
            if len(self._requests) == 1:
                return words
            # A measurement that ends between two requests would give half of the old gases and half of the new.
            again = self._read(client)
            return words if again == words else self._read(client)
        finally:
            client.close()

    def _read(self, client: ModbusTcpClient) -> Words:
        words: dict[tuple[Table, int], int] = {}
        for table, start, count in self._requests:
            read = client.read_holding_registers if table == "holding" else client.read_input_registers
            reply = read(start, count=count, device_id=self._options.device_id)
            asked = f"{table} registers {start} to {start + count - 1}"
            if isinstance(reply, PDUexception):
                code = reply.exception_code
                raise ValueError(f"{asked}: {_REFUSALS.get(code, 'the device refused')} (exception {code})")
            if len(reply.registers) != count:
                raise ValueError(f"{asked}: the reply holds {len(reply.registers)}")
            words.update({(table, start + offset): word for offset, word in enumerate(reply.registers)})
        return words
