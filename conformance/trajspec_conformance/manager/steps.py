"""Matching the steps that samples train with the steps that turns sampled.

A step is (all tokens before it, token, logprob). Sorting puts sequences with a common prefix side by side, so a
step's context and token can be named by its position and the first sequence that has them, its *owner*.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from re import finditer
from typing import NamedTuple, TypeVar

from attrs import frozen

from trajspec import Tokens
from trajspec_conformance.trace.prefixes import common_prefix_length

Key = TypeVar("Key")
Span = tuple[int, int]
Step = tuple[int, int, float | str | None]


@frozen
class Source:
    """A turn or a sample: its tokens, the spans that it samples or trains, and the logprobs of its last tokens."""

    tokens: Tokens
    spans: Sequence[Span]
    logprobs: Sequence[float] | None

    @classmethod
    def sampled(cls, prompt: Tokens, output: Tokens, logprobs: Sequence[float]) -> "Source":
        span = len(prompt), len(prompt) + len(output)
        return cls(prompt + output, [span], logprobs if len(logprobs) == len(output) else None)

    @classmethod
    def trained(cls, tokens: Tokens, mask: Sequence[float], logprobs: Sequence[float]) -> "Source":
        start = len(tokens) - len(mask)
        ones = finditer(b"\1+", bytes(map(bool, mask)))
        return cls(tokens, [(start + run.start(), start + run.end()) for run in ones], logprobs)


class Stretch(NamedTuple):
    """Consecutive steps with one owner. The logprobs are packed as float32."""

    owner: int
    start: int
    end: int
    logprobs: bytes | None


@frozen
class StepMatch:
    untrained: Counter[int]  # By position among the turns: how many of its steps no sample trains.
    unsampled: list[tuple[int, int]]  # (sample, position) of each trained step that was never sampled,
    repeated: list[tuple[int, int]]  # and of each that was, but not so often.


def match_steps(turns: Sequence[Source], samples: Sequence[Source]) -> StepMatch:
    found = sorted(stretches([*turns, *samples]), key=lambda pair: pair[0])
    sampled = [(turn, stretch) for turn, stretch in found if turn < len(turns)]
    trained = [(source - len(turns), stretch) for source, stretch in found if source >= len(turns)]

    # Nearly everything matches a whole stretch at a time. Only the rest is taken apart.
    spare, unmatched = _pair_off(sampled, trained)
    if not unmatched:
        untrained: Counter[int] = Counter()
        for turn, stretch in spare:
            untrained[turn] += stretch.end - stretch.start
        return StepMatch(untrained, [], [])
    spare_steps, inexact = _pair_off(_steps(spare), _steps(unmatched))
    spare_steps, excess = _pair_off(spare_steps, inexact, _without_logprob)
    ever = {step for _, step in _steps(sampled)} if excess else set()
    unsampled: list[tuple[int, int]] = []
    repeated: list[tuple[int, int]] = []
    for sample, step in excess:
        (repeated if step in ever or _without_logprob(step) in ever else unsampled).append((sample, step[1]))
    return StepMatch(Counter(turn for turn, _ in spare_steps), unsampled, repeated)


def stretches(sources: Sequence[Source]) -> Iterator[tuple[int, Stretch]]:
    """The steps of each source, by its position in `sources`. Equal steps have equal owners."""
    starts: list[int] = []
    owners: list[int] = []
    previous = Tokens()
    for index in sorted(range(len(sources)), key=lambda index: bytes(sources[index].tokens)):
        source = sources[index]
        shared = common_prefix_length(previous, source.tokens)
        kept = bisect_left(starts, shared)
        starts[kept:], owners[kept:], previous = [shared], [index], source.tokens
        offset = len(source.tokens) - len(source.logprobs or ())
        for start, end in source.spans:
            while start < end:
                at = bisect_right(starts, start)
                stop = min([end, *starts[at : at + 1]])
                logprobs = source.logprobs and array("f", source.logprobs[start - offset : stop - offset]).tobytes()
                yield index, Stretch(owners[at - 1], start, stop, logprobs or None)
                start = stop


def as_float32(logprobs: Iterable[float]) -> list[float | str]:
    """Rounded as they are compared, with NaN as a value that equals itself."""
    return [value if value == value else "NaN" for value in array("f", logprobs)]


def _pair_off(
    supply: Iterable[tuple[int, Key]], demand: Iterable[tuple[int, Key]], wanted: Callable[[Key], Key] = lambda key: key
) -> tuple[list[tuple[int, Key]], list[tuple[int, Key]]]:
    """What is left of each side when every demand takes the earliest supply that has the key it wants."""
    holders: defaultdict[Key, deque[int]] = defaultdict(deque)
    for holder, key in supply:
        holders[key].append(holder)
    unmet = []
    for asker, key in demand:
        if available := holders.get(wanted(key)):
            available.popleft()
        else:
            unmet.append((asker, key))
    return [(holder, key) for key, left in holders.items() for holder in left], unmet


def _steps(found: Iterable[tuple[int, Stretch]]) -> Iterator[tuple[int, Step]]:
    for source, (owner, start, end, packed) in found:
        logprobs = as_float32(array("f", packed)) if packed else repeat(None)
        for position, logprob in zip(range(start, end), logprobs, strict=False):
            yield source, (owner, position, logprob)


def _without_logprob(step: Step) -> Step:
    return step[0], step[1], None
