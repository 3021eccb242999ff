"""A file that one recording alone writes. It holds the beginning of what was appended, and says so if that is not all.

On a full disk there is no room to say it. So the first line ends in spaces, and a line that says what is missing is
written over those.
"""

import logging
import os
from contextlib import suppress
from errno import errorcode
from pathlib import Path
from secrets import token_hex
from time import strftime

from trajspec_conformance.trace.plain import dumps

MAX_BACKLOG_BYTES = 64 * 2**20
ROOM = b" " * 128

logger = logging.getLogger("trajspec")


class TraceFile:
    def __init__(self, path: Path, first_line: bytes) -> None:
        self._path, self._first_line = Path(str(path).removesuffix(".gz")), first_line.rstrip()
        self._backlog = bytearray(self._first_line + ROOM + b"\n")
        self._descriptor: int | None = None
        self._written, self._failing = 0, False
        self._was_seen_whole = False  # Some network file systems never show a link or a size while a file is open.
        self.start = 0  # Changes whenever what was appended before is no longer ahead of what comes next.

    def __del__(self) -> None:
        with suppress(Exception):  # Python may be shutting down.
            self.try_again()
            if self._descriptor is not None:
                os.close(self._descriptor)

    def append(self, data: bytes) -> None:
        """What cannot be written waits for the next call, which goes on at the very byte where this one stopped."""
        self._backlog += data
        try:
            self._write_backlog()
        except OSError as error:
            if isinstance(error, TimeoutError) and error.errno is None:
                raise  # The caller's own, from a signal.
            if not self._failing:
                logger.warning("cannot write the recording %s, and will keep trying: %s", self._path, error)
            self._failing = True
            with suppress(OSError):
                self._fill_room(b"\n" + _gap(f"a write failed with {errorcode.get(error.errno or 0, 'an error')}"))
            if len(self._backlog) > MAX_BACKLOG_BYTES:
                logger.warning("%d bytes of the recording %s are lost", len(self._backlog), self._path)
                self._give_up_the_backlog()

    def start_over(self, *, forked: bool = False) -> None:
        """Give up the backlog. A file that is still empty is kept, or a full disk would collect them."""
        if self._descriptor is not None and (self._written or forked):
            os.close(self._descriptor)
            self._descriptor, self._written = None, 0
        self._backlog = bytearray(self._first_line + ROOM + b"\n")
        self.start += 1

    def notice_rotation(self) -> None:
        """`gzip` removes the file that it has packed, and logrotate may empty it."""
        if self._descriptor is None or not self._written:
            return
        with suppress(OSError):
            found = os.fstat(self._descriptor)
            if found.st_nlink and found.st_size:
                self._was_seen_whole = True
            elif self._was_seen_whole:
                self._written = 0 if found.st_nlink else self._written  # An emptied file is used again.
                self._give_up_the_backlog()

    def try_again(self) -> None:
        """There may be room by now, and no further call."""
        if self._failing:
            self.append(b"")

    def _give_up_the_backlog(self) -> None:
        self.start_over()
        self._backlog += _gap("lines that had to wait were lost") + b"\n" if self._failing else b""

    def _write_backlog(self) -> None:
        if self._descriptor is None:
            self._descriptor = self._create()
        while self._backlog:
            count = os.pwrite(self._descriptor, self._backlog, self._written)
            self._written += count
            del self._backlog[:count]
        if self._failing:
            self._fill_room(b"")
        self._failing = False

    def _fill_room(self, text: bytes) -> None:
        if self._descriptor is not None and self._written >= len(self._first_line) + len(ROOM):
            os.pwrite(self._descriptor, text.ljust(len(ROOM)), len(self._first_line))

    def _create(self) -> int:
        """Never an existing file, and for its owner's eyes alone: it will hold conversations."""
        flags, unique = os.O_WRONLY | os.O_CREAT | os.O_EXCL, f"{strftime('%Y%m%d-%H%M%S')}-{token_hex(4)}.jsonl"
        if self._path.suffix != ".jsonl":
            self._path.mkdir(0o700, parents=True, exist_ok=True)
            return os.open(self._path / unique, flags, 0o600)
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            return os.open(self._path, flags, 0o600)
        beside = self._path.with_name(f"{self._path.stem}-{unique}")
        logger.warning("%s exists; recording to %s", self._path, beside)
        return os.open(beside, flags, 0o600)


def _gap(reason: str) -> bytes:
    return dumps({"op": "unrecorded", "reason": reason}).encode()
