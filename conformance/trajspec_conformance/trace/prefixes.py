"""Where two sequences of tokens part."""

from itertools import compress, count
from operator import ne

from trajspec import Tokens
from trajspec.tokens import BLOCK, WIDTH


def common_prefix_length(one: Tokens, other: Tokens) -> int:
    if one.is_prefix_of(other):
        return len(one)
    at = next(compress(count(), map(ne, one.blocks, other.blocks)))
    size = min(len(one.blocks[at]), len(other.blocks[at]))
    differing_bits = int.from_bytes(one.blocks[at][:size]) ^ int.from_bytes(other.blocks[at][:size])
    return (at * BLOCK + size - (differing_bits.bit_length() + 7) // 8) // WIDTH
