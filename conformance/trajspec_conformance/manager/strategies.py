"""Strategies for what a manager is given, as plain Python values."""

from hypothesis import strategies as st

from trajspec_conformance.manager.inputs import messages as examples
from trajspec_conformance.manager.inputs import pools
from trajspec_conformance.manager.inputs.draws import USUAL_BITS
from trajspec_conformance.manager.inputs.hints import LARGEST_TOKEN_ID
from trajspec_conformance.trace.builders import Message, message

lengths = st.integers(0, USUAL_BITS + 2).flatmap(lambda bits: st.integers(2**bits // 2, 2**bits - 1))
"""From 0 to 4,095, on a log scale."""

token_ids = st.integers(0, LARGEST_TOKEN_ID) | st.sampled_from(pools.TOKEN_IDS)
thresholds = st.none() | lengths | st.just(-1)
finish_reasons = st.sampled_from(pools.FINISH_REASONS)
rewards = st.sampled_from(pools.REWARDS) | st.floats(-10, 10)

_values = st.recursive(
    st.none() | st.integers(-(2**53), 2**53) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
metadata = st.dictionaries(st.text().map("key {}".format), _values, max_size=3)


def tokens(min_size: int = 1) -> st.SearchStrategy[list[int]]:
    """A few ids are drawn, and the rest of a long list is counted up."""

    def build(some: list[int], length: int) -> list[int]:
        return [*range(1000, 1000 + max(length, min_size) - len(some)), *some]

    return st.builds(build, st.lists(token_ids, max_size=3), lengths)


def messages(role: str | None = None) -> st.SearchStrategy[Message]:
    """Plain ones, and ones with tool calls, reasoning or content in parts."""
    roles = st.sampled_from([role] if role else ["user", "assistant", "tool", "system"])
    rich = [one for one in examples.MESSAGES.values() if role in (None, one["role"])]
    plain = st.builds(message, roles, st.text())
    return plain | st.sampled_from(rich) if rich else plain
