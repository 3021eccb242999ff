"""The packed tokens of the model act as the tuples that CrossHair runs it on."""

from os.path import commonprefix
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.laws.plain_tokens import PlainTokens
from trajspec import Tokens, tokens
from trajspec_conformance.trace import prefixes

# Ids that agree in some of their bytes, so that a comparison that ignored the width of one would show.
IDS = st.lists(st.sampled_from([0, 1, 256, 2**32, 2**56, 2**64 - 1]), max_size=5).map(tuple)
ENDS = st.none() | st.integers(-6, 6)


@pytest.mark.parametrize("ids_in_a_block", [1, 2, 3, 1024])
@settings(derandomize=True, deadline=None, max_examples=150)
@given(IDS, IDS, IDS, ENDS, ENDS)
def test_every_operation_agrees(ids_in_a_block, shared, left, right, start, stop):
    def results(build):
        one, other = build(shared + left), build(shared + right)
        in_two_ways = one[:stop] + other == build(tuple(one)[:stop] + tuple(other))
        return len(one), list(one + other), list(one[start:stop]), one == other, one.is_prefix_of(other), in_two_ways

    size = ids_in_a_block * tokens.WIDTH
    with patch.object(tokens, "BLOCK", size), patch.object(prefixes, "BLOCK", size):
        assert results(Tokens.of) == results(PlainTokens)
        parted = prefixes.common_prefix_length(Tokens.of(shared + left), Tokens.of(shared + right))
    assert parted == len(commonprefix([shared + left, shared + right]))  # noqa: RUF071
