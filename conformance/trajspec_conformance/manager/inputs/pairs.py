"""Short traces whose export shows whether two things were taken for the same."""

import json
from collections.abc import Sequence

from trajspec import JsonObject, Tokens
from trajspec_conformance.trace.builders import Message, export, message, record, reset
from trajspec_conformance.trace.operations import Operation

Trace = Sequence[Operation]

QUESTION, REPLY = JsonObject(message("user", "q")), JsonObject(message("assistant", "a"))


def as_pair(first: Message, second: Message) -> Trace:
    """The tokens run on cleanly, so the match alone decides what is exported. A reply that differs is merged."""
    if first.get("role") == "assistant":
        earlier, later = record([QUESTION], first, [1], [10]), [QUESTION, second, QUESTION]
    else:
        earlier, later = record([first], REPLY, [1], [10]), [second, REPLY, QUESTION]
    return [reset(), earlier, record(later, REPLY, [1, 10, 2], [20]), export()]


def as_variants(stored: Sequence[Message], incoming: Sequence[Message]) -> Trace:
    """Each incoming message would continue the branch of any stored one, if it were taken for that."""
    opened = [record([one], REPLY, [1], [10]) for one in stored]
    continued = [record([one, REPLY, QUESTION], REPLY, [1, 10, 2], [20]) for one in incoming]
    return [reset(), *opened, *continued, export()]


def as_siblings(messages: Sequence[Message]) -> Trace:
    """Each opens a branch and then continues it, so one session tries every pair, and each against itself."""
    distinct = list({json.dumps(one): one for one in messages}.values())
    opened = [record([one], REPLY, [at], [10]) for at, one in enumerate(distinct)]
    continued = [record([one, REPLY, QUESTION], REPLY, [at, 10, 2], [20]) for at, one in enumerate(distinct)]
    return [reset(fork_threshold_tokens=0), *opened, *continued, export()]


def as_two_turns(
    prompt: Sequence[int], output: Sequence[int], next_prompt: Sequence[int] | Tokens, **request: object
) -> Trace:
    """The messages run on cleanly and the second reply is short, so the tokens alone decide what is exported."""
    later = record([QUESTION, REPLY, QUESTION], REPLY, next_prompt, [20, 21])
    return [reset(), record([QUESTION], REPLY, prompt, output), later, export(**request)]  # type: ignore[arg-type]


def tokens(count: int) -> list[int]:
    """With no short period."""
    return ([*range(300, 551)] * (count // 251 + 1))[:count]
