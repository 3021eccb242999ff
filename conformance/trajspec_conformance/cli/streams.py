"""The standard streams, such that no terminal and no reader can change the verdict."""

import io
import os
import sys
from typing import Any


class _Output(io.FileIO):
    """Its reader may go away, as `head` does. Any other failure is raised once, and not again on the way out."""

    _failed = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self._failed else super().write(data)
        except OSError as error:
            self._failed = True
            if isinstance(error, BrokenPipeError):
                return len(data)
            raise


def make_streams_tolerant() -> None:
    """A closed stream reads as empty and takes anything. A character that the terminal lacks becomes an escape."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            stream = open(os.devnull, mode, errors="backslashreplace")  # noqa: PTH123, SIM115 - for the whole process
        elif mode == "w":
            buffer = io.BufferedWriter(_Output(stream.fileno(), mode, closefd=False))
            stream = io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)
        setattr(sys, name, stream)
