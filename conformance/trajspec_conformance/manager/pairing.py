"""Pairing a supply with a demand. Each item is a key, with the number of the turn or sample that it belongs to."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

Key = TypeVar("Key")
Items = list[tuple[int, Key]]


def pair_off(
    supply: Iterable[tuple[int, Key]],
    demand: Iterable[tuple[int, Key]],
    readings: Sequence[Callable[[Key], Key]] = (lambda key: key,),
) -> tuple[Items[Key], Items[Key]]:
    """What is left of each side when there are as many pairs as there can be.

    A demand takes the earliest supply whose key is one of its readings, the first reading first. If all of those are
    taken, a demand that holds one gives it up, provided that it can have another.
    """
    stock = _Stock(supply, readings)
    unmet = [(asker, key) for asker, key in demand if not stock.take(key, set())]
    return [(holder, key) for key, left in stock.holders.items() for holder in left], unmet


class _Stock(Generic[Key]):
    """A class, since a closure that calls itself would keep every key alive until the next garbage scan."""

    def __init__(self, supply: Iterable[tuple[int, Key]], readings: Sequence[Callable[[Key], Key]]) -> None:
        self.holders: defaultdict[Key, deque[int]] = defaultdict(deque)
        for holder, key in supply:
            self.holders[key].append(holder)
        self._takers: defaultdict[Key, list[Key]] = defaultdict(list)
        self._readings = readings

    def take(self, wanted: Key, tried: set[Key]) -> bool:
        taken = []
        for reading in self._readings:
            if available := self.holders.get(key := reading(wanted)):
                available.popleft()
                self._takers[key].append(wanted)
                return True
            if available is not None and key not in tried:
                taken.append(key)
        tried.update(taken)
        for takers in (self._takers[key] for key in taken):
            for other in dict.fromkeys(takers):
                if self.take(other, tried):
                    takers[takers.index(other)] = wanted
                    return True
        return False
