"""Reading trace files."""

import gzip
import json
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.codec import Decoder, Entry, Malformed

STANDARD_INPUT = Path("-")
MAX_LINE_BYTES = 256 * 2**20


def trace_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the traces anywhere under the folders named."""
    files: list[Path] = []
    for path in paths:
        found = sorted([*path.rglob("*.jsonl"), *path.rglob("*.jsonl.gz")]) if path.is_dir() else [path]
        if not found:
            raise CannotJudge(f"{path}: holds no .jsonl or .jsonl.gz file")
        files += found
    return files


def read_trace(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[int, Entry]]:
    """Each entry with its line number. A torn last line goes to `warn`."""
    decoder = Decoder()
    for number, text in enumerate(_lines(path), 1):
        if len(text) > MAX_LINE_BYTES:
            raise CannotJudge(f"{path}:{number}: the line is longer than {MAX_LINE_BYTES >> 20} MiB")
        if text.isspace():
            continue
        try:
            yield number, decoder.decode(json.loads(text))
        except Malformed as error:
            raise CannotJudge(f"{path}:{number}: {error}") from None
        except RecursionError:
            raise CannotJudge(f"{path}:{number}: the line is nested too deeply") from None
        except ValueError as error:
            if text.endswith(b"\n"):
                raise CannotJudge(f"{path}:{number}: not JSON: {error}") from None
            warn(f"{path}:{number}: the last line is torn, and was left out")


def _lines(path: Path) -> Iterator[bytes]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else opener(path, "rb") as stream:
            yield from iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b"")
    except (OSError, EOFError, zlib.error) as error:
        raise CannotJudge(f"{path}: {getattr(error, 'strerror', None) or error}") from None
