"""Every short session over a small set of client behaviours, and a fixed sample of longer ones."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import Exchange, answered
from trajspec_conformance.trace.builders import export, reset, tree
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import RecordTurn

THRESHOLD = 3
LONGER_SESSIONS = 60
SHORT, LONG = THRESHOLD - 1, THRESHOLD
MOVES: dict[str, tuple[clients.Behaviour, int, int]] = {
    "continue": (clients.continues, 0, SHORT),
    "continue-at-length": (clients.continues, 1, LONG),
    "continue-emptily": (clients.continues, 2, 0),
    "realign": (clients.drifts, 0, SHORT),
    "drift-at-length": (clients.drifts, 0, LONG),
    "drift-early": (clients.drifts, 1, SHORT),
    "retry": (clients.retries, 0, SHORT),
    "rewrite": (clients.rewrites, 0, SHORT),
    "rewrite-same-tokens": (clients.rewrites, 1, LONG),
    "branch": (clients.branches, 0, SHORT),
}


def short_sessions() -> Iterator[Case]:
    for (variant, name), before, after in product(enumerate(clients.DRIFTS), (1, LONG + 1), (0, SHORT, LONG)):
        first = answered(clients.opening(0), 0, before)
        second = answered(clients.drifts(first, variant), 1, after)
        yield _case(f"drift/{name}-{before}-{after}", [first.call(), second.call()])
    first = answered(clients.opening(0), 0, SHORT)
    for one, other, parent in product(MOVES, MOVES, (1, 2)):
        second = _move(one, first, 1)
        third = _move(other, (first, second)[parent - 1], 2)
        yield _case(f"three-turns/{one}+{other}-from-{parent}", [first.call(), second.call(), third.call()])


def longer_sessions() -> Iterator[Case]:
    """Dense in the rules' interactions: no export cuts a session short, and flags and cuts fall anywhere."""
    for number in range(LONGER_SESSIONS):
        choose = Random(number).choice
        exchanges = [answered(clients.opening(0), 0, SHORT)]
        for _ in range(4 + number % 9):
            parent = choose([*exchanges, *[exchanges[-1]] * len(exchanges)])
            exchanges.append(_move(choose(["continue", "realign", *MOVES]), parent, choose(range(5))))
        calls = [exchange.call() for exchange in exchanges]
        for name, quirk in {"ill_formed": True, "finish_reason": "length", "output_log_probs": []}.items():
            at = choose(range(len(calls)))
            calls[at] = changed(calls[at], turn={name: quirk})
        yield _case(f"longer/{number}", calls, max_sample_tokens=choose([0, choose(range(3, 15))]))


def _move(name: str, earlier: Exchange, number: int) -> Exchange:
    behaviour, variant, length = MOVES[name]
    return answered(behaviour(earlier, variant), number, length)


def _case(name: str, calls: list[RecordTurn], **request: Any) -> Case:
    return Case(name, (), [reset(fork_threshold_tokens=THRESHOLD), *calls, tree(), export(reward=0.5, **request)])
