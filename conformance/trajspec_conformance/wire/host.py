"""Answering the protocol's lines with a Python adapter. The only code that calls one."""

import json
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import asdict, evolve

from trajspec_conformance.adapters.protocol import HARNESS_FEATURES, Adapter, Capabilities
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import VERSION, Line
from trajspec_conformance.trace.extends import EarlierCalls
from trajspec_conformance.wire.side_effects import SideEffects

if TYPE_CHECKING:
    from trajspec_conformance.lifecycle.rig.host import GatewayHost

ARGUMENTS = {
    "record_turn": ("turn", "prompt_messages", "response_message", "metadata"),
    "get_trajectory": ("base_sample", "reward", "extra_metadata", "max_sample_tokens"),
}
NESTED_FIELDS = {
    "turn": ("prompt_ids", "output_ids", "finish_reason", "output_log_probs", "ill_formed"),
    "base_sample": ("index", "group_index", "rollout_id", "prompt", "label"),
}
DEFAULT_RECURSION_LIMIT = 1000


class Host:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._managers: dict[int, Any] = {}
        self._recursion_limits: dict[int, int] = {}
        self._passed, self._pristine = EarlierCalls(), EarlierCalls()
        self._side_effects = SideEffects()

    def answer(self, text: bytes) -> str:
        """One line in, one line out. Whatever the implementation raises is part of the answer."""
        line = json.loads(text)
        if line["op"] == "hello":
            return hello(self._adapter.capabilities)
        arguments = _arguments(self._passed.expand(line))
        self._side_effects.watch(line, arguments, _arguments(self._pristine.expand(json.loads(text))))
        if line["op"] == "reset":
            self._recursion_limits[line.get("manager", 0)] = line.get("recursion_limit", DEFAULT_RECURSION_LIMIT)
        try:
            with _stack_of(self._recursion_limits.get(line.get("manager", 0), DEFAULT_RECURSION_LIMIT)):
                answer = self._call(line, arguments)
            return encode(answer | self._side_effects.after(line, answer))
        except CannotJudge as error:
            return encode({"unusable": str(error)})
        except Exception as error:
            rejection = {"rejected": True} if line["op"] == "record_turn" else {}
            return encode(rejection | {"error": describe(error)} | self._side_effects.after(line, {}))

    def close(self) -> None:
        """A manager holds nothing but memory."""

    def _call(self, line: Line, arguments: Line) -> Line:
        instance, operation = line.get("manager", 0), line["op"]
        if operation == "reset" or instance not in self._managers:
            given = "fork_threshold_tokens" in line and "threshold" in self._adapter.capabilities.supports
            options = {"fork_threshold_tokens": line["fork_threshold_tokens"]} if given else {}
            self._managers[instance] = self._adapter.new_manager(**options)
        manager = self._managers[instance]
        match operation:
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


def host_for(adapter: Any) -> "Host | GatewayHost":
    if adapter.capabilities.layer == "manager":
        return Host(adapter)
    from trajspec_conformance.lifecycle.rig.host import GatewayHost

    return GatewayHost(adapter)


def hello(declared: Capabilities) -> str:
    capabilities = asdict(evolve(declared, supports=declared.supports | HARNESS_FEATURES))
    return encode({"version": VERSION, "capabilities": capabilities, "worker": True})


def describe(error: BaseException) -> str:
    """The type, the message and the place of an exception."""
    *_, (frame, number) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__}: {str(error)[:500]} ({Path(frame.f_code.co_filename).name}:{number})"


def _arguments(line: Line) -> Line:
    """The line's own arguments, without the fields that the format does not know."""
    arguments = {name: line[name] for name in ARGUMENTS.get(line["op"], ()) if name in line}
    for name in NESTED_FIELDS.keys() & arguments.keys():
        arguments[name] = {key: value for key, value in arguments[name].items() if key in NESTED_FIELDS[name]}
    return arguments


@contextmanager
def _stack_of(frames: int) -> Iterator[None]:
    """Give the implementation exactly so many frames. Hypothesis raises the limit, which would hide an overflow."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + sum(1 for _ in traceback.walk_stack(sys._getframe())))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def encode(answer: Line) -> str:
    return json.dumps(answer, separators=(",", ":"), default=_plain, skipkeys=True)


def _plain(value: Any) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    # Arrays and tensors count as their numbers. Anything else can only stand under a key that nobody compares.
    return value.tolist() if hasattr(value, "tolist") else f"<{type(value).__name__}>"
