"""Sweeps for what must leave no mark: a session that has ended, and a call that was ignored or rejected.

The first session sets every flag and every optional field, and the one that follows sets none, so any carry-over shows.
"""

from collections.abc import Iterator
from itertools import product

from attrs import evolve

from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import TOOL_CALL, Exchange, answered
from trajspec_conformance.manager.inputs.pairs import Trace
from trajspec_conformance.trace.builders import drop, export, message, reset, status, tree
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import Operation, RecordTurn

THRESHOLD = 3
EXPORT_WITH_EVERYTHING = export(
    base_sample={"index": 90, "group_index": 91, "rollout_id": 92, "prompt": "earlier", "label": "earlier"},
    reward=93.0,
    extra_metadata={"earlier": 94},
    max_sample_tokens=4,
)


def leftovers() -> Iterator[Trace]:
    plain = [exchange.call() for exchange in _chain(clients.continues)]
    checked = [status(), tree(), export()]
    moves = (clients.continues, clients.rewrites, clients.drifts, clients.retries)
    for ending, move in product((drop(), EXPORT_WITH_EVERYTHING), moves):
        flagged = [*map(_with_every_flag, _chain(move)), status(), tree()]
        yield _trace(*flagged, ending, status(), *plain, *checked)
        yield _trace(*plain[:2], *_elsewhere(*flagged, ending), plain[2], *checked)
    yield _trace(EXPORT_WITH_EVERYTHING, *plain, *checked)
    yield _trace(*flagged, *_trace(*plain, *checked))

    call = _with_every_flag(_chain(clients.rewrites)[1])
    refused = (changed(call, prompt_messages=[]), changed(call, turn={"output_log_probs": [-1.0]}))
    for bad, at in product(refused, range(len(plain) + 1)):
        yield _trace(*plain[:at], bad, *plain[at:], *checked)


def twins() -> Iterator[Trace]:
    """Two sessions that differ in one thing, as the rollouts of a group do. A cache keyed on the rest mixes them."""
    first, *later = (exchange.call() for exchange in _chain(clients.continues))
    base = {"index": 7, "group_index": 3, "prompt": "one", "label": "one"}
    request = export(base_sample=base, reward=1.0)
    in_turn = {"prompt_ids": [1, 2, 11], "output_ids": [1000, 1002], "output_log_probs": [-0.25, -0.75]}
    others = {name: (changed(first, turn={name: value}), request) for name, value in in_turn.items()}
    others["reply"] = changed(first, response_message=message("assistant", "reply 9")), request
    others |= {name: (first, changed(request, base_sample={name: 8})) for name in (*base, "rollout_id")}
    others["reward"] = first, changed(request, reward=2.0)
    others["max_sample_tokens"] = first, changed(request, max_sample_tokens=7)
    for other_first, other_request in others.values():
        one, other = [first, *later, request], [other_first, *later, other_request]
        side_by_side = [operation for pair in zip(one, _elsewhere(*other), strict=True) for operation in pair]
        yield _trace(*one, *other, drop())
        yield _trace(*side_by_side)


def _chain(move: clients.Behaviour) -> list[Exchange]:
    first = answered(clients.opening(0), 0, 2)
    second = answered(move(first, 0), 1, 2)
    return [first, second, answered(move(second, 0), 2, 2)]


def _with_every_flag(exchange: Exchange) -> RecordTurn:
    """Every assistant message calls a tool, in the history too, so that a reply still matches its echo."""
    *history, reply = (
        one | {"tool_calls": [TOOL_CALL]} if one["role"] == "assistant" else one for one in exchange.echo
    )
    with_tools = evolve(exchange, history=history, reply=reply)
    return with_tools.call(metadata={"earlier": 95}, turn={"finish_reason": "length", "ill_formed": True})


def _elsewhere(*operations: Operation) -> list[Operation]:
    return [changed(operation, sid="other") for operation in operations]


def _trace(*operations: Operation) -> Trace:
    return [reset(fork_threshold_tokens=THRESHOLD), *operations]
