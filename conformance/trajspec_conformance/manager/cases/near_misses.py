"""Messages that a port might take for equal although they differ, and the other way round. All are made up."""

import json
from collections.abc import Iterator, Sequence

from trajspec_conformance.manager.inputs.messages import MESSAGES, WRAPPERS, edits_of, respelled
from trajspec_conformance.manager.inputs.pairs import QUESTION, REPLY, Trace, as_pair, as_siblings, as_variants
from trajspec_conformance.trace.builders import Message, export, message, record, reset

STRUCTURES: list[object] = [
    *({}, [], "", None, 0, [[]], [{}], [None], [""], {"": None}, "0", "[]", "{}", "null", 0.5, -1, -2),
    *({"a": 1}, {"A": 1}, [["a", 1]], ["a", 1], {"a": {"b": 1}}, {"a.b": 1}, {"a": "bc"}, {"ab": "c"}),
    *({"a": 1, "b": 2}, {"a": 2, "b": 1}, [[1], 2], [1, [2]], [1, 2], {"0": 1, "1": 2}),
    *([{"type": "text", "text": text} for text in texts] for texts in (["ab"], ["a", "b"], ["a\nb"], ["ab", ""])),
    *("ab", "a\nb", *(f"<{tag}>{text}</{tag}>ab" for tag in WRAPPERS for text in "12")),
    *(json.loads("[" * 40 + leaf + "]" * 40) for leaf in "12"),
]


def equal_messages() -> Iterator[Trace]:
    for original in MESSAGES.values():
        yield as_pair(original, original)
        yield from (as_pair(original, respelled(original, as_floats=as_floats)) for as_floats in (False, True))


def different_messages() -> Iterator[Trace]:
    for original in MESSAGES.values():
        others = [edited for _, edited in edits_of(original)]
        if original["role"] == "assistant":
            yield from _replies(original, others)
        else:
            yield as_variants([original], others)
            yield as_variants([one for one in others if _has_other_parts(original, one)], [original])
    structures = [message("tool", content) for content in STRUCTURES]
    yield as_siblings(structures)


def merged_messages() -> Iterator[Trace]:
    """After a merge the node has to match the new message, and nothing of the old."""
    for original in (one for one in MESSAGES.values() if one["role"] == "assistant"):
        for number, (_, other) in enumerate(edits_of(original)):
            if other.get("role") == "assistant" and (number % 4 == 0 or original.keys() - other.keys()):
                later = record([QUESTION, other, QUESTION, REPLY, QUESTION], REPLY, [1, 10, 2, 20, 3], [30])
                yield [*as_pair(original, other)[:-1], later, export()]


def different_histories() -> Iterator[Trace]:
    """The same messages, but for their order, their number or where one ends."""
    results = [message("tool", "done", tool_call_id=name) for name in ("call_1", "call_2")]
    history = [message("system", "s"), message("user", "a"), message("user", "b"), *results, message("system", "late")]
    others = [[history[0], message("user", glue.join("ab")), *history[3:]] for glue in ("", "\n", "\n\n")]
    for at, one in enumerate(history):
        before, after = history[:at], history[at + 1 :]
        others += [before + after, [*before, one, one, *after], [*before, *after[:1], one, *after[1:]]]
        others.append([*before, one, message(one["role"], ""), *after])
    for other in (one for one in others if one != history):
        calls = [record(history, REPLY, [1], [10]), record([*other, REPLY, QUESTION], REPLY, [1, 10, 2], [20])]
        yield [reset(fork_threshold_tokens=0), *calls, export()]


def _replies(original: Message, others: Sequence[Message]) -> Iterator[Trace]:
    for other in others:
        yield as_pair(original, other)
        if _has_other_parts(original, other):
            yield as_pair(other, original)


def _has_other_parts(original: Message, other: Message) -> bool:
    """A comparison that walks only one side's keys or items is blind in one direction."""
    return len(json.dumps(other)) < len(json.dumps(original)) - 4 or other.keys() != original.keys()
