"""Made-up messages, and the small edits after which an implementation might still take one for the same."""

import json
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from trajspec_conformance.trace.builders import Message, message

ARGUMENTS = {"path": "a.py", "line": 1, "offset": -1, "flags": ["ab", "c"], "force": False, "limit": 0.25}
CALL = {"id": "call_1", "type": "function", "function": {"name": "edit", "arguments": ARGUMENTS}}
CALLS_AS_TEXT = [
    {"id": "call_1", "type": "function", "function": {"name": "run", "arguments": '{"a": 1, "b": 2}'}},
    {"id": "call_2", "type": "function", "function": {"name": "run", "arguments": "{}"}},
]
PARTS = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:,a"}}]
BLOCKS = [
    {"type": "thinking", "thinking": "Hm", "signature": "c2ln"},
    {"type": "tool_use", "id": "toolu_1", "name": "ls", "input": {}},
    {"type": "tool_result", "tool_use_id": "toolu_1", "content": "a"},
]
WRAPPERS = ("system-reminder", "think", "tool_call", "tool_response")
TEXT = "Café  ﬁn:\n<think>日本 😀</think> Done."
REASONED = "<think>\nHm\n</think>\n\nDone."
MESSAGES = {
    "tool-calls": message("assistant", None, tool_calls=[CALL], reasoning_content="Hm"),
    "tool-calls-as-text": message("assistant", "Let me see.", tool_calls=CALLS_AS_TEXT),
    "reasoned": message("assistant", REASONED),
    "reply": message("assistant", TEXT),
    "empty-reply": message("assistant", ""),
    "parts": message("user", PARTS, name="ann"),
    "blocks": message("user", BLOCKS),
    "question": message("user", TEXT),
    "tool-result": message("tool", "42", tool_call_id="call_1", is_error=False),
    "system": message("system", "Today is 1 May"),
}
ADDED: Message = {
    **{"tool_calls": [], "reasoning_content": "", "refusal": None, "name": "x", "id": "m1", "_private": 1},
    **{"cache_control": {"type": "ephemeral"}, "tool_call_id": "c", "function_call": None, "annotations": []},
}
OTHER_ROLES = {"system": ("developer", "user"), "user": ("tool", "User"), "tool": ("function", "user")}
LONG_TEXT = "0123456789" * 7000
LOOSE_CONTENTS: list[object] = ["\ud83d", "\ud83e", "\ufffd", "?", "", [2**53], [2**53 + 1]]
"""Halves of a character, as a cut-off reply can hold, and integers that a double cannot tell apart."""

Edit = tuple[str, Any]
"""Its kind, and the value after it."""

_SWAPS = {"\n": "\r\n", "  ": " ", " ": "\xa0", "😀": "😁", "本": "木", "1": "2", "<think>日本 😀</think>": ""}


def edits_of(original: Message) -> Iterator[Edit]:
    """Each message that is one small edit away, at any depth."""
    roles = OTHER_ROLES.get(str(original.get("role")), ("user", "Assistant"))
    every = [
        *_near(original),
        *((f"add {key}", original | {key: value}) for key, value in ADDED.items() if key not in original),
        *(("role", original | {"role": role}) for role in roles),
    ]
    return ((kind, edited) for kind, edited in every if isinstance(edited, dict) and edited != original)


def respelled(value: Message, *, as_floats: bool) -> Message:
    """The same JSON value, with its keys reversed or its integers written with a point."""
    hooks: dict[str, Any] = (
        {"parse_int": _as_float} if as_floats else {"object_pairs_hook": lambda pairs: dict(reversed(pairs))}
    )
    return dict(json.loads(json.dumps(value), **hooks))


def _as_float(digits: str) -> float:
    return float(digits) if len(digits) < 16 else int(digits)


def _near(value: object) -> Iterator[Edit]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"remove {key}", {other: value[other] for other in value if other != key}
            yield from ((kind, value | {key: edited}) for kind, edited in _near(item) if key != "role")
        yield from {"add null": value | {"extra": None}, "to text": json.dumps(value)}.items()
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ((kind, [*value[:at], edited, *value[at + 1 :]]) for kind, edited in _near(item))
        yield from {"reverse": value[::-1], "shorten": value[:-1], "repeat": value + value[-1:], "empty": []}.items()
        yield from [("split", ["a", "bc"])] * ("ab" in value)
    elif isinstance(value, str):
        yield from ((f"text {number}", edited) for number, edited in enumerate(_near_text(value)) if edited != value)
    elif value is None or isinstance(value, bool):
        # Not 0 for false: whether those are equal is unspecified.
        yield from (("constant", one) for one in (str(value), json.dumps(value), "", list[str](), value is False, None))
    elif isinstance(value, (int, float)):
        yield from (("number", one) for one in (str(value), value - 1, value + 1e-9))


def _near_text(text: str) -> list[object]:
    edits: list[object] = [text + " ", text.swapcase()]
    if text == REASONED:
        return [*edits, "Done.", "\n\nDone.", "<think>\n\n</think>\n\nDone.", "Hm\n</think>\n\nDone."]
    if text in (TEXT, "", "42", "Today is 1 May"):
        edits += [" " + text, text + "\n", text + "\0", text + "<|im_end|>", text[:-1], None, []]
        edits += [[{"type": "text", "text": text}], normalize("NFD", text), normalize("NFKC", text)]
        return edits + [text.replace(old, new) for old, new in _SWAPS.items()] + ([42] if text == "42" else [])
    try:
        parsed = dict(json.loads(text).items())
    except (ValueError, AttributeError, RecursionError):
        return edits
    return [parsed, json.dumps(parsed, separators=(",", ":")), json.dumps(dict(reversed(parsed.items())))]
