"""A JSON message as flat records, one a reading, keyed by dotted path. The limits on a message are kept here."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

MAX_DEPTH = 16
MAX_PATH_LENGTH = 256
MAX_READINGS = 10_000
MAX_FIELDS = 200_000  # over all of a message's readings
MAX_FIELDS_A_READING = 2000

Record = dict[str, Any]

VALUE_KEYS = ("value", "v", "val")
_TAG_KEYS = ("name", "n", "id", "tag", "gas", "key")
_BATCH_KEYS = ("readings", "samples", "measurements", "records", "results", "metrics", "items", "data", "values")


def parse(payload: bytes) -> Any:
    # Windows tools start with a byte order mark, and firmware in C often sends the string's closing NUL.
    text = payload.removeprefix(b"\xef\xbb\xbf").rstrip(b"\0")
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        raise ValueError(f"not JSON: {error}" if text.strip() else "the message is empty") from None


def records(payload: bytes, batch: str | None) -> tuple[list[Record], str]:
    """The message's records, and the path under which each holds its item of a list, beside the list's envelope."""
    message = parse(payload)
    if not isinstance(message, dict | list):
        raise ValueError("not a JSON object, or a list of them")
    if isinstance(message, dict) and payload.count(b"{") == 1 and b"[" not in payload and len(payload) < 2048:
        return [message], ""
    envelope, path, items = _split(message, batch)
    if len(items) > MAX_READINGS:
        raise ValueError(f"the message has {len(items)} readings; the limit is {MAX_READINGS}")
    shared, found, fields = flatten(envelope), [], 0
    for item in items:
        found.append(flatten(item, path, shared))
        fields += len(found[-1])
        if fields > MAX_FIELDS:
            raise ValueError(f"the message has more than {MAX_FIELDS} fields")
    return found, path


def flatten(value: Any, path: str = "", beside: Record | None = None) -> Record:
    record = dict(beside or {})

    def add(value: Any, path: str, depth: int) -> None:
        if len(path) > MAX_PATH_LENGTH:
            raise ValueError(f"a field's path has more than {MAX_PATH_LENGTH} characters")
        if not isinstance(value, dict | list):
            record[path] = value
            if len(record) > MAX_FIELDS_A_READING:
                raise ValueError(f"a reading has more than {MAX_FIELDS_A_READING} fields")
        elif depth >= MAX_DEPTH:
            raise _too_deep()
        else:
            for key, child in _children(value):
                add(child, f"{path}.{key}" if path else key, depth + 1)

    add(value, path, 0)
    return record


def nest(record: Record) -> dict[str, Any]:
    """An object with these values at these paths."""
    message: dict[str, Any] = {}
    for path, value in record.items():
        *parents, last = path.split(".")
        holder = message
        for key in parents:
            if not isinstance(holder.setdefault(key, {}), dict):
                holder[key] = {"value": holder[key]}  # as for a gas at `h2` and a stamp at `h2.time`
            holder = holder[key]
        if isinstance(holder.get(last), dict):
            holder, last = holder[last], "value"
        holder[last] = value
    return message


def _too_deep() -> ValueError:
    return ValueError(f"the message is nested more than {MAX_DEPTH} deep")


def _tag(item: Any) -> str | None:
    """The name of an item such as {"name": "H2", "value": 40}, as gateways list their tags."""
    if isinstance(item, dict) and any(key in item for key in VALUE_KEYS):
        return next((str(item[key]) for key in _TAG_KEYS if key in item), None)
    return None


def _children(value: dict[str, Any] | list[Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
        return
    seen = set()
    for index, item in enumerate(value):
        key = _tag(item) or str(index)
        if key in seen:
            raise ValueError(f"the tag {key[:64]!r} is listed twice; send each reading as its own object")
        seen.add(key)
        yield key, item


def _is_batch(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value) and not any(map(_tag, value))


def _split(message: Any, batch: str | None) -> tuple[Any, str, list[Any]]:
    """Take the list of readings out of its envelope."""
    if isinstance(message, list):
        return {}, "", message if _is_batch(message) else [message]
    path = batch or next((key for key in message if key.lower() in _BATCH_KEYS and _is_batch(message[key])), "")
    *parents, last = path.split(".")
    holder = message
    for key in parents:
        holder = holder.get(key) if isinstance(holder, dict) else None
    if path and isinstance(holder, dict) and isinstance(holder.get(last), list):
        return message, path, holder.pop(last)
    return {}, "", [message]
