"""What real clients do next, given an earlier call. The stateful machine and the enumerated sessions share these."""

from collections.abc import Callable

from attrs import frozen

from trajspec_conformance.trace.builders import Message, message, record
from trajspec_conformance.trace.operations import RecordTurn

Request = tuple[list[Message], list[int]]
"""A history and its prompt."""

DRIFTED = 99
TOOL_CALL = {"type": "function", "function": {"name": "search", "arguments": {"query": "weather"}}}


@frozen
class Exchange:
    history: list[Message]
    prompt: list[int]
    reply: Message | None
    output: list[int]

    @property
    def echo(self) -> list[Message]:
        """The history as the client holds it afterwards."""
        return [*self.history, self.reply or message("assistant", "")]

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.output

    def call(self, **fields: object) -> RecordTurn:
        return record(self.history, self.reply, self.prompt, self.output, **fields)


Behaviour = Callable[[Exchange, int], Request]
"""From an earlier call, and a small number that picks among the ways to do it."""


def answered(request: Request, variant: int, length: int) -> Exchange:
    output = [1000 + 100 * variant + at for at in range(length)]
    return Exchange(*request, message("assistant", f"reply {variant}"), output)


def opening(variant: int) -> Request:
    return [message("system", "be brief"), message("user", f"task {variant}")], [1, 2, 10 + variant]


def continues(earlier: Exchange, variant: int) -> Request:
    return [*earlier.echo, message("user", f"more {variant}")], [*earlier.tokens, 20 + variant]


def retries(earlier: Exchange, _: int) -> Request:
    return earlier.history, earlier.prompt


def branches(earlier: Exchange, variant: int) -> Request:
    """From any message of the history."""
    kept = max(len(earlier.history) - 1 - variant // 2, 0)
    return [*earlier.history[:kept], message("user", f"instead {variant % 2}")], [*earlier.prompt[: kept + 1], 40]


def rewrites(earlier: Exchange, variant: int) -> Request:
    """With the same tokens or with others; followed by a message or by none."""
    history = [*earlier.history, message("assistant", f"rewritten {variant % 2}"), message("user", "go on")]
    return history[: -1 if variant == 2 else None], [*(earlier.tokens if variant % 2 else earlier.prompt), 50]


def _changed(tokens: list[int], position: int) -> list[int]:
    return [*tokens[: max(position, 0)], DRIFTED, *tokens[max(position, 0) + 1 :], 20]


DRIFTS: dict[str, Callable[[Exchange], list[int]]] = {
    "end-of-output": lambda earlier: _changed(earlier.tokens, len(earlier.tokens) - 1),
    "end-of-prompt": lambda earlier: _changed(earlier.tokens, len(earlier.prompt) - 1),
    "start-of-output": lambda earlier: _changed(earlier.tokens, len(earlier.prompt)),
    "start-of-prompt": lambda earlier: _changed(earlier.tokens, 0),
    "middle": lambda earlier: _changed(earlier.tokens, len(earlier.tokens) // 2),
    "inserted": lambda earlier: [*earlier.prompt, DRIFTED, *earlier.output, 20],
    "output-shortened": lambda earlier: earlier.tokens[:-1],
    "output-stripped": lambda earlier: earlier.prompt,
    "prompt-shortened": lambda earlier: earlier.prompt[:-1],
    "output-reversed": lambda earlier: [*earlier.prompt, *reversed(earlier.output), 20],
    "head-dropped": lambda earlier: [*earlier.tokens[1:], 20],
}


def drifts(earlier: Exchange, variant: int) -> Request:
    """The messages go on as they should, and the tokens do not."""
    return continues(earlier, variant % 2)[0], list(DRIFTS.values())[variant % len(DRIFTS)](earlier)
