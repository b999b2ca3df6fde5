"""Reads a site file."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from dgawatch.errors import InputError, explain
from dgawatch.settings.site import Settings


def load_settings(path: Path | None) -> Settings:
    """The site file's settings, or the defaults when there is no file."""
    if path is None:
        return Settings()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(table, context={"folder": path.absolute().parent})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: save the site file as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
