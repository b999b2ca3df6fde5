"""The user's mistakes, kept apart from ours."""

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input or settings. The message names the cause; the command line exits 2 with it."""


def explain(error: ValidationError, prefix: str = "") -> str:
    """Each wrong key and why. Values are left out, since one may be a password."""
    lines = []
    for problem in error.errors(include_url=False, include_input=False):
        key = ".".join(str(part) for part in ((prefix,) if prefix else ()) + problem["loc"])
        why = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        lines.append(f"{key}: {why}" if key else why)
    return "; ".join(lines)
