"""A file that one recording alone writes. Whatever fails, it holds the beginning of what was appended."""

import logging
import os
import weakref
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from time import strftime

MAX_BACKLOG_BYTES = 64 * 2**20

logger = logging.getLogger("trajspec")


class TraceFile:
    def __init__(self, path: Path, header: bytes) -> None:
        self._path, self._header = Path(str(path).removesuffix(".gz")), header
        self._backlog = bytearray(header)
        self._descriptor: int | None = None
        self._written, self._failing = 0, False
        self.start = 0  # Changes whenever what was appended before is no longer ahead of what comes next.

    def append(self, data: bytes) -> None:
        """What cannot be written waits for the next call, which goes on at the very byte where this one stopped."""
        self._backlog += data
        try:
            if self._descriptor is None:
                self._descriptor = self._create()
                self._close = weakref.finalize(self, os.close, self._descriptor)
                self._close.atexit = False  # A training job may still export while Python shuts down.
            while self._backlog:
                count = os.pwrite(self._descriptor, self._backlog, self._written)
                self._written += count
                del self._backlog[:count]
            self._failing = False
        except OSError as error:
            if not self._failing:
                logger.warning("cannot write the recording %s, and will keep trying: %s", self._path, error)
            self._failing = True
            if len(self._backlog) > MAX_BACKLOG_BYTES:
                logger.warning("%d bytes of the recording %s are lost", len(self._backlog), self._path)
                self.start_over()

    def start_over(self, *, forked: bool = False) -> None:
        """Give up the backlog. A file that is still empty is kept, or a full disk would collect them."""
        if self._descriptor is not None and (self._written or forked):
            self._close()
            self._descriptor, self._written = None, 0
        self._backlog = bytearray(self._header)
        self.start += 1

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
