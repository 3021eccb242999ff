"""Sessions that are large in one way each. `size` is a little past what has to be reached."""

from collections.abc import Callable, Iterator, Sequence

from trajspec import JsonObject, Tokens
from trajspec_conformance.check.dice import Dice
from trajspec_conformance.manager.inputs.messages import LONG_TEXT
from trajspec_conformance.manager.inputs.pairs import QUESTION, REPLY, Trace, as_pair, as_two_turns, tokens
from trajspec_conformance.manager.inputs.pools import SESSION_IDS
from trajspec_conformance.trace import MAX_RECURSION_LIMIT
from trajspec_conformance.trace.builders import drop, export, message, record, reset, status, tree
from trajspec_conformance.trace.operations import Operation, RecordTurn

Shape = Callable[[Dice, int], Trace]

FRAMES_PER_TURN = 10
MOST_CHILDREN = 300
LARGEST_BLOCK = 20_000


def long_prompt(dice: Dice, size: int) -> Trace:
    """Each turn departs from the one before, so one session tries a difference at several depths."""
    history, prompt, calls = [QUESTION], tokens(size), list[Operation]()
    for number, at in enumerate([size - 1 - dice.below(8), dice.below(8), None]):
        calls.append(record(history, REPLY, prompt, [number]))
        history, prompt = [*history, REPLY, QUESTION], [*prompt, number, 9]
        prompt[at or 0] += 1
    return [reset(), *calls, export(max_sample_tokens=dice.pick([0, size + 4]))]


def long_output(dice: Dice, size: int) -> Trace:
    """It is trained, or is realigned away."""
    output = tokens(size)
    kept = dice.card("long output", [output, output[:-1], [99, *output]])
    return as_two_turns([1], output, [1, *kept, 2])


def long_tail(dice: Dice, size: int) -> Trace:
    """A tool's result, after a reply that came back as it was, or did not."""
    return as_two_turns([1], [10, 11], [1, 10, dice.card("long tail", [11, 99]), *tokens(size)])


def long_replies(dice: Dice, size: int) -> Trace:
    """Under a threshold that is higher still, the first is realigned away and the second merged."""
    output, rewritten = tokens(size), message("assistant", "in other words")
    return [
        reset(fork_threshold_tokens=dice.pick([size + 1, 10**9])),
        record([QUESTION], REPLY, [1], [5]),
        record([QUESTION, REPLY, QUESTION], REPLY, [1, 6], output),
        record([QUESTION, REPLY, QUESTION, rewritten], REPLY, [1, 7], output),
        export(max_sample_tokens=10**9),
    ]


def differences_around(dice: Dice, position: int) -> Trace:
    """Code that compares in blocks goes wrong where one block meets the next."""
    traces = []
    for at in (position - 1, position, position + 1):
        ids = tokens(at + 2)
        other = [*ids[:at], ids[at] + 1, *ids[at + 1 :], 7]
        traces += [as_two_turns(ids, [7], other), as_two_turns(ids[:at], ids[at:], other)]
        traces.append(as_two_turns(ids[: at - 1] or [1], ids[at - 1 : at], [*ids[:at], 7], max_sample_tokens=at + 2))
    ids, at = tokens(position + 2), dice.below(position)
    swapped = [*ids[:at], ids[at + 1], ids[at], *ids[at + 2 :], 7]  # Equal as a sum or as a set.
    traces.append(as_two_turns(ids[: position - 2], ids[position - 2 :], [*ids[:position], 9]))
    traces += [as_two_turns(ids, [7], [*ids, 7])[1:], as_two_turns(ids, [7], swapped)[1:]]  # And equal at both ends.
    return _joined(traces)


