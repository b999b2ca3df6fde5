"""Sends each event as an e-mail over SMTP."""

import re
import smtplib
from contextlib import closing, suppress
from email.utils import getaddresses, parseaddr
from typing import Annotated, Any, Literal, Self

import structlog
from pydantic import AfterValidator, Field, field_validator, model_validator

from dgawatch.errors import InputError
from dgawatch.payloads import Event
from dgawatch.plugins import Secret, Undelivered
from dgawatch.settings import Settings
from dgawatch_plugins.notifiers.letter import letter
from dgawatch_plugins.notifiers.network import ServerOptions

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_THIS_BOX = ("localhost", "127.0.0.1", "::1")
_TRIES_FOR_ONE_READER = 3

log = structlog.get_logger()


def _address(text: str) -> str:
    found = getaddresses([text])
    if len(found) != 1 or not text.isprintable() or not re.fullmatch(r"[!-?A-~]+@[A-Za-z0-9.-]+", found[0][1]):
        raise ValueError('give one address such as "duty@example.org", or several as a list')
    return text


Address = Annotated[str, AfterValidator(_address)]


class EmailNotifier:
    class Options(ServerOptions):
        host: str = Field(min_length=1)
        port: int | None = Field(default=None, ge=1, le=65535, description="Default: the usual one for `security`.")
        security: Literal["starttls", "tls", "none"] | None = None
        username: str | None = None
        password: Secret | None = None
        sender: Address = Field(alias="from")
        to: tuple[Address, ...] = Field(min_length=1)

        @field_validator("to", mode="before")
        @classmethod
        def _one_or_many(cls, given: Any) -> Any:
            return [given] if isinstance(given, str) else given

        @model_validator(mode="after")
        def _login_is_safe(self) -> Self:
            if (self.username is None) != (self.password is None):
                raise ValueError("username and password go together")
            if self.password and self.security == "none" and self.host not in _THIS_BOX:
                raise ValueError('security = "none" would send the password in the clear')
            return self

    def __init__(self, options: Options, settings: Settings) -> None:
        if options.password and not f"{options.username}{options.password.reveal()}".isascii():
            raise InputError("username and password must be ASCII")
        usual = "tls" if options.port == 465 else "none" if options.host in _THIS_BOX else "starttls"
        self._security = options.security or usual
        self._options = options
        self._zone = settings.timezone
        self._tls = None if self._security == "none" else options.tls()
        self._owed: tuple[str, list[str], int] | None = None  # an event, who still lacks it, and the tries so far

    def send(self, event: Event) -> None:
        """One reader's full or closed mailbox neither repeats the letter to the others nor holds back the next."""
        everyone = [parseaddr(reader)[1] for reader in self._options.to]
        _, readers, tries = self._owed if self._owed and self._owed[0] == event.id else ("", everyone, 0)
        refused = self._submit(event, readers)
        reason = "the server refused " + ", ".join(f"{reader} ({code})" for reader, (code, _) in refused.items())
        if set(refused) == set(everyone):
            raise Undelivered(reason)
        later = [reader for reader, (code, _) in refused.items() if code < 500]
        if later and tries + 1 < _TRIES_FOR_ONE_READER:
            self._owed = (event.id, later, tries + 1)
            raise Undelivered(reason)
        if refused:
            log.error("email_not_delivered", reason=reason, event_id=event.id)

    def _submit(self, event: Event, readers: list[str]) -> dict[str, tuple[int, bytes]]:
        """The readers that the server would not take."""
        options = self._options
        message = letter(event, options.sender, options.to, self._zone)
        port = options.port or _PORTS[self._security]
        try:
            with closing(self._connect(port)) as server:
                if self._security == "starttls":
                    server.starttls(context=self._tls)
                if options.username and options.password:
                    server.login(options.username, options.password.reveal())
                refused = server.send_message(message, to_addrs=readers)
                with suppress(OSError):  # the letter is already accepted
                    server.quit()
                return refused
        except smtplib.SMTPRecipientsRefused as error:
            return error.recipients
        except smtplib.SMTPAuthenticationError as error:  # without the server's words, which may echo the login
            raise Undelivered(f"{options.host} refused the username or password ({error.smtp_code})") from None
        except OSError as error:
            raise Undelivered(f"{options.host}:{port}: {error}") from None

    def _connect(self, port: int) -> smtplib.SMTP:
        if self._security == "tls":
            return smtplib.SMTP_SSL(self._options.host, port, timeout=self._options.timeout_s, context=self._tls)
        return smtplib.SMTP(self._options.host, port, timeout=self._options.timeout_s)
