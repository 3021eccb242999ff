"""Making a failing trace small. It works on the trace, so a case, a probe and a machine's run all shrink alike."""

from collections.abc import Callable, Iterator, Sequence

from trajspec_conformance.trace import Line

Simplifier = Callable[[list[Line]], Iterator[list[Line]]]

OPTIONAL = ("metadata", "extra_metadata", "reward", "max_sample_tokens", "fork_threshold_tokens")


def shrink(
    lines: list[Line], simplifiers: Sequence[Simplifier], fails: Callable[[list[Line]], bool | None]
) -> list[Line]:
    """`fails` returns None once it has had enough."""
    improved = True
    while improved:
        improved = False
        for simplify in simplifiers:
            # After a success, go on from the same place: what came before it has just been tried.
            tried = 0
            while True:
                candidates = enumerate(simplify(lines))
                for number, candidate in (pair for pair in candidates if pair[0] >= tried):
                    verdict = candidate != lines and fails(candidate)
                    if verdict is None:
                        return lines
                    if verdict:
                        lines, tried, improved = candidate, number, True
                        break
                else:
                    break
    return lines


def spans(length: int) -> Iterator[tuple[int, int]]:
    """Halves, then quarters, and so on down to single positions; later ones first."""
    size = 1 << max(length - 1, 1).bit_length() - 1
    while size:
        yield from ((max(end - size, 0), end) for end in range(length, 0, -size))
        size //= 2


def fewer_lines(lines: list[Line]) -> Iterator[list[Line]]:
    for start, end in spans(len(lines) - 1):
        yield lines[:start] + lines[end:]


def fewer_fields(lines: list[Line]) -> Iterator[list[Line]]:
    for name in OPTIONAL:
        yield [{field: value for field, value in line.items() if field != name} for line in lines]
    if len(sessions := {line["sid"] for line in lines if "sid" in line}) > 1:
        yield [line | {"sid": min(sessions)} if "sid" in line else line for line in lines]


def fewer_messages(lines: list[Line]) -> Iterator[list[Line]]:
    """The same positions leave every history, which keeps one a prefix of another."""
    for start, end in spans(max((len(line["prompt_messages"]) for line in _plain_turns(lines)), default=0)):
        yield [
            line | {"prompt_messages": _without(line["prompt_messages"], start, end) or line["prompt_messages"]}
            if line["op"] == "record_turn"
            else line
            for line in lines
        ]


def fewer_tokens(lines: list[Line]) -> Iterator[list[Line]]:
    turns = [line["turn"] for line in _plain_turns(lines)]
    for start, end in spans(max((len(turn["prompt_ids"]) + len(turn["output_ids"]) for turn in turns), default=0)):
        yield [line | {"turn": _cut_out(line["turn"], start, end)} if "turn" in line else line for line in lines]


def _plain_turns(lines: list[Line]) -> list[Line]:
    return [] if any("extends" in line for line in lines) else [line for line in lines if line["op"] == "record_turn"]


def _cut_out(turn: Line, start: int, end: int) -> Line:
    first, last = (max(position - len(turn["prompt_ids"]), 0) for position in (start, end))
    outputs = {name: _without(turn[name], first, last) for name in ("output_ids", "output_log_probs") if name in turn}
    return turn | outputs | {"prompt_ids": _without(turn["prompt_ids"], start, end) or turn["prompt_ids"]}


def _without(items: list[object], start: int, end: int) -> list[object]:
    return items[:start] + items[end:]
