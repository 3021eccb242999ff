"""The packed tokens of the model act as tuples do."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trajspec import Tokens, tokens
from trajspec_conformance.trace import prefixes

# Ids that agree in some of their bytes, so that a comparison that ignored the width of one would show.
IDS = st.lists(st.sampled_from([0, 1, 256, 2**32, 2**56, 2**64 - 1]), max_size=5).map(tuple)
ENDS = st.none() | st.integers(-6, 6)


@pytest.mark.parametrize("ids_in_a_block", [1, 2, 3, 1024])
@settings(derandomize=True, deadline=None, max_examples=150)
@given(IDS, IDS, IDS, ENDS, ENDS)
def test_every_operation_agrees(ids_in_a_block, shared, left, right, start, stop):
    first, second = shared + left, shared + right
    size = ids_in_a_block * tokens.WIDTH
    with patch.object(tokens, "BLOCK", size), patch.object(prefixes, "BLOCK", size):
        one, other = Tokens.of(first), Tokens.of(second)
        assert (len(one), tuple(one + other), tuple(one[start:stop])) == (len(first), first + second, first[start:stop])
        assert (one == other, one.is_prefix_of(other)) == (first == second, second[: len(first)] == first)
        assert one[:stop] + other == Tokens.of(first[:stop] + second)
        longest = max(length for length in range(len(first) + 1) if first[:length] == second[:length])
        assert prefixes.common_prefix_length(one, other) == longest
