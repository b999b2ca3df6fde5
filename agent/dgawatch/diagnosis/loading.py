"""Reads and writes the classifier's file, and reads the level tables."""

import tomllib
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter

from dgawatch.diagnosis.arrays import Floats
from dgawatch.diagnosis.classifier import Classifier
from dgawatch.diagnosis.diagnoser import Diagnoser
from dgawatch.diagnosis.limits import Limits
from dgawatch.errors import InputError
from dgawatch.settings import Settings

FORMAT = 1  # raise it when the arrays or the views change their meaning


def load_diagnoser(settings: Settings) -> Diagnoser:
    classifier = load_classifier(settings.classifier) if settings.classifier else shipped_classifier()
    return Diagnoser(classifier, load_limits())


@cache
def load_limits() -> Limits:
    text = (files("dgawatch_config") / "limits.toml").read_text(encoding="utf-8")
    return TypeAdapter(Limits).validate_python(tomllib.loads(text))


@cache
def shipped_classifier() -> Classifier:
    return load_classifier(files("dgawatch_config") / "classifier.npz")


def load_classifier(path: Traversable) -> Classifier:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            if arrays["format"] != FORMAT:
                raise ValueError("another format")
            classifier: Classifier = _assembled(Classifier, arrays)
        # Arrays that do not fit together should fail here, not on the first alarm.
        trial = classifier.faults.probabilities(classifier.faults.known.centres[:1]).sum()
        if not np.isfinite(trial + classifier.levels.probabilities(np.ones((1, 7))).sum()):
            raise ValueError("not finite")
    except OSError as error:
        raise InputError(f"classifier {path}: {error.strerror}") from error
    except (BadZipFile, zlib.error, LookupError, ValueError) as error:
        raise InputError(f"classifier {path}: not a model from this version of `dgawatch train`") from error
    return classifier


def save_classifier(classifier: Classifier, path: Path) -> None:
    """The file is replaced whole, since an agent may be about to read it."""
    draft = path.with_name(f"{path.name}.new")
    arrays: dict[str, Any] = {"format": FORMAT, **dict(_flattened(classifier))}
    try:
        with draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _flattened(part: Any, prefix: str = "") -> Iterator[tuple[str, Floats]]:
    for field in fields(part):
        value = getattr(part, field.name)
        if is_dataclass(value):
            yield from _flattened(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, value


def _assembled(kind: Any, arrays: Mapping[str, Floats], prefix: str = "") -> Any:
    return kind(
        *(
            _assembled(field.type, arrays, f"{prefix}{field.name}.")
            if is_dataclass(field.type)
            else arrays[prefix + field.name]
            for field in fields(kind)
        )
    )
