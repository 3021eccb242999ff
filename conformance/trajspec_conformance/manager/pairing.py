"""Pairing a supply with a demand. Each item is a key, with the number of the turn or sample that it belongs to."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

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
    holders: defaultdict[Key, deque[int]] = defaultdict(deque)
    for holder, key in supply:
        holders[key].append(holder)
    takers: defaultdict[Key, list[Key]] = defaultdict(list)

    def take(wanted: Key, tried: set[Key]) -> bool:
        taken = []
        for reading in readings:
            if available := holders.get(key := reading(wanted)):
                available.popleft()
                takers[key].append(wanted)
                return True
            if available is not None and key not in tried:
                taken.append(key)
        tried.update(taken)
        for key in taken:
            for other in dict.fromkeys(takers[key]):
                if take(other, tried):
                    takers[key][takers[key].index(other)] = wanted
                    return True
        return False

    unmet = [(asker, key) for asker, key in demand if not take(key, set())]
    return [(holder, key) for key, left in holders.items() for holder in left], unmet
