"""Each literal of the implementation's source, in each place where it could mean something.

A fault that hangs on one key, phrase, token id or size has that value in its source. Chance would seldom put it in the
right place, so these sweeps try every place. To keep them short, one session often has a literal in many places at
once.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from typing import Any

from trajspec_conformance.check.dice import Dice
from trajspec_conformance.manager.inputs import large
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.manager.inputs.large import LARGEST_BLOCK
from trajspec_conformance.manager.inputs.pairs import QUESTION, REPLY, Trace, as_pair, as_two_turns, as_variants, tokens
from trajspec_conformance.manager.inputs.pools import ANY_VALUES, TOKEN_IDS
from trajspec_conformance.manager.inputs.tour import Style, tour
from trajspec_conformance.trace.answers import FLAGS
from trajspec_conformance.trace.builders import Message, drop, export, message, record, reset

MOST_WORDS, MOST_INTEGERS = 80, 16
"""Of a longer list, a sample that is spread over it is swept. The machine draws from all."""
NEIGHBOURS = 12
"""A word is the value of so many keys on each side of it in the source."""
USUAL_BLOCK_SIZES = (2048, 4096, 8192)
"""Tried where the source is unknown."""
LARGEST_LENGTH = 300_000
LARGEST_COUNTS: dict[large.Shape, int] = {
    large.many_turns: 5000,
    large.many_sessions: 20_000,
    large.long_chain: 2100,
    large.long_history: 5000,
}
NEVER_REPLACED = ("role", "content", "tool_calls", "function", "arguments")


def words_as_values(hints: Hints) -> Iterator[Trace]:
    words = _spread(hints.words, MOST_WORDS)
    keys = [*words, *FLAGS, "finish_reason"]
    nested = {key: dict.fromkeys(words, True) for key in words[:20]}
    for value in [*ANY_VALUES, *(sign * size for size in hints.integers[-3:] for sign in (1, 2))]:
        yield tour(_with_items(hints, lambda _, value=value: dict.fromkeys(keys, value)))  # type: ignore[misc]
    yield tour(_with_items(hints, lambda _: nested))
    yield tour(_with_items(hints, lambda turn: dict.fromkeys(keys, turn)))
    yield tour(_with_items(hints, lambda turn: dict.fromkeys(keys, 9 - turn)))
    yield tour(_with_items(hints, lambda turn: dict.fromkeys(keys, f"id {turn}")))
    yield tour(_with_items(hints, lambda turn: dict.fromkeys(words, True) if turn % 2 else {}))
    for at, word in enumerate(words):
        yield from _tours_with(word, words[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS + 1], hints)


def words_as_differences(hints: Hints) -> Iterator[Trace]:
    """Messages that differ only in a word, in what follows it, or in what stands under it as a key."""
    words = _spread(hints.words, MOST_WORDS)
    for word, following in zip(words, [*words[1:], ""], strict=False):
        for role in ("user", "tool", "system", "assistant"):
            groups = [[message(role, text) for text in texts] for texts in _texts_around(word, following)]
            groups += _structures_with(word, role) if hints.takes("odd_messages") else ()
            if role == "assistant":
                yield from (as_pair(other, first) for first, *others in groups for other in others)
                yield from (as_pair(first, second) for first, second, *_ in groups)
            else:
                incoming = [other for _, *others in groups for other in others]
                yield as_variants([first for first, *_ in groups], incoming)
                yield as_variants(groups[0][1:4], groups[0][:1])


def words_in_session_ids(hints: Hints) -> Iterator[Trace]:
    """One session ends while others, whose ids are made from its own, live on."""
    derived = [(f"s{word}1", f"s{word}2", f"{word}s", f"s{word}") for word in _spread(hints.words, MOST_WORDS)]
    sids = list(dict.fromkeys([*(f"s{sign}1" for sign in ":/-_.#"), *(sid for some in derived for sid in some)]))
    calls = [record([QUESTION], REPLY, [1], [at], sid=sid) for at, sid in enumerate(["s", *sids])]
    yield [reset(), *calls, export(), *map(export, sids)]
    yield [reset(), *calls, drop(), *map(export, sids)]
    yield [reset(), *calls, *map(drop, sids), export()]


def token_ids(hints: Hints) -> Iterator[Trace]:
    singles = [[one] for one in (0, 1, 2, *_spread(hints.integers, MOST_INTEGERS))]
    pairs = [one + other for one, other in permutations(singles[3:][-5:], 2)]
    for special in [*singles, *pairs, *map(list, _spread(hints.sequences, MOST_INTEGERS))]:
        yield from _at_an_edit(special)
    # A stop token comes from the tokenizer, and so is in no source.
    yield from (as_two_turns([5], [10, stop], [5, 10, stop, 7]) for stop in TOKEN_IDS)


def sizes(hints: Hints) -> Iterator[Trace]:
    dice, integers = Dice(0), _spread(hints.integers, MOST_INTEGERS)
    blocks = [one for one in integers if one <= LARGEST_BLOCK] if hints.has_source else USUAL_BLOCK_SIZES
    yield from (large.differences_around(dice, size) for size in blocks)
    limits = _spread(hints.limits, MOST_INTEGERS)
    for size in (one for one in limits if one <= LARGEST_BLOCK):
        yield from _lengths_around(dice, size)
    for size in [one for one in limits if LARGEST_BLOCK < one <= LARGEST_LENGTH][-1:]:
        yield from (shape(dice, size + 20) for shape in (large.long_prompt, large.long_output, large.long_tail))
        yield large.long_text(dice, size + 20)
    for shape, usual in large.usual_shapes(has_source=True):
        counts = [one for one in limits if usual - 20 < one <= LARGEST_COUNTS.get(shape, 0)]
        yield from (shape(dice, count + 20) for count in counts[-1:])


def magnitudes(hints: Hints) -> Iterator[Trace]:
    """Logprobs and rewards on both sides of each number."""
    for number in _spread(hints.numbers, 2 * MOST_INTEGERS):
        for value in (number * 0.99, number, number * 1.01):
            yield tour(Style(logprob=-value, request={"reward": value}))
        yield tour(Style(request={"reward": -1.01 * number}))


def _tours_with(word: str, words: Sequence[str], hints: Hints) -> Iterator[Trace]:
    yield tour(Style(said=lambda role, text, _: message(role, f"{word} {text} {word}"), sid=f"{word}-1-{word}"))
    yield tour(Style(said=lambda role, text, turn: message(role, word if turn % 2 else text), sid=word))
    yield tour(Style(said=lambda role, text, _: message(role, word if role == "assistant" else f"{word}{text}")))
    base = dict.fromkeys(("index", "group_index", "rollout_id", "prompt", "label"), word)
    yield tour(Style(finish_reason=word, request={"base_sample": base}))
    yield tour(_with_items(hints, lambda _: dict.fromkeys([*words, "type", "name", "id", "status"], word)))
    if hints.takes("odd_messages"):
        yield tour(Style(said=lambda role, text, _: message(role if role == "assistant" else word, text)))


def _with_items(hints: Hints, items_of: Callable[[int], Message]) -> Style:
    """They go into the metadata of each turn and of the export, and into every level of each message."""

    def said(role: str, text: str, turn: int) -> Message:
        if not hints.takes("odd_messages"):
            return message(role, text)
        items = {key: value for key, value in items_of(turn).items() if key not in NEVER_REPLACED}
        if role != "assistant":
            return message(role, [{"type": "text", "text": text}, items] if turn % 2 else text) | items
        call = {"type": "function", "function": {"name": "run", "arguments": items} | items} | items
        return message(role, text, tool_calls=[call]) | items

    def metadata(turn: int) -> Message:
        return hints.for_metadata(items_of(turn))

    return Style(said=said, metadata=metadata, request={"extra_metadata": metadata(1), "reward": 0.75})


def _texts_around(word: str, following: str) -> list[list[str]]:
    """Groups of texts that differ from their first: by the word, or in what the word opens."""
    added = [f"{word}one two", f"one two{word}", word, f"one {word}two", f"{word}\none two"]
    added += [f"zero{word}one two", f"one two{word}three", f"{word}zero{following}one two"]
    closings = dict.fromkeys([following, word.replace("<", "</", 1), "\n"])
    opened = [[f"{start}{word} {inner}{end} two" for inner in "ab"] for end in closings for start in ("one ", "")]
    exchanged = [f"one {word} two", f"one {following} two"]  # Two examples of one pattern are neighbours.
    return [["one two", *added], exchanged, *opened]


def _structures_with(word: str, role: str) -> list[list[Message]]:
    """Groups that differ from their first in the word as a key or as a type, or in the value that goes with it."""

    def with_call(inner: Message, middle: Message, outer: Message) -> Message:
        return {"tool_calls": [{"function": {"name": "run", "arguments": {"a": 1} | inner} | middle} | outer]}

    text = {"type": "text", "text": "a"}
    places: list[Callable[[Message], Any]] = [
        lambda item: item,
        lambda item: {"content": [text | item]},
        lambda item: {"content": [text, *({"type": word, "text": one} for one in item.values())]},
    ]
    if role == "assistant":
        places += [lambda item: with_call(item, {}, {}), lambda item: with_call({}, item, {})]
        places.append(lambda item: with_call({}, {}, item))
    items: list[Message] = [{word: "1"}, {}, {word: "2"}]
    return [[message(role, "a") | place(item) for item in items] for place in places]


def _at_an_edit(special: list[int]) -> Iterator[Trace]:
    """The ids stand at any place of a prompt or an output, and come back whole, in part, or not at all."""
    first, last, prompt, output = special[:1], special[-1:], [5, 6], [10, 11]
    for sampled in (output + special, special + output, [10, *special, 11], special, special * 3):
        yield as_two_turns(prompt + special, sampled, [*prompt, *special, *sampled, *special, 7])
    edits = [
        (output + special, output),
        (output + special, output + first[: len(special) - 1] + [99]),
        (output + first, output + last[: len(special) - 1] + [7]),
        (output, [10, *special]),
        (output, special + output),
        (special + output, output),
        ([10, *special, 11], output),
        (output, [10, *special, 11]),
        ([*first, 9, *last, *output], output),
    ]
    for sampled, echoed in edits:
        yield as_two_turns(prompt, sampled, [*prompt, *echoed, 7])
    for served, echoed in ((prompt + special, prompt), (special + prompt, prompt), (prompt, special + prompt)):
        yield as_two_turns(served, output, [*echoed, *output, 7])
    yield as_two_turns(prompt, output + special, [*prompt, *output, *special, 7], max_sample_tokens=5)


def _lengths_around(dice: Dice, size: int) -> Iterator[Trace]:
    """Each length that code may hold to a limit is just past it."""
    past, ids = size + 2, tokens(size + 2)
    yield from (shape(dice, past) for shape in (*[large.long_output] * 3, *[large.long_tail] * 2, large.long_replies))
    yield from (large.long_prompt(dice, past), large.long_text(dice, past))
    yield as_two_turns([1], [7] * past, [1, *[7] * past, 2], max_sample_tokens=past + 1)
    yield as_two_turns([1], ids[:size], [1, *ids[:size], 2], max_sample_tokens=size)
    if size <= large.MOST_CHILDREN:
        calls = [{"function": {"name": "run", "arguments": {"number": number}}} for number in range(past)]
        yield as_pair(message("assistant", "", tool_calls=calls), message("assistant", "", tool_calls=calls[:-1]))
        yield tour(Style(request={"extra_metadata": {f"key {number}": "x" * past for number in range(past)}}))


def _spread(items: Sequence[Any], most: int) -> Sequence[Any]:
    return items if len(items) <= most else [items[at * (len(items) - 1) // (most - 1)] for at in range(most)]
