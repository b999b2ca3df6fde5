"""The `[console]` table."""

from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from dgawatch.settings.section import Section, SitePath


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_hash(text: str) -> str:
    match text.split("$"):
        case ["pbkdf2-sha256", rounds, _, _] if rounds.isdecimal() and 0 < int(rounds) < 10**8:
            return text
    raise ValueError("not a password hash: make one with `dgawatch password NAME`")


# HTTP's Basic scheme ends the name at the first colon.
User = Annotated[str, StringConstraints(pattern=r"^[^:\s]([^:]*[^:\s])?$", max_length=64)]


class Console(Section):
    enabled: bool = Field(default=True, description="False also turns off /health and /metrics.")
    host: str = Field(default="127.0.0.1", min_length=1, description="Any address but loopback needs `users`.")
    port: int = Field(default=8750, ge=0, le=65535)
    names: tuple[str, ...] = Field(default=(), description="Host names, beside its address, that browsers may use.")
    users: dict[User, Annotated[str, AfterValidator(_check_hash)]] = Field(
        default={}, repr=False, description="Each operator's line from `dgawatch password NAME`."
    )
    cert_file: SitePath | None = Field(default=None, description="A PEM certificate chain: serve HTTPS.")
    key_file: SitePath | None = Field(default=None, description="Its key, if that is in a file of its own.")

    @model_validator(mode="after")
    def _safe(self) -> Self:
        # A name on a loopback listener means that a proxy or tunnel brings others in.
        elsewhere = [host for host in (self.host, *self.names) if not is_loopback(host)]
        if elsewhere and not self.users:
            raise ValueError(
                f"serving {elsewhere[0]} needs a login: add [console.users], with lines from `dgawatch password NAME`"
            )
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self
