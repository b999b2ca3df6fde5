"""Plain text for a terminal."""

from collections.abc import Sequence


def printable(line: str) -> str:
    """Topics, reasons and payloads are others' text, and must not be able to send escape codes."""
    return line if line.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns padded to line up. Rich takes seconds over a few thousand rows, and cuts cells to fit."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
