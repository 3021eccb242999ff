"""Every short session over a small set of client behaviours."""

from collections.abc import Iterator
from itertools import product

from trajspec_conformance.manager import clients
from trajspec_conformance.manager.clients import Exchange, answered
from trajspec_conformance.manager.inputs.pairs import Trace
from trajspec_conformance.trace.builders import export, reset

THRESHOLD = 3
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


def each_drift() -> Iterator[Trace]:
    for variant, before, after in product(range(len(clients.DRIFTS)), (1, LONG + 1), (0, SHORT, LONG)):
        first = answered(clients.opening(0), 0, before)
        yield _session(first, answered(clients.drifts(first, variant), 1, after))


def three_turns() -> Iterator[Trace]:
    first = answered(clients.opening(0), 0, SHORT)
    for one, other in product(MOVES, MOVES):
        second = _move(one, first, 1)
        yield from (_session(first, second, _move(other, parent, 2)) for parent in (first, second))


def _move(name: str, earlier: Exchange, number: int) -> Exchange:
    behaviour, variant, length = MOVES[name]
    return answered(behaviour(earlier, variant), number, length)


def _session(*exchanges: Exchange) -> Trace:
    return [reset(fork_threshold_tokens=THRESHOLD), *(exchange.call() for exchange in exchanges), export(reward=0.5)]
