"""A child process that answers a line with a line, within a limit of time and of memory."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, cast

from trajspec_conformance.errors import CannotJudge

MAX_MEMORY_BYTES = 4 * 2**30
MAX_ANSWER_BYTES = 256 * 2**20
POLL_SECONDS = 0.1
LONGEST_POLL_SECONDS = 2 * POLL_SECONDS
"""A poll that takes longer means that the checker itself was paused. That time is not held against the child."""
STDERR_TAIL_BYTES = 1500
REQUESTS_A_WRITE = 16


class ProcessHalted(Exception):
    def __init__(self, how: Literal["crash", "hang"], message: str) -> None:
        super().__init__(message)
        self.how = how


class LineProcess:
    def __init__(self, command: Sequence[str], folder: Path | None = None) -> None:
        if not hasattr(os, "killpg"):
            raise CannotJudge("running an implementation needs POSIX processes, as on Linux or macOS")
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        try:
            self._child = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                start_new_session=True,
            )
        except OSError as error:
            self._stderr.close()
            raise CannotJudge(f"cannot start {command[0]}: {error.strerror}") from None
        self._pipes = cast("tuple[IO[bytes], IO[bytes]]", (self._child.stdin, self._child.stdout))
        self._input, self._output = (pipe.fileno() for pipe in self._pipes)
        os.set_blocking(self._input, False)
        self._unsent, self._received = bytearray(), bytearray()

    def send(self, requests: Iterable[bytes]) -> None:
        """What does not fit the pipe is written while answers are awaited, so that neither side can block the other."""
        for number, request in enumerate(requests):
            self._unsent += request + b"\n"
            if number % REQUESTS_A_WRITE == 0:
                self._write()  # The child starts on these while the next are being encoded.
        if self._unsent:
            self._write()

    def receive(self, time_limit: float) -> bytes:
        waited = checked = 0.0
        answered = b"\n" in self._received
        if answered and self._unsent:
            self._write()  # Keeps the child at work.
        while not answered:
            if waited > time_limit:
                raise ProcessHalted("hang", f"no answer within {time_limit:g} s")
            if waited - checked > POLL_SECONDS:
                checked = waited
                self._check_memory()
            polled, writing = time.monotonic(), [self._input] if self._unsent else []
            readable, writable, _ = select.select([self._output], writing, [], POLL_SECONDS)
            if writable:
                self._write()
            if readable:
                if not (chunk := os.read(self._output, 2**16)):
                    raise ProcessHalted("crash", self._how_it_ended())
                self._received += chunk
                answered = b"\n" in chunk
            waited += min(time.monotonic() - polled, LONGEST_POLL_SECONDS)
            if len(self._received) > MAX_ANSWER_BYTES:
                raise ProcessHalted("hang", f"an answer of more than {MAX_ANSWER_BYTES >> 20} MiB")
        answer, _, self._received = self._received.partition(b"\n")
        return bytes(answer)

    def exchange(self, request: bytes, time_limit: float) -> bytes:
        self.send([request])
        return self.receive(time_limit)

    def stderr_tail(self) -> str:
        size = os.fstat(self._stderr.fileno()).st_size
        tail = os.pread(self._stderr.fileno(), STDERR_TAIL_BYTES, max(size - STDERR_TAIL_BYTES, 0))
        return tail.decode(errors="replace").strip()

    def close(self) -> None:
        """End the process, and everything that it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        for stream in (*self._pipes, self._stderr):
            stream.close()

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._input, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()  # What it said before it went is still to be read.

    def _how_it_ended(self) -> str:
        try:
            status = self._child.wait(timeout=1)
        except subprocess.TimeoutExpired:
            return "the process closed its output"
        return f"the process ended with status {status}" if status >= 0 else f"the process died of signal {-status}"

    def _check_memory(self) -> None:
        import psutil

        with suppress(psutil.Error):
            child = psutil.Process(self._child.pid)
            if sum(one.memory_info().rss for one in (child, *child.children(recursive=True))) > MAX_MEMORY_BYTES:
                raise ProcessHalted("hang", f"more than {MAX_MEMORY_BYTES >> 30} GiB of memory in use, and no answer")
