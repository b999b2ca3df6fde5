"""Reads a site file."""

import re
import tomllib
import unicodedata
from pathlib import Path

from pydantic import ValidationError

from dgawatch.errors import InputError, explain
from dgawatch.settings.site import Settings


def load_settings(path: Path | None) -> Settings:
    """The site file's settings, or the defaults when there is no file."""
    if path is None:
        return Settings()
    try:
        text = path.read_text(encoding="utf-8-sig")
        return Settings.model_validate(tomllib.loads(text), context={"folder": path.absolute().parent})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: save the site file as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}{_pasted(text, str(error))}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def _pasted(text: str, problem: str) -> str:
    """Names a curly quote or no-break space, which look right on the screen. The line itself may hold a password."""
    place = re.search(r"line (\d+), column (\d+)", problem)
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return "" if character.isascii() else f": there is a {unicodedata.name(character, 'strange character').lower()}"
