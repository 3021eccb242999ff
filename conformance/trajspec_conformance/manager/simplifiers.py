"""Ways to make a manager's trace smaller."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from attrs import evolve

from trajspec_conformance.check.shrink import spans
from trajspec_conformance.trace.editing import without
from trajspec_conformance.trace.operations import Operation, RecordTurn, SessionOperation

Item = TypeVar("Item")

OPTIONAL = ("metadata", "extra_metadata", "reward", "max_sample_tokens", "fork_threshold_tokens")


def fewer_fields(operations: list[Operation]) -> Iterator[list[Operation]]:
    for name in OPTIONAL:
        yield [without(operation, name) for operation in operations]
    if len(sids := {one.sid for one in operations if isinstance(one, SessionOperation)}) > 1:
        yield [evolve(one, sid=min(sids)) if isinstance(one, SessionOperation) else one for one in operations]


def fewer_messages(operations: list[Operation]) -> Iterator[list[Operation]]:
    """The same positions leave every history, which keeps one a prefix of another."""
    return _without_each_span(operations, lambda call: len(call.prompt_messages), _without_messages)


def fewer_tokens(operations: list[Operation]) -> Iterator[list[Operation]]:
    return _without_each_span(operations, lambda call: len(call.turn.tokens), _without_tokens)


def _without_each_span(
    operations: list[Operation],
    length: Callable[[RecordTurn], int],
    cut_out: Callable[[RecordTurn, int, int], RecordTurn],
) -> Iterator[list[Operation]]:
    for start, end in spans(max((length(one) for one in operations if isinstance(one, RecordTurn)), default=0)):
        yield [cut_out(one, start, end) if isinstance(one, RecordTurn) else one for one in operations]


def _without_messages(call: RecordTurn, start: int, end: int) -> RecordTurn:
    return evolve(call, prompt_messages=_without(call.prompt_messages, start, end) or call.prompt_messages)


def _without_tokens(call: RecordTurn, start: int, end: int) -> RecordTurn:
    turn = call.turn
    first, last = (max(position - len(turn.prompt_ids), 0) for position in (start, end))
    prompt = turn.prompt_ids[:start] + turn.prompt_ids[end:] or turn.prompt_ids
    output = turn.output_ids[:first] + turn.output_ids[last:]
    if (prompt, output) == (turn.prompt_ids, turn.output_ids):
        return call
    logprobs = _without(turn.output_log_probs, first, last)
    return evolve(call, turn=evolve(turn, prompt_ids=prompt, output_ids=output, output_log_probs=logprobs))


def _without(items: Sequence[Item], start: int, end: int) -> tuple[Item, ...]:
    return (*items[:start], *items[end:])
