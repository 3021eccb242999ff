"""Ways to make a manager's trace smaller."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from attrs import evolve

from trajspec import JsonObject
from trajspec.state import DEFAULT_THRESHOLD
from trajspec_conformance.check.shrink import Simplifier, spans
from trajspec_conformance.manager.variations import DEFAULT, VARIATIONS, with_messages
from trajspec_conformance.trace.editing import without
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn, Reset, SessionOperation

Item = TypeVar("Item")

SHORT_TEXT = 60
MOST_SHORTENED_ALONE = 8


def plainer_fields(operations: list[Operation]) -> Iterator[list[Operation]]:
    yield from (variation.vary(operations) for variation in VARIATIONS if variation is not DEFAULT)
    if len(sids := {one.sid for one in operations if isinstance(one, SessionOperation)}) > 1:
        yield [evolve(one, sid=min(sids)) if isinstance(one, SessionOperation) else one for one in operations]
    replies = {one.response_message for one in operations if isinstance(one, RecordTurn)}
    yield with_messages(operations, lambda said: said if said in replies else JsonObject(said | {"role": "user"}))
    yield [without(operation, "manager", "recursion_limit") for operation in operations]


def fewer_messages(operations: list[Operation]) -> Iterator[list[Operation]]:
    """The same positions leave every history, which keeps one a prefix of another."""
    for start, end in spans(_longest(operations, lambda call: len(call.prompt_messages))):
        yield [_without_messages(one, start, end) if isinstance(one, RecordTurn) else one for one in operations]


def fewer_tokens(operations: list[Operation]) -> Iterator[list[Operation]]:
    """The same positions leave every turn. The cap and the threshold stay, or come down by as much."""
    for start, end in spans(_longest(operations, lambda call: len(call.turn.prompt_ids) + len(call.turn.output_ids))):
        fewer = [_without_tokens(one, start, end) if isinstance(one, RecordTurn) else one for one in operations]
        if all(one is other for one, other in zip(fewer, operations, strict=True)):
            # No limit may come down by itself, one at a time. The three tries keep their places, for `shrink`.
            yield from [operations] * 3
            continue
        yield fewer
        if not isinstance(fewer[0], Reset):
            fewer = [Reset(manager=fewer[0].manager), *fewer]  # It was implied, and has a threshold to lower.
        for kind, limit in ((GetTrajectory, "max_sample_tokens"), (Reset, "fork_threshold_tokens")):
            lowered = [_lowered(one, limit, end - start) if isinstance(one, kind) else one for one in fewer]
            yield lowered if any(one is not other for one, other in zip(fewer, lowered, strict=True)) else operations


def one_token_each(operations: list[Operation]) -> Iterator[list[Operation]]:
    """For a failure that hangs on how many turns there are, and on nothing in them."""

    def shortest(call: RecordTurn) -> RecordTurn:
        call = _without_tokens(call, len(call.turn.prompt_ids) + 1, len(call.turn.tokens))
        return _without_tokens(call, 1, len(call.turn.prompt_ids))

    if sum(isinstance(one, RecordTurn) for one in operations) > MOST_SHORTENED_ALONE:
        yield [shortest(one) if isinstance(one, RecordTurn) else one for one in operations]


def shorter_turns(operations: list[Operation]) -> Iterator[list[Operation]]:
    """The output or the prompt of one turn alone."""
    for call in [one for one in operations if isinstance(one, RecordTurn)][:MOST_SHORTENED_ALONE]:
        prompt, end = len(call.turn.prompt_ids), len(call.turn.tokens)
        for start, stop in ((prompt, end), (0, prompt)):
            for kept in (1, (stop - start) // 2, stop - start - 1) if stop - start > 1 else ():
                yield [_without_tokens(call, start + kept, stop) if one is call else one for one in operations]


def fewer_keys(operations: list[Operation]) -> Iterator[list[Operation]]:
    """The same keys leave every message and all metadata, at any depth."""
    keys: dict[str, None] = {}
    _with_objects(operations, lambda value: keys.update(dict.fromkeys(value)) if isinstance(value, dict) else None)
    names = [key for key in keys if key not in ("role", "content")]
    for start, end in spans(len(names)):
        yield _with_objects(operations, _leaving_out(names[start:end]))


def shorter_texts(operations: list[Operation]) -> Iterator[list[Operation]]:
    lengths: list[int] = []
    _with_objects(operations, lambda value: lengths.append(len(value)) if isinstance(value, str) else None)
    for start, end in spans(longest) if (longest := max(lengths, default=0)) > SHORT_TEXT else ():
        yield _with_objects(operations, _cutting_out(start, end))


SIMPLIFIERS: Sequence[Simplifier] = (
    one_token_each,
    fewer_tokens,
    fewer_messages,
    plainer_fields,
    shorter_turns,
    fewer_keys,
    shorter_texts,
)


def _longest(operations: Sequence[Operation], length: Callable[[RecordTurn], int]) -> int:
    return max((length(one) for one in operations if isinstance(one, RecordTurn)), default=0)


def _lowered(operation: Operation, limit: str, by: int) -> Operation:
    given = getattr(operation, limit)
    changes: dict[str, Any] = {limit: (DEFAULT_THRESHOLD if given is None else given) - by}
    return evolve(operation, **changes) if changes[limit] > 0 else operation


def _without_messages(call: RecordTurn, start: int, end: int) -> RecordTurn:
    return evolve(call, prompt_messages=_without(call.prompt_messages, start, end) or call.prompt_messages)


def _without_tokens(call: RecordTurn, start: int, end: int) -> RecordTurn:
    turn = call.turn
    first, last = (max(position - len(turn.prompt_ids), 0) for position in (start, end))
    prompt = turn.prompt_ids[:start] + turn.prompt_ids[end:] or turn.prompt_ids[:1]
    output = turn.output_ids[:first] + turn.output_ids[last:] or turn.output_ids[:1]
    if (prompt, output) == (turn.prompt_ids, turn.output_ids):
        return call

    def shortened(values: Sequence[Item]) -> Sequence[Item]:
        return _without(values, first, last) or values[:1]

    shorter = evolve(
        turn,
        prompt_ids=prompt,
        output_ids=output,
        output_log_probs=shortened(turn.output_log_probs),
        output_mask=turn.output_mask and shortened(turn.output_mask),
        channels=turn.channels and {name: shortened(turn.channel(name)) for name in turn.channels},
    )
    return evolve(call, turn=shorter)


def _without(items: Sequence[Item], start: int, end: int) -> tuple[Item, ...]:
    return (*items[:start], *items[end:])


def _leaving_out(names: Sequence[str]) -> Callable[[object], object]:
    return lambda value: {key: value[key] for key in value if key not in names} if isinstance(value, dict) else None


def _cutting_out(start: int, end: int) -> Callable[[object], object]:
    return lambda text: text[:start] + text[end:] if isinstance(text, str) and len(text) > SHORT_TEXT else None


def _with_objects(operations: Sequence[Operation], change: Callable[[object], object]) -> list[Operation]:
    """`change` gets each value at any depth of a message or of metadata, and returns another, or None."""

    def changed_value(value: object) -> object:
        if isinstance(value, Mapping):
            value = {key: changed_value(item) for key, item in value.items()}
        elif isinstance(value, tuple):
            value = list(map(changed_value, value))
        return value if (other := change(value)) is None else other

    def with_metadata(operation: Operation) -> Operation:
        given = (name for name in ("metadata", "extra_metadata") if getattr(operation, name, None))
        changes: dict[str, Any] = {name: changed_value(getattr(operation, name)) for name in given}
        return evolve(operation, **changes) if changes else operation

    return [*map(with_metadata, with_messages(operations, lambda said: JsonObject(changed_value(said))))]
