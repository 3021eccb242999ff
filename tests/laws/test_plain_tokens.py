"""The packed tokens of the model act as the tuples that CrossHair runs it on."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.laws.plain_tokens import PlainTokens
from trajspec import Tokens

# Ids that agree in some of their bytes, so that a comparison that ignored the width of one would show.
IDS = st.lists(st.sampled_from([0, 1, 256, 2**32, 2**56, 2**64 - 1]), max_size=5).map(tuple)
ENDS = st.none() | st.integers(-6, 6)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(IDS, IDS, IDS, ENDS, ENDS)
def test_every_operation_agrees(shared, left, right, start, stop):
    def results(build):
        one, other = build(shared + left), build(shared + right)
        return len(one), list(one + other), list(one[start:stop]), one == other, one.is_prefix_of(other)

    assert results(Tokens.of) == results(PlainTokens)
