"""An implementation in a process of its own, from the handshake on."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import PROTOCOL_VERSION, VERSIONS, Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.builders import export, message, record, reset
from trajspec_conformance.trace.decoding import Malformed, convert
from trajspec_conformance.trace.encoding import request_line
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.wire.capabilities import Hello
from trajspec_conformance.wire.implementation import Implementation, as_answer, read_object
from trajspec_conformance.wire.process import LineProcess, ProcessHalted

HELLO: Line = {"op": "hello", "version": PROTOCOL_VERSION}
SMOKE_TEST = (
    reset(),
    record([message("user", "hello")], message("assistant", "hi"), [1, 2], [3], sid="smoke"),
    export("smoke", base_sample={"index": 0}),
)


class Program(Implementation):
    """One long-lived process, started again after a crash or a hang. Without a `time_limit` it declares its own."""

    def __init__(
        self,
        command: Sequence[str],
        time_limit: float | None,
        start_limit: float,
        *,
        folder: Path | None = None,
        without: Collection[str] = (),
    ) -> None:
        super().__init__()
        self._folder, self._without = folder, without
        self._command, self._time_limit, self._start_limit = command, time_limit, start_limit
        self._process: LineProcess | None = None
        self._start()

    def answers(self, operations: Sequence[Operation]) -> Iterator[Answer]:
        requests, sent = map(self._request, operations), 0

        def send_first(count: int) -> LineProcess:
            nonlocal sent
            process = self._process or self._start()
            process.send(islice(requests, None if self.sends_ahead else count - sent))
            sent = count
            return process

        for number, operation in enumerate(operations, 1):
            process = send_first(number)
            try:
                said = read_object(process.receive(self._time_limit or self.capabilities.time_limit))
            except (ProcessHalted, Malformed) as error:
                how = error.how if isinstance(error, ProcessHalted) else "crash"
                answer = Answer(error=f"{error}{_stderr_of(process)}", halted=how)
                self.close()
                yield answer
                return
            except BaseException:
                self.close()  # Answers may still be on their way.
                raise
            answer = as_answer(operation, said)
            # Only an error can end a trace early. Otherwise the program gets to work while this answer is judged.
            if answer.error is None:
                send_first(number + 1)
            yield answer

    def inspect(self, question: str) -> Line:
        process = self._process or self._start()
        try:
            request = dumps({"op": question}).encode()
            return read_object(process.exchange(request, self._start_limit)) if self._inspects else {}
        except (ProcessHalted, Malformed) as error:
            details = _stderr_of(process)
            self.close()
            raise CannotJudge(f"the worker failed to look at the code under test: {error}{details}") from None

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _start(self) -> LineProcess:
        process = self._process = LineProcess(self._command, self._folder)
        line, text = HELLO, b""
        try:
            greeting = read_object(text := process.exchange(dumps(HELLO).encode(), self._start_limit))
            if greeting.get("version") not in VERSIONS:
                raise Malformed(f"version: expected {PROTOCOL_VERSION}, got {greeting.get('version')!r:.20}")
            hello = convert(greeting, Hello)
            self.capabilities, self._inspects = hello.capabilities.without(self._without), hello.inspects
            limit = self._time_limit or hello.capabilities.time_limit
            no_smoke = hello.worker or hello.capabilities.layer == "gateway"
            for line in map(request_line, () if no_smoke else SMOKE_TEST):
                text = b""
                _check_form(line, read_object(text := process.exchange(dumps(line).encode(), limit)))
        except (ProcessHalted, Malformed) as error:
            received = f"\nreceived: {text[:300].decode(errors='replace')}" if text else ""
            details = f"\nsent: {dumps(line)}{received}{_stderr_of(process)}"
            self.close()
            raise CannotJudge(f"the program does not speak the protocol: {error}{details}") from None
        except BaseException:
            self.close()
            raise
        # Our own worker can be left to work through a trace while its earlier answers are judged.
        self.sends_ahead = hello.worker and hello.capabilities.layer == "manager"
        return process


def _check_form(line: Line, answer: Line) -> None:
    """Only the form: whether the answer is right is for the judges."""
    if line["op"] == "get_trajectory" and "error" not in answer:
        samples, needed = answer.get("samples"), {"tokens", "loss_mask"}
        if not isinstance(samples, list) or not all(isinstance(row, dict) and needed <= row.keys() for row in samples):
            raise Malformed(f"samples: expected a list of objects, each with {' and '.join(sorted(needed))}")


def _stderr_of(process: LineProcess) -> str:
    tail = process.stderr_tail()
    return f"\nthe end of its stderr:\n{tail}" if tail else ""
