"""The lines of a file as it comes: compressed or not, cut off, whole or growing, and never without limits."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

from trajspec_conformance.errors import CannotJudge

STANDARD_INPUT = Path("-")
MAX_LINE_BYTES = 256 * 2**20
GZIP_ALLOWANCE = 256 * 2**20
MAX_GZIP_RATIO = 100
LEAST_LINE_COST = 1024
"""Towards the gzip limit. Short lines take longer to read than their size suggests."""
OTHER_FORMS = {
    "compressed with zstd; run `zstd -d` on it first": re.compile(rb"\x28\xb5\x2f\xfd"),
    "compressed with bzip2; run `bunzip2` on it first": re.compile(rb"BZh\d"),
    "compressed with xz; run `unxz` on it first": re.compile(rb"\xfd7zXZ"),
    "a zip archive; unpack it first": re.compile(rb"PK\x03\x04"),
    "in UTF-32; save it as UTF-8": re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"),
    "in UTF-16; save it as UTF-8": re.compile(rb'\xff\xfe|\xfe\xff|\0?\{\0["\s]\0'),
}
"""What a file is, by how it begins."""

Warn = Callable[[str], None]


class _Counting:
    def __init__(self, stream: BufferedReader) -> None:
        self._stream, self.total = stream, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.total += len(data)
        return data


def lines_of(path: Path, warn: Warn) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, each with its number."""
    number = expanded = 0
    try:
        with nullcontext(cast("BufferedReader", sys.stdin.buffer)) if path == STANDARD_INPUT else _open(path) as raw:
            packed = _Counting(raw) if raw.peek(1).startswith(b"\x1f") else None
            stream = gzip.open(packed) if packed else raw  # type: ignore[call-overload]  # noqa: SIM115
            for number, text in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1):
                if len(text) > MAX_LINE_BYTES:
                    raise CannotJudge(f"{path}:{number}: the line is longer than {MAX_LINE_BYTES >> 20} MiB")
                expanded += max(len(text), LEAST_LINE_COST)
                if packed and expanded > GZIP_ALLOWANCE + MAX_GZIP_RATIO * packed.total:
                    raise CannotJudge(
                        f"{path}:{number}: the gzip data expands more than {MAX_GZIP_RATIO} times; "
                        "if that is as it should be, decompress it first"
                    )
                if number == 1 and (other := next((name for name, it in OTHER_FORMS.items() if it.match(text)), None)):
                    raise CannotJudge(f"{path}:1: not JSON in UTF-8: the file is {other}")
                if (text := text.removeprefix(codecs.BOM_UTF8)) and not text.isspace():
                    yield number, text
                if not text.endswith(b"\n"):
                    return  # If the file is growing, the next read would give the rest of this line.
    except EOFError:
        warn(f"{path}:{number + 1}: the gzip data is torn here, and the rest was left out")
    except (OSError, zlib.error) as error:
        place = f"{path}:{number + 1}" if number else path
        raise CannotJudge(f"{place}: {getattr(error, 'strerror', None) or error}") from None


def _open(path: Path) -> BufferedReader:
    return cast("BufferedReader", path.open("rb", buffering=2**20))  # Long lines are read faster in large pieces.
