"""Resolving `extends`, by which a call leaves out what an earlier call of its session already said."""

from typing import Any

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.live_sessions import Address, LiveSessions

TOKENS_PER_MESSAGE = 8
"""What a message counts for, where the size of a call is measured in tokens."""


class EarlierCalls:
    """The calls of one session: in lists for an adapter, or in the model's values for everybody else."""

    def __init__(self) -> None:
        self._calls: list[tuple[Any, Any, Any]] = []

    def whole(self, history: Any, prompt: Any, *, turn: int, messages: int, tokens: int) -> tuple[Any, Any]:
        """The history and the prompt of a call, given the rest of each and the fields of its `extends`."""
        if turn > len(self._calls):
            raise ValueError(f"extends.turn: is {turn}, but the session has {len(self._calls)} earlier calls")
        said, old_prompt, old_output = self._calls[turn - 1]
        if messages > len(said):
            raise ValueError(f"extends.messages: is {messages}, but that call has {len(said)}")
        if tokens > (available := len(old_prompt) + len(old_output)):
            raise ValueError(f"extends.tokens: is {tokens}, but that call has {available}")
        from_output = old_output[: max(tokens - len(old_prompt), 0)]
        return said[:messages] + history, old_prompt[:tokens] + (from_output + prompt)

    def add(self, history: Any, reply: Any, prompt: Any, output: Any) -> None:
        self._calls.append((history + type(history)([] if reply is None else [reply]), prompt, output))


class LineExpander:
    """Makes the well-formed lines of one trace whole, for an adapter."""

    def __init__(self) -> None:
        self._sessions = LiveSessions(EarlierCalls)

    def whole(self, line: Line) -> Line:
        self._sessions.end(address := Address.of(line))
        if address.op != "record_turn":
            return line
        earlier, turn = self._sessions[address.key], line["turn"]
        history, prompt = line["prompt_messages"], turn["prompt_ids"]
        if extends := line.get("extends"):
            counts = {name: extends[name] for name in ("turn", "messages", "tokens")}
            history, prompt = earlier.whole(history, prompt, **counts)
        earlier.add(history, line["response_message"], prompt, turn["output_ids"])
        others = {name: value for name, value in line.items() if name != "extends"}
        return others | {"prompt_messages": history, "turn": turn | {"prompt_ids": prompt}}
