"""The `[mqtt]` and `[service]` tables."""

from typing import Literal, Self

from pydantic import Field, model_validator

from dgawatch.settings.console import is_loopback
from dgawatch.settings.secret import Secret
from dgawatch.settings.section import Section, SitePath


class Mqtt(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=1883, ge=1, le=65535)
    protocol: Literal["3.1.1", "5"] = "3.1.1"
    client_id: str | None = Field(default=None, min_length=1, max_length=128, description="dgawatch-SITE if left out.")
    keepalive_s: int = Field(default=60, ge=5, le=3600)
    username: str | None = None
    password: Secret | None = None
    tls: bool | None = Field(default=None, description="If left out: on for port 8883, or with a certificate file.")
    ca_file: SitePath | None = Field(default=None, description="Whom to trust, in place of the system's authorities.")
    cert_file: SitePath | None = Field(default=None, description="The agent's own certificate.")
    key_file: SitePath | None = Field(default=None, description="Its private key, if that is a separate file.")
    points: bool = Field(default=False, description="Also publish plain numbers, for gateways that cannot read JSON.")

    @property
    def encrypted(self) -> bool:
        return bool(self.port == 8883 or self.ca_file or self.cert_file) if self.tls is None else self.tls

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("tls = false contradicts ca_file and cert_file")
        if self.password and self.tls is None and not self.encrypted and not is_loopback(self.host):
            raise ValueError("the password would cross the network in the clear: set tls = true, or false to accept it")
        return self


class Service(Section):
    tick_s: float = Field(default=60, gt=0, description="Between checks for silence, overdue confirmation and expiry.")
    heartbeat_s: float = Field(default=30, gt=0, description="Between messages on the agent topic.")
    refit: bool = Field(default=True, description="False keeps the forecasters that are in service.")
    refit_check_s: float = Field(default=60, gt=0, description="Between looks at whether a refit is due.")
    refit_timeout_s: float = Field(default=3600, gt=0)
    stuck_s: float = Field(default=120, gt=0, description="With no progress for this long, the agent is unhealthy.")
    max_database_mib: float | None = Field(default=None, gt=0, description="Treated as a full disk.")
    max_wal_mib: float = Field(default=1024, ge=32, description="A write-ahead log this large stops all writing.")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
