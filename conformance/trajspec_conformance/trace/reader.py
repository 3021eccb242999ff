"""Reading trace files as they come: compressed or not, cut off or whole, and never without limits."""

import codecs
import gzip
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import MAX_NESTING
from trajspec_conformance.trace.decoding import Malformed, Resolver, decode_operation, parse
from trajspec_conformance.trace.expansion import Expansion
from trajspec_conformance.trace.operations import Operation

STANDARD_INPUT = Path("-")
MAX_LINE_BYTES = 256 * 2**20
GZIP_ALLOWANCE = 256 * 2**20
MAX_GZIP_RATIO = 100
LEAST_LINE_COST = 1024
"""Towards the gzip limit. Short lines take longer to read than their size suggests."""

Numbered = tuple[int, Operation]
Warn = Callable[[str], None]


def trace_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the traces anywhere under the folders named, each once."""
    files: dict[str, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = sorted(one for one in [*path.rglob("*.jsonl"), *path.rglob("*.jsonl.gz")] if not one.is_dir())
        if not found:
            raise CannotJudge(f"{path}: holds no .jsonl or .jsonl.gz file")
        for one in found:
            files.setdefault(os.path.realpath(one), one)
    return list(files.values())


def read_trace(path: Path, warn: Warn) -> Iterator[Numbered]:
    """Each operation with its line number. A torn end goes to `warn`."""
    return resolved(path, read_unresolved(path, warn, Expansion(all_at_once=True)))


def resolved(path: Path, operations: Iterable[Numbered]) -> Iterator[Numbered]:
    """The operations of a trace, or of one of its sessions, without `extends`."""
    resolver = Resolver()
    for number, operation in operations:
        try:
            yield number, resolver.whole(operation)
        except Malformed as error:
            raise CannotJudge(f"{path}:{number}: {error}") from None


def read_unresolved(path: Path, warn: Warn, expansion: Expansion) -> Iterator[Numbered]:
    lines = _lines(path, warn)
    for number, text in lines:
        try:
            operation = decode_operation(parse(text))
            expansion.count(operation)
        except Malformed as error:
            raise CannotJudge(f"{path}:{number}: {error}") from None
        except RecursionError:
            raise CannotJudge(f"{path}:{number}: the line is nested more than {MAX_NESTING} levels deep") from None
        except ValueError as error:
            if not _is_torn(text) or next(lines, None):
                place = f"{error.msg} at column {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
                raise CannotJudge(f"{path}:{number}: not JSON in UTF-8, one object a line: {place}") from None
            warn(f"{path}:{number}: the last line is torn, and was left out")
        else:
            yield number, operation


def _is_torn(text: bytes) -> bool:
    """Whether it is the beginning of a JSON object. A crash can leave zeros in place of the rest."""
    written = text.rstrip(b"\0\r\n").decode(errors="ignore").lstrip()
    try:
        json.loads(written)
    except json.JSONDecodeError as error:
        in_last_word = error.msg != "Extra data" and re.fullmatch(r"[\w.+\-\\]{0,12}", written[error.pos :])
        return written[:1] in "{" and bool(in_last_word or error.msg.startswith("Unterminated string"))
    except (ValueError, RecursionError):
        pass
    return False


class _Counting:
    def __init__(self, stream: BufferedReader) -> None:
        self._stream, self.total = stream, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.total += len(data)
        return data


def _lines(path: Path, warn: Warn) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank."""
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
                if (text := text.removeprefix(codecs.BOM_UTF8)) and not text.isspace():
                    yield number, text
    except EOFError:
        warn(f"{path}:{number + 1}: the gzip data is torn here, and the rest was left out")
    except (OSError, zlib.error) as error:
        place = f"{path}:{number + 1}" if number else path
        raise CannotJudge(f"{place}: {getattr(error, 'strerror', None) or error}") from None


def _open(path: Path) -> BufferedReader:
    return cast("BufferedReader", path.open("rb", buffering=2**20))  # Long lines are read faster in large pieces.
