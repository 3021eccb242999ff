"""Making a failing trace small. It works on the trace, so a case, a probe and a machine's run all shrink alike."""

from collections.abc import Callable, Iterator, Sequence

from trajspec_conformance.trace.operations import Operation

Simplifier = Callable[[list[Operation]], Iterator[list[Operation]]]
"""Gives smaller traces to try. An operation that it cannot simplify stays the same object."""
MOST_SPANS = 32


def shrink(
    operations: list[Operation], simplifiers: Sequence[Simplifier], fails: Callable[[list[Operation]], bool | None]
) -> list[Operation]:
    """`fails` returns None once it has had enough."""
    improved = True
    while improved:
        improved = False
        for simplify in simplifiers:
            # After a success, go on from the same place: what came before it has just been tried.
            tried = 0
            while True:
                candidates = enumerate(simplify(operations))
                for number, candidate in (pair for pair in candidates if pair[0] >= tried):
                    verdict = not _are_alike(candidate, operations) and fails(candidate)
                    if verdict is None:
                        return operations
                    if verdict:
                        operations, tried, improved = candidate, number, True
                        break
                else:
                    break
    return operations


def _are_alike(one: Sequence[Operation], other: Sequence[Operation]) -> bool:
    """A copy of an operation that holds NaN is not equal to it."""
    return len(one) == len(other) and all(a == b or repr(a) == repr(b) for a, b in zip(one, other, strict=True))


def spans(length: int) -> Iterator[tuple[int, int]]:
    """Halves, then quarters, and so on down to single positions; later ones first. Of many, only the outermost."""
    size = 1 << max(length - 1, 1).bit_length() - 1
    while size:
        ends = range(length, 0, -size)
        tried = ends if len(ends) <= MOST_SPANS else [*ends[:2], *ends[-2:]]
        yield from ((max(end - size, 0), end) for end in tried)
        size //= 2


def last_session_alone(operations: list[Operation]) -> Iterator[list[Operation]]:
    """Most failures need no other, and a long trace costs too much to be halved again and again."""
    last = operations[-1]
    resets = [at for at, one in enumerate(operations) if one.op == "reset" and one.manager == last.manager]
    own = [one for one in operations[max(resets, default=0) :] if one.key == last.key or one.op == "reset"]
    yield [one for one in own if one.manager == last.manager]


def fewer_operations(operations: list[Operation]) -> Iterator[list[Operation]]:
    for start, end in spans(len(operations) - 1):
        yield operations[:start] + operations[end:]
