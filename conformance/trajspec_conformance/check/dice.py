"""Many choices from one small draw.

Hypothesis draws a *roll* for each step of a machine, and all the details of that step follow from it. To draw every
token and key through Hypothesis would be many times slower.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from random import Random
from typing import TypeVar

Option = TypeVar("Option")
Key = TypeVar("Key", bound=Hashable)

Usage = dict[Hashable, Counter[Hashable]]
"""For each kind of choice, how often each of its options has been taken."""


class Dice:
    """`boldness`, from 0 to 1, scales how large and how unusual the choices are. At 0 each is the plainest."""

    def __init__(self, seed: int, boldness: float = 1, usage: Usage | None = None) -> None:
        self._random, self._boldness = Random(seed), boldness
        self._usage: Usage = {} if usage is None else usage

    def chance(self, probability: float) -> bool:
        return self._random.random() < probability * self._boldness

    def below(self, bound: int) -> int:
        return int(self._random.random() * bound)

    def pick(self, options: Sequence[Option]) -> Option:
        """The plainest come first."""
        return options[int(self._random.random() * self._boldness * len(options))]

    def card(self, deck: Hashable, options: Sequence[Option]) -> Option:
        """Like `pick`, but no option comes again before all have come. So a short search misses none."""
        return options[self.least_used(deck, range(max(round(len(options) * self._boldness), 1)))]

    def least_used(self, deck: Hashable, keys: Sequence[Key]) -> Key:
        """A card from a deck whose options differ from one time to the next."""
        used = self._usage.setdefault(deck, Counter())
        start = self.below(len(keys))
        key = min([*keys[start:], *keys[:start]], key=used.__getitem__)
        used[key] += 1
        return key

    def size(self, deck: Hashable, bits: int) -> int:
        """From 0 to just under 2**bits, on a log scale."""
        top = 1 << self.card(deck, range(bits + 1))
        return top // 2 + self.below(top // 2)

    def near(self, number: int) -> int:
        return max(self.pick([number, number - 1, number + 1, number, number - 1, number * 2, number // 2]), 0)

    def some(self, options: Sequence[Option], most: int) -> list[Option]:
        """Up to so many, in any order."""
        return self._random.sample(options, min(most, len(options)))
