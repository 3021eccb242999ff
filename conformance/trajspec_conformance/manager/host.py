"""Answering a manager's lines with a Python adapter."""

import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from trajspec_conformance.manager.protocol import Adapter
from trajspec_conformance.trace import DEFAULT_RECURSION_LIMIT, Line
from trajspec_conformance.trace.arguments import arguments_of
from trajspec_conformance.trace.extends import LineExpander
from trajspec_conformance.trace.json_text import parse
from trajspec_conformance.trace.live_sessions import Address
from trajspec_conformance.wire.host import Host
from trajspec_conformance.wire.side_effects import SideEffects


class ManagerHost(Host):
    def __init__(self, adapter: Adapter, options: Line | None = None, without: Collection[str] = ()) -> None:
        super().__init__(adapter, options or {}, without)
        self._adapter = adapter
        self._managers: dict[int, Any] = {}
        self._recursion_limits: dict[int, int] = {}
        self._passed, self._pristine = LineExpander(), LineExpander()
        self._side_effects = SideEffects()

    def prepare(self, line: Line, text: bytes) -> Callable[[], Line]:
        address, arguments = Address.of(line), arguments_of(self._passed.whole(line))
        self._side_effects.watch(address, arguments, arguments_of(self._pristine.whole(parse(text))))
        instance, _ = address.key
        if address.op == "reset":
            self._recursion_limits[instance] = line.get("recursion_limit", DEFAULT_RECURSION_LIMIT)

        def ask() -> Line:
            if address.op == "reset" or instance not in self._managers:
                self._managers[instance] = self._adapter.new_manager(**self.constructor_options(line))
            return _ask(self._managers[instance], line, arguments)

        def call() -> Line:
            with _stack_of(self._recursion_limits.get(instance, DEFAULT_RECURSION_LIMIT)):
                answer = self.inspector.observe(ask)
            return answer | self._side_effects.after(address, answer)

        return call

    def beside_error(self, line: Line) -> Line:
        rejection = {"rejected": True} if line["op"] == "record_turn" else {}
        return rejection | self._side_effects.after(Address.of(line), {})


def _ask(manager: Any, line: Line, arguments: Line) -> Line:
    match line["op"]:
        case "record_turn":
            manager.record_turn(line["sid"], **arguments)
        case "get_trajectory":
            result = manager.get_trajectory(line["sid"], **arguments)
            if isinstance(result, Mapping):
                return dict(result)
            return {"samples": result if isinstance(result, Sequence) else list(result)}
        case "drop_session":
            manager.drop_session(line["sid"])
        case "status":
            return {"has_session": manager.has_session(line["sid"]), "turn_count": manager.turn_count(line["sid"])}
        case "tree":
            return {"nodes": list(manager.tree(line["sid"]))}
    return {}


@contextmanager
def _stack_of(frames: int) -> Iterator[None]:
    """Give the implementation exactly so many frames. Hypothesis raises the limit, which would hide an overflow."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + sum(1 for _ in traceback.walk_stack(sys._getframe())))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
