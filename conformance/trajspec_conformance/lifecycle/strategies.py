"""What the machine draws."""

from collections.abc import Mapping

from hypothesis import strategies as st

Fields = Mapping[str, object]

picks = st.sampled_from(range(4))
session_ids = st.sampled_from(["s", "S", "s2", "default"])
spellings = st.sampled_from(["plain", "second", "third"])
request_sampling: st.SearchStrategy[Fields] = st.sampled_from(
    [{}, {}, {"max_new_tokens": 2}, {"max_new_tokens": 9000, "top_k": 3}, {"temperature": 0, "stop": ["x"]}]
)
sampling_defaults: st.SearchStrategy[Fields] = st.sampled_from(
    [{}, {"max_new_tokens": 5, "temperature": 0.5}, {"top_p": 0.25, "min_p": 0.125}]
)
timeouts: st.SearchStrategy[Fields] = st.sampled_from(
    [{}, {"wait_timeout": 1}, {"wait_timeout": 2.5}, {"wait_timeout": 8}, {"wait_timeout": 0}]
)
