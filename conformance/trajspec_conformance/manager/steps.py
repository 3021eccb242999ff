"""Matching the steps that samples train with the steps that turns sampled.

A step is all the tokens before a token, the token, and its value in each channel, the logprob first. Sorting puts
sequences with a common prefix side by side, so a step's context and token can be named by its position and the first
sequence that has them, its *owner*.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

from attrs import frozen
from msgspec import UNSET

from trajspec import Tokens, TurnRecord
from trajspec_conformance.manager.pairing import pair_off
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.prefixes import common_prefix_length

Span = tuple[int, int]
Step = tuple[int, int, tuple[object, ...]]
"""Owner, position, and a value for each channel, which is UNSET where the source lacks that channel."""

LOGPROBS = "logprobs"


@frozen
class Source:
    """A turn or a sample: its tokens, the spans that it samples or trains, and the channels of its last tokens."""

    tokens: Tokens
    spans: Sequence[Span]
    logprobs: Sequence[float] = ()
    channels: Sequence[Sequence[Any]] = ()  # In an order that all sources share. One that it lacks is empty.

    @classmethod
    def sampled(cls, turn: TurnRecord, channels: "Channels | None" = None) -> "Source":
        start, count = len(turn.prompt_ids), len(turn.output_ids)
        spans = _ones(bytes(turn.output_mask), start) if turn.output_mask else [(start, start + count)]
        if channels is None:
            return cls(turn.tokens, spans)
        logprobs = turn.output_log_probs if channels.logprobs and len(turn.output_log_probs) == count else ()
        return cls(turn.tokens, spans, logprobs, [turn.channel(name) for name in channels.names])

    @classmethod
    def trained(cls, row: Row, channels: "Channels | None" = None) -> "Source":
        """The row has the law `shape`."""
        spans = [] if row.is_withheld else _ones(row.mask_bytes or b"", row.response_start)
        if channels is None:
            return cls(row.tokens, spans)
        given: Any = row.channels or {}
        logprobs = row.rollout_log_probs or () if channels.logprobs else ()
        return cls(row.tokens, spans, logprobs, [given.get(name, ()) for name in channels.names])

    def values_at(self, position: int) -> tuple[object, ...]:
        """Those of the step there."""
        back = position - len(self.tokens)
        logprob = as_float32([self.logprobs[back]])[0] if self.logprobs else UNSET
        return logprob, *(values[back] if values else UNSET for values in self.channels)


@frozen
class Channels:
    """Those that are compared in one export. Both some turn and some sample have each."""

    logprobs: bool
    names: tuple[str, ...]
    left_out: frozenset[str]  # Those that turns have and no sample does, in words.

    @classmethod
    def of(cls, turns: Sequence[TurnRecord], rows: Sequence[Row], promised: Collection[str] = ()) -> "Channels":
        """`promised` may hold "logprobs" and "channels". Those are compared even if no sample has them."""
        sampled = any(turn.output_log_probs for turn in turns)
        carried = LOGPROBS in promised or any(row.rollout_log_probs for row in rows)
        given = {name for turn in turns for name in turn.channels or ()}
        names = given if "channels" in promised else given & {name for row in rows for name in row.channels or ()}
        left_out = [f"channel {name}" for name in given - names] + [LOGPROBS] * (sampled and not carried)
        return cls(sampled and carried, tuple(sorted(names)), frozenset(left_out if rows else ()))


class Stretch(NamedTuple):
    """Consecutive steps with one owner. The logprobs are packed as float32."""

    owner: int
    start: int
    end: int
    logprobs: bytes
    channels: tuple[Sequence[Any], ...]


@frozen
class StepMatch:
    untrained: Counter[int]  # By position among the turns: how many of its steps no sample trains.
    unsampled: list[tuple[int, int]]  # (sample, position) of each trained step that was never sampled,
    repeated: list[tuple[int, int]]  # and of each that was, but not so often.


def match_steps(turns: Sequence[Source], samples: Sequence[Source], order: Iterable[int] | None = None) -> StepMatch:
    """A step that several turns sampled is credited to the first of them in `order`, which defaults to theirs."""
    found: list[list[Stretch]] = [[] for _ in (*turns, *samples)]
    for source, stretch in stretches([*turns, *samples]):
        found[source].append(stretch)
    sampled = [(turn, stretch) for turn in order or range(len(turns)) for stretch in found[turn]]
    trained = [(sample, stretch) for sample, some in enumerate(found[len(turns) :]) for stretch in some]

    # Nearly everything matches a whole stretch at a time. Only the rest is taken apart.
    spare, unmatched = pair_off(sampled, trained)
    if not unmatched:
        untrained: Counter[int] = Counter()
        for turn, stretch in spare:
            untrained[turn] += stretch.end - stretch.start
        return StepMatch(untrained, [], [])
    has = {(bool(turn.logprobs), *map(bool, turn.channels)) for turn in turns}
    readings = [partial(_in_channels, kept) for kept in sorted(has, key=lambda kept: (-sum(kept), kept))]
    spare_steps, excess = pair_off(_steps(spare), _steps(unmatched), readings)
    ever = {step for _, step in _steps(sampled)} if excess else set()
    unsampled: list[tuple[int, int]] = []
    repeated: list[tuple[int, int]] = []
    for sample, step in excess:
        (repeated if any(reading(step) in ever for reading in readings) else unsampled).append((sample, step[1]))
    return StepMatch(Counter(turn for turn, _ in spare_steps), unsampled, repeated)


def stretches(sources: Sequence[Source]) -> Iterator[tuple[int, Stretch]]:
    """The steps of each source, by its position in `sources`. Equal steps have equal owners."""
    starts: list[int] = []
    owners: list[int] = []
    previous = Tokens()
    for index in sorted(range(len(sources)), key=lambda index: sources[index].tokens.blocks):
        source = sources[index]
        shared = common_prefix_length(previous, source.tokens)
        kept = bisect_left(starts, shared)
        starts[kept:], owners[kept:], previous = [shared], [index], source.tokens
        length = len(previous)
        for start, end in source.spans:
            while start < end:
                at = bisect_right(starts, start)
                stop = min([end, *starts[at : at + 1]])
                from_the_end = slice(start - length, stop - length or None)
                logprobs = array("f", source.logprobs[from_the_end]).tobytes()
                channels = tuple([values[from_the_end] for values in source.channels])
                yield index, Stretch(owners[at - 1], start, stop, logprobs, channels)
                start = stop


def as_float32(logprobs: Iterable[float]) -> list[float | str]:
    """Rounded as they are compared, with NaN as a value that equals itself."""
    return [value if value == value else "NaN" for value in array("f", logprobs)]


def _ones(mask: bytes, start: int) -> list[Span]:
    spans, at = [], 0
    while (first := mask.find(1, at)) >= 0:
        at = len(mask) if (end := mask.find(0, first)) < 0 else end
        spans.append((start + first, start + at))
    return spans


def _steps(found: Iterable[tuple[int, Stretch]]) -> Iterator[tuple[int, Step]]:
    for source, (owner, start, end, packed, channels) in found:
        columns = [values or repeat(UNSET) for values in (as_float32(array("f", packed)), *channels)]
        for position, values in zip(range(start, end), zip(*columns, strict=False), strict=False):
            yield source, (owner, position, values)


def _in_channels(kept: Sequence[bool], step: Step) -> Step:
    """As a turn that has only those channels would have sampled it."""
    owner, position, values = step
    return owner, position, tuple(value if has else UNSET for value, has in zip(values, kept, strict=True))
