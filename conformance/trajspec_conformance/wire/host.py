"""The implementation's end of the protocol, for a Python adapter: one line in, one line out."""

import os
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from copy import deepcopy
from typing import Any

from attrs import asdict, evolve

from trajspec_conformance.errors import CannotJudge, describe
from trajspec_conformance.trace import PROTOCOL_VERSION, Line
from trajspec_conformance.trace.json_text import parse
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.wire.capabilities import HARNESS_FEATURES, Hello
from trajspec_conformance.wire.inspector import QUESTIONS, Inspector


class Host(ABC):
    """Each subject has one, and it is the only code that calls that subject's adapter."""

    def __init__(self, adapter: Any, options: Line, without: Collection[str]) -> None:
        """`options` go to the constructor of each new instance."""
        declared = evolve(adapter.capabilities, supports=adapter.capabilities.supports | HARNESS_FEATURES)
        if "fork_threshold_tokens" in options:
            declared = evolve(declared.without(["threshold"]), fixed_threshold=options["fork_threshold_tokens"])
        self.capabilities, self._options = declared.without([*without, *getattr(adapter, "without", ())]), options
        self.inspector = Inspector(getattr(adapter, "packages", ()))
        self._has_been_reset = False

    def answer(self, text: bytes) -> str:
        """Whatever the implementation raises is part of the answer. A bad request raises here."""
        line = parse(text)
        if line["op"] == "hello":
            return dumps(
                asdict(Hello(version=PROTOCOL_VERSION, capabilities=self.capabilities, worker=True, inspects=True))
            )
        if line["op"] in QUESTIONS:
            return dumps(self.inspector.answer(line["op"]))
        call = self.prepare(line, text)
        try:
            answer = dumps(call())
            self._has_been_reset = True
            return answer
        except CannotJudge as error:
            return dumps({"unusable": str(error)})
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Also a skip of pytest's, which would turn a check in its process green.
            if self._options and not self._has_been_reset:
                return dumps(
                    {"unusable": f"it will not start with --option {', '.join(self._options)}: {describe(error)}"}
                )
            return dumps({"error": describe(error)} | self.beside_error(line))

    @abstractmethod
    def prepare(self, line: Line, text: bytes) -> Callable[[], Line]:
        """The call that carries out a request. `text` is the same request, unparsed.

        It runs the implementation through `inspector.observe`.
        """

    def beside_error(self, line: Line) -> Line:
        """What else the answer says when that call has raised."""
        return {}

    def close(self) -> None:  # noqa: B027 - a manager holds nothing but memory
        """Let go of everything."""

    def constructor_options(self, line: Line) -> Line:
        """What a reset passes on to a new instance."""
        given = "fork_threshold_tokens" in line and "threshold" in self.capabilities.supports
        return deepcopy(self._options) | ({"fork_threshold_tokens": line["fork_threshold_tokens"]} if given else {})


def serve(name: str, load: Callable[[], Host]) -> int:
    """Answer standard input on standard output, and return the exit status."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    # From here on the implementation's prints go to stderr, and it cannot read our requests.
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # Which is unbuffered, and can print any string.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        host = load()
    except Exception as error:
        if not isinstance(error, CannotJudge):
            traceback.print_exc()
        reason = str(error) if isinstance(error, CannotJudge) else f"{name} will not load: {describe(error)}"
        print(dumps({"unusable": reason}), file=answers, flush=True)
        return 2
    for text in requests:
        if text.isspace():
            continue
        try:
            answer = host.answer(text)
        except (ValueError, LookupError, TypeError) as error:
            answer = dumps({"unusable": f"not a line of the protocol: {type(error).__name__}: {error}"})
        print(answer, file=answers, flush=True)
        host.inspector.use_idle_time()
    return 0
