"""Sweeps across each numeric boundary, and through the ways to set a flag or to leave an argument out."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from trajspec.state import DEFAULT_THRESHOLD
from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import TOOL_CALL, Exchange, answered
from trajspec_conformance.manager.inputs.pairs import Trace, as_two_turns
from trajspec_conformance.manager.inputs.pools import FINISH_REASONS, IDS, METADATA, TOOL_FIELDS
from trajspec_conformance.trace.builders import export, message, reset, status, tree
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.wire.capabilities import Capabilities

FIRST = answered(clients.opening(0), 0, 2)
SECOND = answered(clients.continues(FIRST, 0), 1, 2)
FORKED = answered(clients.drifts(SECOND, 3), 2, 2)
SIBLING = answered(clients.continues(FIRST, 1), 3, 2)
THREE_SAMPLES = [FIRST, SECOND, FORKED, SIBLING]


def every_cut() -> Iterator[Trace]:
    calls = [exchange.call() for exchange in THREE_SAMPLES]
    return ([reset(), *calls, export(max_sample_tokens=cap, reward=2.0)] for cap in range(1, len(FORKED.tokens) + 2))


def around_the_threshold(capabilities: Capabilities) -> Iterator[Trace]:
    given = (None, 1, 2, 100) if "threshold" in capabilities.supports else (capabilities.fixed_threshold or None,)
    for threshold in given:
        limit = max(threshold or DEFAULT_THRESHOLD, 1)
        lengths = ((limit - 1, limit), (limit, limit - 1), (limit + 1, limit + 1), (limit - 1, limit - 1))
        for (before, after), behaviour in product(lengths, (clients.drifts, clients.rewrites)):
            first = answered(clients.opening(0), 0, before)
            second = answered(behaviour(first, 0), 1, after)
            yield [reset(fork_threshold_tokens=threshold), first.call(), second.call(), export()]


def nearly_equal_tokens() -> Iterator[Trace]:
    """Equal in their low bits, or as a string of digits."""
    yield from (as_two_turns([2**24], [7], [2**24 + step, 7, 8]) for step in (1, 2**8, 2**16, 2**24))
    yield as_two_turns([5], [1, 23], [5, 12, 3, 4])


def logprob_counts() -> Iterator[Trace]:
    for count, value in product((1, 3, 4, 5), (-0.5, 0.0)):  # The prompt has 3 tokens, and the whole turn 5.
        yield [reset(), FIRST.call(turn={"output_log_probs": [value] * count}), status(), FIRST.call(), export()]


def export_arguments() -> Iterator[Trace]:
    calls = [exchange.call() for exchange in THREE_SAMPLES]
    for index, rollout_id in product(IDS[:5], repeat=2):
        yield [reset(), calls[0], calls[0], export(base_sample={"index": index, "rollout_id": rollout_id})]
    defaults: dict[str, Any] = {"reward": 0.0, "extra_metadata": None, "max_sample_tokens": 0}
    yield from (
        [reset(), *calls, one] for one in (export(base_sample={}), export(**defaults), export(extra_metadata={}))
    )
    noted = [
        changed(call, metadata=METADATA | {"call": number, "truncated": True, "merged_rewrite": "mine"})
        for number, call in enumerate(calls)
    ]
    yield [reset(), *noted, answered(clients.rewrites(SIBLING, 0), 4, 2).call(metadata={"by": 1}), tree(), export()]
    same = dict.fromkeys(("request_id", "rid", "retry", "skip", "error", "sub_agent"), "same")
    yield [reset(), *(changed(call, metadata=same) for call in calls), status(), export(extra_metadata=same)]
    exports = (export(extra_metadata=METADATA), export(extra_metadata={"later": 1}), export())
    yield [reset(), *(operation for ending in exports for operation in (*calls, ending))]


def flags() -> Iterator[Trace]:
    for reason in FINISH_REASONS:
        ended = {"finish_reason": reason}
        yield [reset(), FIRST.call(turn=ended), SECOND.call(), SIBLING.call(turn=ended), export()]
        yield [reset(), FIRST.call(), SECOND.call(turn=ended), export()]
    for fields in TOOL_FIELDS:
        yield [reset(), FIRST.call(response_message=message("assistant", "a") | fields), export()]
    for flagged, length, cap in product(range(4), (2, 0), (0, 5)):
        yield [reset(), *_with_every_flag_on(flagged, length), export(max_sample_tokens=cap)]


def _with_every_flag_on(flagged: int, length: int) -> Trace:
    """One of four turns: a trunk, a clean turn, a fork after that, and a sibling."""
    moves = [(clients.retries, 0, 0), (clients.continues, 0, 0), (clients.drifts, 3, 1), (clients.continues, 1, 0)]
    exchanges: list[Exchange] = []
    for number, (behaviour, variant, parent) in enumerate(moves):
        request = behaviour(exchanges[parent] if exchanges else FIRST, variant)
        plain = answered(request, number, length if number == flagged else 2)
        reply = message("assistant", "a", tool_calls=[TOOL_CALL]) if number == flagged else plain.reply
        exchanges.append(Exchange(plain.history, plain.prompt, reply, plain.output))
    quirks = {"turn": {"ill_formed": True, "finish_reason": "length"}}
    return [exchange.call(**quirks) if at == flagged else exchange.call() for at, exchange in enumerate(exchanges)]
