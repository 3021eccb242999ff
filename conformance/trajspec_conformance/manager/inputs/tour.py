"""One short session that applies most of the rules, and whose details can be dressed in any way."""

from collections.abc import Callable, Mapping
from typing import Any

from attrs import field, frozen

from trajspec_conformance.manager.clients import TOOL_CALL
from trajspec_conformance.manager.inputs.pairs import QUESTION, REPLY, Trace
from trajspec_conformance.trace.builders import SID, Message, drop, export, message, record, reset, status, tree
from trajspec_conformance.trace.operations import RecordTurn

THRESHOLD = 3
TEXT_BLOCK = {"type": "text", "text": "a"}


@frozen(kw_only=True)
class Style:
    said: Callable[[str, str, int], Message] = lambda role, text, _: message(role, text)  # Also given its turn.
    metadata: Callable[[int], Message] | None = None  # Of each turn.
    finish_reason: str = "stop"
    logprob: float | None = None
    sid: str = SID
    request: Mapping[str, Any] = field(factory=dict)


def tour(style: Style) -> Trace:
    calls: list[RecordTurn] = []

    def turn(history: list[Message], prompt: list[int], length: int = 2) -> tuple[list[Message], list[int]]:
        """Returns the history and the tokens with the reply."""
        number = len(calls) + 1
        reply, output = style.said("assistant", f"reply {number}", number), [number * 100 + at for at in range(length)]
        fields: Message = {"finish_reason": style.finish_reason}
        fields |= {} if style.logprob is None else {"output_log_probs": [style.logprob] * length}
        noted = {"metadata": style.metadata(number)} if style.metadata else {}
        calls.append(record(history, reply, prompt, output, sid=style.sid, turn=fields, **noted))
        return [*history, reply], prompt + output

    def then(role: str) -> Message:
        return style.said(role, f"before {len(calls) + 1}", len(calls) + 1)

    history, tokens = turn([then("system"), then("user")], [1, 2])
    history, tokens = turn([*history, then("tool")], [*tokens, 3])  # Clean.
    trunk, shared = history, tokens = turn([*history, then("user")], [*tokens[:-1], 4])  # Realigns.
    history, tokens = turn([*history, then("tool")], [*tokens, 5])
    turn([*history[:-1], then("assistant"), then("user")], [*tokens, 6], THRESHOLD)  # Merges.
    asked = [*trunk, then("user")]
    turn(asked, [*shared, 7])  # Branches.
    history, _ = turn(asked, [*shared, 7])  # Retries.
    turn([*history, then("user")], [8])  # Forks.
    ending = [status(style.sid), tree(style.sid), export(style.sid, **style.request)]
    return [reset(fork_threshold_tokens=THRESHOLD), *calls, *ending]


def survey() -> Trace:
    """It passes in no metadata, so every key that comes back is the implementation's own."""

    def with_tools(role: str, text: str, _: int) -> Message:
        return message(role, text, tool_calls=[TOOL_CALL]) if role == "assistant" else message(role, [TEXT_BLOCK])

    with_everything = Style(said=with_tools, finish_reason="length", request={"max_sample_tokens": 4})
    return [*tour(Style()), *tour(with_everything), record([QUESTION], REPLY, [1], [2]), drop()]
