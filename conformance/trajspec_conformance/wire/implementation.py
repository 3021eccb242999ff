"""An implementation as the suite sees it: something that declares capabilities and answers lines."""

import json
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

from attrs import frozen

from trajspec_conformance.adapters.protocol import DEFAULT_TIME_LIMIT, Adapter, Capabilities
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import VERSION, Line
from trajspec_conformance.trace.codec import Malformed, convert
from trajspec_conformance.trace.extends import EarlierCalls
from trajspec_conformance.wire.host import host_for
from trajspec_conformance.wire.process import LineProcess, ProcessLost

HELLO: Line = {"op": "hello", "version": VERSION}
SMOKE_TURN: Line = {
    "op": "record_turn",
    "sid": "smoke",
    "prompt_messages": [{"role": "user", "content": "hello"}],
    "response_message": {"role": "assistant", "content": "hi"},
    "turn": {"prompt_ids": [1, 2], "output_ids": [3], "finish_reason": "stop", "output_log_probs": [-0.5]},
}
SMOKE_EXPORT: Line = {"op": "get_trajectory", "sid": "smoke", "base_sample": {"index": 0}}


@frozen(kw_only=True)
class Hello:
    """The answer to `hello`."""

    version: int
    capabilities: Capabilities
    worker: bool = False  # Set by trajspec's own worker, whose side of the protocol needs no smoke test.


class Implementation(ABC):
    capabilities: Capabilities
    replay_options: tuple[str, ...] = ()
    sends_ahead = False  # If so, every line given to `answers` is played, whether or not its answer is read.

    @abstractmethod
    def answers(self, lines: Sequence[Line]) -> Iterator[Line]:
        """One for each line, but none after the process is lost."""

    def ask(self, line: Line) -> Line:
        (answer,) = self.answers([line])
        return answer

    def close(self) -> None:  # noqa: B027 - only a process has anything to close
        """Let go of everything. The next question starts afresh."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class InProcess(Implementation):
    """For the debugger. Nothing here limits time or memory."""

    def __init__(self, adapter: Adapter) -> None:
        self._host = host_for(adapter)
        self.capabilities = convert(self.ask(HELLO), Hello).capabilities

    def answers(self, lines: Sequence[Line]) -> Iterator[Line]:
        return (_parse(self._host.answer(_encode(line))) for line in lines)

    def close(self) -> None:
        self._host.close()


class Program(Implementation):
    """One long-lived process, started again after a crash or a hang."""

    def __init__(
        self, command: list[str], time_limit: float | None, start_limit: float, options: tuple[str, ...]
    ) -> None:
        self._command, self._time_limit, self._start_limit = command, time_limit, start_limit
        self._process: LineProcess | None = None
        self._earlier = EarlierCalls()
        self.replay_options = options
        self._start()

    def answers(self, lines: Sequence[Line]) -> Iterator[Line]:
        extends = "extends" in self.capabilities.supports
        requests = (_encode(line if extends else self._earlier.expand(line)) for line in lines)
        for _ in lines:
            process = self._process or self._start()
            for request in islice(requests, None if self.sends_ahead else 1):
                process.send(request)
            try:
                answer = _parse(process.receive(self._time_limit or self.capabilities.time_limit))
            except (ProcessLost, Malformed) as error:
                answer = {"error": f"{error}{_stderr_of(process)}", "lost": getattr(error, "how", "crash")}
                self.close()
                yield answer
                return
            except BaseException:
                self.close()  # Answers may still be on their way.
                raise
            yield answer

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _start(self) -> LineProcess:
        process = self._process = LineProcess(self._command)
        line, text = HELLO, b""
        try:
            greeting = _parse(text := process.exchange(_encode(HELLO), self._start_limit))
            if greeting.get("version") != VERSION:
                raise Malformed(f"version: expected {VERSION}, got {greeting.get('version')!r:.20}")
            hello = convert(greeting, Hello)
            limit = self._time_limit or hello.capabilities.time_limit
            no_smoke = hello.worker or hello.capabilities.layer == "gateway"
            for line in () if no_smoke else ({"op": "reset", "version": VERSION}, SMOKE_TURN, SMOKE_EXPORT):
                text = b""
                _check_form(line, _parse(text := process.exchange(_encode(line), limit)))
        except (ProcessLost, Malformed) as error:
            received = f"\nreceived: {text[:300].decode(errors='replace')}" if text else ""
            details = f"\nsent: {_encode(line).decode()}{received}{_stderr_of(process)}"
            self.close()
            raise CannotJudge(f"the program does not speak the protocol: {error}{details}") from None
        except BaseException:
            self.close()
            raise
        self.capabilities = hello.capabilities
        # Our own worker can be left to work through a trace while its earlier answers are judged.
        self.sends_ahead = hello.worker and hello.capabilities.layer == "manager"
        return process


def start(
    name: str | None = None,
    *,
    command: str | None = None,
    source: Path | None = None,
    module: str | None = None,
    time_limit: float | None = None,
) -> Program:
    """Start a Python adapter in the worker, or a program of its own. It may declare its own `time_limit`."""
    usual = time_limit or DEFAULT_TIME_LIMIT
    if name is not None and command is None:
        # -P: a file in the current folder must not shadow a module that the worker needs.
        worker = [sys.executable, "-P", "-m", "trajspec_conformance.wire.worker", name, str(source or ""), module or ""]
        options = ("--impl", name, *(("--source", str(source)) if source else ()))
        return Program(worker, time_limit, max(usual, 120), (*options, *(("--module", module) if module else ())))
    if name is not None or command is None or source or module:
        raise CannotJudge("name an implementation or give --command; --source and --module go with a name")
    try:
        program, *arguments = shlex.split(command)
    except ValueError:
        raise CannotJudge(f"--command {command!r} is empty or has an open quote") from None
    return Program([program, *arguments], time_limit, 3 * usual, ("--command", command))


def _encode(line: Line) -> bytes:
    return json.dumps({key: value for key, value in line.items() if key != "expect"}, separators=(",", ":")).encode()


def _parse(text: bytes | str) -> Line:
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        raise Malformed(f"the answer is not a JSON object: {text[:80]!r}")
    if "unusable" in answer:
        raise CannotJudge(str(answer["unusable"]))
    return answer


def _check_form(line: Line, answer: Line) -> None:
    """Only the form: whether the answer is right is for the judges."""
    if line is SMOKE_EXPORT and "error" not in answer:
        samples, needed = answer.get("samples"), {"tokens", "loss_mask", "rollout_log_probs"}
        if not isinstance(samples, list) or not all(isinstance(row, dict) and needed <= row.keys() for row in samples):
            raise Malformed(f"samples: expected a list of objects, each with {', '.join(sorted(needed))}")


def _stderr_of(process: LineProcess) -> str:
    tail = process.stderr_tail()
    return f"\nthe end of its stderr:\n{tail}" if tail else ""
