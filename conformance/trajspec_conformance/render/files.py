"""Writing a file that the user has asked for."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.lines import STANDARD_INPUT

OWNER_ALONE = 0o600


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Its folder is made first, and a failure names the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except BrokenPipeError:
        pass  # Its reader has had enough.
    except OSError as error:
        raise CannotJudge(f"cannot write {path}: {error.strerror}") from None


def write(path: Path, text: str | Iterable[str], quoting: Sequence[Path] = ()) -> None:
    """Nobody may read it who may not read each of the files that it quotes."""
    with writing(path), open(path, "w", encoding="utf-8", opener=partial(_open_no_wider, quoting)) as file:
        file.writelines([text] if isinstance(text, str) else text)


def _open_no_wider(quoted: Sequence[Path], path: str, flags: int) -> int:
    sources = [one.stat() for one in quoted if one != STANDARD_INPUT]
    allowed = OWNER_ALONE if STANDARD_INPUT in quoted else 0o666
    for source in sources:
        allowed &= source.st_mode | OWNER_ALONE
    around_it = set(Path(path).resolve().parents)
    for folder in {folder for one in quoted for folder in one.resolve().parents} - around_it:
        may_enter = folder.stat().st_mode & (stat.S_IXGRP | stat.S_IXOTH)
        allowed &= may_enter << 2 | may_enter << 1 | OWNER_ALONE
    descriptor = os.open(path, flags, allowed)
    found = os.fstat(descriptor)
    if any(source.st_gid != found.st_gid and not source.st_mode & stat.S_IROTH for source in sources):
        allowed &= OWNER_ALONE
    if quoted and stat.S_ISREG(found.st_mode) and found.st_mode & 0o066 & ~allowed:
        os.fchmod(descriptor, found.st_mode & allowed)
    return descriptor
