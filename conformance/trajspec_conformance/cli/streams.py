"""Standard output and error, such that no terminal and no reader can change the verdict."""

import io
import sys
from typing import Any


class _Unread(io.FileIO):
    """A file whose reader may go away, as `head` does."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def make_streams_tolerant() -> None:
    """A character that the terminal's encoding lacks is written as an escape."""
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            buffer = io.BufferedWriter(_Unread(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True))
