"""Which files the paths on a command line stand for. Each is read once, and whatever is passed over is named."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.lines import Warn
from trajspec_conformance.words import counted, elided

TRACE_NAME = re.compile(
    r"(?P<stem>.*\.(jsonl|ndjson))(?P<rotation>[._-]\d[\d._-]*)?(\.(gz|zstd?|bz2|xz))?", re.I | re.S
)
"""It takes in compressions that cannot be read, so that such a file is refused and not overlooked."""
MOST_NAMED = 8
CHUNK_BYTES = 2**20


def trace_files(paths: Iterable[Path], warn: Warn) -> list[Path]:
    """The files named, and the traces anywhere under the folders named."""
    files: dict[object, Path] = {}
    others: list[Path] = []
    for path in paths:
        found = sorted(_files_under(path), key=_oldest_rotation_first) if path.is_dir() else [path]
        traces = [one for one in found if one is path or TRACE_NAME.fullmatch(one.name)]
        if not traces:
            raise CannotJudge(f"{path}: holds no .jsonl or .ndjson file")
        others += sorted(set(found).difference(traces))
        for one in traces:
            files.setdefault(identity(one), one)
    if unread := [str(one) for one in others if identity(one) not in files]:
        named = ", ".join(elided(unread, MOST_NAMED))
        warn(f"{counted(len(unread), 'file')} not read, as only .jsonl and .ndjson files are: {named}")
    return _without_compressed_twins(list(files.values()), warn)


def identity(path: Path) -> object:
    """The same for every name of one file, hard links included."""
    try:
        found = path.stat()
    except OSError:
        return os.path.realpath(path)
    return found.st_dev, found.st_ino


def name_before_rotation(path: Path) -> Path:
    match = TRACE_NAME.fullmatch(path.name)
    return path.with_name(match["stem"]) if match and match["rotation"] else path


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise CannotJudge(f"{error.filename}: {error.strerror}")

    seen = {identity(folder)}
    for parent, inner, names in os.walk(folder, onerror=refuse, followlinks=True):
        unseen = {identity(Path(parent, name)): name for name in sorted(inner, reverse=True)}
        inner[:] = sorted(name for one, name in unseen.items() if one not in seen)
        seen.update(unseen)
        yield from (Path(parent, name) for name in names)


def _oldest_rotation_first(path: Path) -> tuple[Path, bool, int, str]:
    """`x.jsonl.2`, `x.jsonl.1`, `x.jsonl`. Dates count the other way."""
    if not (match := TRACE_NAME.fullmatch(path.name)):
        return path, False, 0, ""
    rotation = (match["rotation"] or "")[1:]
    age = int(rotation) if rotation.isdecimal() and len(rotation) < 6 else 0
    return path.with_name(match["stem"]), not rotation, -age, path.name


def _without_compressed_twins(files: list[Path], warn: Warn) -> list[Path]:
    """`gzip -k` leaves a copy, which lags behind if the file has grown since."""
    by_name, twins = {os.path.abspath(path): path for path in files}, set()  # noqa: PTH100 - links stay as they are
    for name, plain in by_name.items():
        if (packed := by_name.get(f"{name}.gz")) and (lesser := _contained_in_the_other(plain, packed)):
            warn(f"{lesser} is not read, as {packed if lesser is plain else plain} holds all of it")
            twins.add(lesser)
    return [path for path in files if path not in twins]


def _contained_in_the_other(plain: Path, packed: Path) -> Path | None:
    try:
        with plain.open("rb") as one, gzip.open(packed) as other:
            while (unpacked := other.read1(CHUNK_BYTES)) and (given := one.read(len(unpacked))) == unpacked:
                pass
            return packed if not unpacked else plain if unpacked.startswith(given) else None
    except EOFError:
        return packed  # It is still being written.
    except (OSError, zlib.error):
        return None  # Whoever reads it will say why.