def long_text(dice: Dice, size: int) -> Trace:
    text, traces = (LONG_TEXT * (size // len(LONG_TEXT) + 1))[:size], []
    for role in ("assistant", "user", "tool"):
        for at in (None, 0, size // 2, size - 1):
            other = text if at is None else f"{text[:at]}x{text[at + 1 :]}"
            traces.append(as_pair(message(role, text), message(role, other)))
    return _joined(traces)


def long_history(dice: Dice, size: int) -> Trace:
    """One call brings it all. The stack is left at its default while that is deep enough."""
    history = [_said("user", f"message {number}") for number in range(size)]
    operations: list[Operation] = [reset() if size < 940 else _with_stack_for(size)]
    for at in (None, dice.below(3), size // 2, size - 1 - dice.below(3)):
        later = [QUESTION if number == at else one for number, one in enumerate(history)]
        operations += [record(history, REPLY, [1], [10]), record([*later, REPLY], REPLY, [1, 10, 2], [20]), export()]
    return operations


def long_chain(dice: Dice, size: int) -> Trace:
    """A tool loop in which each kind of event comes many times. Forks come early, which keeps the samples small."""
    history, reply = [_said("user", "loop")], _said("assistant", "step 0")
    calls = [record(history, reply, [1], [500], turn={"ill_formed": True})]
    for number in range(1, size):
        forks, realigns, rewrites = number < 140 and number % 2, dice.chance(0.3), dice.chance(0.1)
        history += [_said("assistant", "rewritten") if rewrites else reply] + [_said("tool", "ok")] * dice.chance(0.02)
        kept = calls[-1].turn.tokens[: 0 if forks else -1 if realigns else None]
        reply = _said("assistant", f"step {number}")
        calls.append(record(history, reply, kept + Tokens.of([2000 + number]), [500 + number]))
    ends = [_after(calls[-1], number) for number in range(3)]
    return [_with_stack_for(size), *calls, *ends, status(), tree(), export()]


def many_turns(dice: Dice, size: int) -> Trace:
    """A shallow tree. One node has many branches and one many retries; then the client goes back to old turns."""
    trunk = record([QUESTION], REPLY, [1], [10])
    width = min(size // 3, MOST_CHILDREN)
    calls = [trunk, *(_after(trunk, number) for number in range(width))]
    calls += (record([QUESTION], dice.pick([REPLY, _said("assistant", str(n))]), [1], [n]) for n in range(width // 3))
    parents = len(calls)
    for number in range(parents, size):
        calls.append(
            _after(calls[1 + dice.below(parents - 1)], number, drifts=dice.chance(0.1), rewrites=dice.chance(0.1))
        )
    return [reset(), *calls, status(), export(reward=1.0)]


def many_sessions(dice: Dice, size: int) -> Trace:
    """All are live at once, and some have ids that are nearly alike."""
    sids = [*SESSION_IDS, *(f"session-{number}" for number in range(size - len(SESSION_IDS)))]
    firsts = [record([QUESTION], REPLY, [1], [number], sid=sid) for number, sid in enumerate(sids)]
    operations: list[Operation] = [reset(), *firsts]
    for first in [*firsts[: len(SESSION_IDS) + 1], *dice.some(firsts[len(SESSION_IDS) + 1 : -1], 10), firsts[-1]]:
        operations += [_after(first, 0), status(first.sid), drop(first.sid) if dice.chance(0.2) else export(first.sid)]
    return operations


def _after(earlier: RecordTurn, number: int, *, drifts: bool = False, rewrites: bool = False) -> RecordTurn:
    echo = _said("assistant", "rewritten") if rewrites else earlier.response_message or REPLY
    history = [*earlier.prompt_messages, echo, _said("user", f"more {number}")]
    prompt = earlier.turn.tokens[: -1 if drifts else None] + Tokens.of([number])
    return record(history, REPLY, prompt, [number], sid=earlier.sid)


def _said(role: str, content: str) -> JsonObject:
    return JsonObject(message(role, content))  # Frozen once, and shared by every later history.


def _with_stack_for(turns: int) -> Operation:
    return reset(recursion_limit=min(1000 + FRAMES_PER_TURN * turns, MAX_RECURSION_LIMIT))


def _joined(traces: Sequence[Trace]) -> Trace:
    return [operation for trace in traces for operation in trace]


def usual_shapes(*, has_source: bool) -> Iterator[tuple[Shape, int]]:
    """With the size of each, where no literal asks for more. Without the source, none can ask."""
    yield from [(many_turns, 1100), (many_sessions, 1100), (long_history, 900), (long_text, 70_000)]
    yield from [(long_output, 34_000), (long_output, 9000), (long_output, 5000), (long_replies, 4500)]
    yield from [(long_tail, 34_000), (long_tail, 9000)]
    yield from (
        [(long_prompt, 70_000), (long_chain, 300)] if has_source else [(long_prompt, 133_000), (long_chain, 1100)]
    )
