"""What the machine draws. The draws are small, and the long lists are built from them."""

from collections.abc import Mapping

from attrs import frozen
from hypothesis import strategies as st

QUIRKS: list[Mapping[str, object]] = [
    *[{}] * 6,
    *({"finish_reason": reason} for reason in ("length", "abort")),
    {"ill_formed": True},
    {"ill_formed": False},
    {"output_log_probs": []},
]
"""Changes to the record of a turn."""


@frozen
class Intent:
    """One call: which way the client does it, which reply comes back, and how many tokens that has."""

    variant: int
    reply: int
    length: int
    quirk: Mapping[str, object]


intents = st.builds(
    Intent,
    st.sampled_from(range(4)),
    st.sampled_from(range(4)),
    st.sampled_from([2, 1, 3, 4, 1, 2]),
    st.sampled_from(QUIRKS),
)
turns_back = st.sampled_from([0, 0, 0, 1, 2, 3])
session_ids = st.sampled_from(["a", "b", "ab"])
caps = st.sampled_from([0, 0, 0, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15])
