"""A password or token in the site file: `"text"`, `{ file = "path" }` or `{ env = "NAME" }`."""

import os
from typing import Self

from pydantic import ConfigDict, SecretStr, model_validator

from dgawatch.errors import InputError
from dgawatch.settings.section import Section, SitePath


class Secret(Section):
    """It never prints. It is read when it is used, so commands that do not need it run without access to it."""

    model_config = ConfigDict(hide_input_in_errors=True)

    text: SecretStr | None = None
    file: SitePath | None = None
    env: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, given: object) -> object:
        if not isinstance(given, str | dict):
            raise ValueError('give text in quotes, { file = "path" } or { env = "NAME" }')
        return {"text": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.text, self.file, self.env].count(None) != 2:
            raise ValueError("give exactly one of text, file and env")
        return self

    def reveal(self) -> str:
        if self.text is not None:
            return self.text.get_secret_value()
        if self.file is not None:
            where = f"the file {self.file}"
            try:
                secret = self.file.read_text(encoding="utf-8-sig").rstrip("\r\n")
            except OSError as error:
                raise InputError(f"cannot read a secret from {where}: {error.strerror}") from None
            except UnicodeDecodeError:
                raise InputError(f"cannot read a secret from {where}: save it as UTF-8") from None
        else:
            where = f"the environment variable {self.env}"
            secret = os.environ.get(self.env or "", "")
        if not secret:
            raise InputError(f"there is no secret in {where}")
        return secret
