"""Choosing `extends`: what a call can leave out, because an earlier call of its session already said it."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from trajspec import Tokens
from trajspec_conformance.trace.extends import TOKENS_PER_MESSAGE
from trajspec_conformance.trace.operations import Extends
from trajspec_conformance.trace.prefixes import common_prefix_length

Message = TypeVar("Message")

MOST_KEPT = 16


class _Earlier(NamedTuple, Generic[Message]):
    number: int
    messages: Sequence[Message]
    tokens: Tokens
    prompt_length: int


class Compactor(Generic[Message]):
    """Keeps the latest call on each branch of one session.

    `same` says whether two messages are spelled alike. A saving of fewer than `least_saving` tokens is passed up.
    """

    def __init__(self, same: Callable[[Message, Message], bool], least_saving: int = 0) -> None:
        self._same, self._least_saving = same, least_saving
        self._kept: list[_Earlier[Message]] = []
        self._count = 0

    def extends(
        self, history: Sequence[Message], reply: Message | None, prompt: Tokens, output: Tokens
    ) -> Extends | None:
        """To be asked once for each `record_turn` line."""
        extends = self._best(history, prompt) if self._kept and self._is_worth(len(history), len(prompt)) else None
        self._count += 1
        said = history if reply is None else (*history, reply)
        self._kept = [*self._kept, _Earlier(self._count, said, prompt + output, len(prompt))][-MOST_KEPT:]
        return extends if extends and self._is_worth(extends.messages, extends.tokens) else None

    def _best(self, history: Sequence[Message], prompt: Tokens) -> Extends:
        tokens, at = max((common_prefix_length(one.tokens, prompt), at) for at, one in enumerate(self._kept))
        earlier = self._kept[at]
        if tokens >= earlier.prompt_length:
            del self._kept[at]  # This call says nearly all that it did.
        pairs = enumerate(zip(history, earlier.messages, strict=False))
        differing = (at for at, (one, other) in pairs if one is not other and not self._same(one, other))
        messages = next(differing, min(len(history), len(earlier.messages)))
        return Extends(turn=earlier.number, messages=messages, tokens=tokens)

    def _is_worth(self, messages: int, tokens: int) -> bool:
        return tokens + messages * TOKENS_PER_MESSAGE >= self._least_saving
