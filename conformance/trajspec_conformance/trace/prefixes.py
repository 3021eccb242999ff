"""Where two sequences of tokens part."""

from trajspec import Tokens


def common_prefix_length(one: Tokens, other: Tokens) -> int:
    if one.is_prefix_of(other):
        return len(one)
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low
