"""Awkward values for each field of a call and of an export."""

from math import inf, nan

from trajspec_conformance.manager.clients import TOOL_CALL
from trajspec_conformance.trace.builders import Message, message

TOKEN_IDS = [0, 1, 2, 255, 256, 32_768, 65_535, 65_536, 128_009, 151_643, 151_645, 2**24 + 1, 2**31 - 1]
LOGPROBS = [0.0, -1.0000001192092896, -0.12345679104328156, -1e-30, -0.1, -87.33654, -1e30, -9999.0, 0.0]
REWARDS = [0, 1, -1.0, 0.1, 1 / 3, -2.75, 1e-12, 1000.5, 1e30]
IDS: list[object] = [0, 5, None, "r-1", "", 2**40]
LABELS = ["", " x ", 0, False, None, [], {"answer": [1, None]}, [message("user", "é")], "long " * 2000]
FINISH_REASONS = ["stop", "length", "abort", "tool_calls", "content_filter", "max_tokens", "error", "LENGTH", ""]
SESSION_IDS = ["", "default", "a", "A", "a ", "a/b", "a:1", "a-1", "1", "01", "\xe9", "e\u0301", "None", "__proto__"]
SESSION_IDS += ["x" * 300 + end for end in "01"] + [start + "x" * 300 for start in "01"]
METADATA: dict[str, object] = {
    **{"zero": 0, "null": None, "empty": "", "no": False, "_private": 1, "nested": {"list": [1, {"deep": []}]}},
    **{"reward": 9, "status": "odd", "é": "日本"},
}
TOOL_FIELDS: list[Message] = [
    {"tool_calls": []},
    {"tool_calls": None},
    {"tool_calls": [{}]},
    {"tool_calls": {}},
    {"tool_calls": ""},
    {"tool_calls": TOOL_CALL},
    {"tool_calls": [TOOL_CALL, TOOL_CALL]},
    {"tool_calls": [{"type": "function", "function": {"name": "", "arguments": '{"cut": "of'}}]},
    {"tool_calls": [{"type": "function", "function": {"name": "run", "arguments": {"_raw_arguments": "{"}}}]},
    {"content": None, "tool_calls": [TOOL_CALL]},
    {"function_call": TOOL_CALL["function"]},
    {"content": [{"type": "tool_use", "name": "search", "input": {}}]},
    {"content": "<tool_call>search</tool_call>"},
]

# What Python's `json` writes, and a strict or double-based parser cannot take.
LOOSE_LOGPROBS = [nan, -inf, inf]
LOOSE_IDS = [2**53 + 1, 2**62 + 1, "\ud83d"]

ANY_VALUES: list[object] = [True, False, None, 0, 1, 2, -1, 0.5, 10**6, "x", "", ["x"], [1, 0]]
"""For a key whose meaning is unknown."""
