"""Messages that a port might take for equal although they differ, and the other way round. All are made up."""

import json
from collections.abc import Iterator
from unicodedata import normalize

from trajspec import Rule
from trajspec_conformance.cases.script import Script, export, message, record, reset
from trajspec_conformance.trace import Line

ARGUMENTS = {"path": "a.py", "line": 1, "offset": -1, "flags": ["ab", "c"], "force": False, "limit": 0.25}
CALLS = [
    {"id": "call_1", "type": "function", "function": {"name": "edit", "arguments": ARGUMENTS}},
    {"function": {"name": "run", "arguments": '{"a": 1, "b": 2}'}},
]
PARTS = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:,a"}}]
TEXT = "Café  ﬁn:\n<think>日本 😀</think> Done."
MESSAGES = {
    "tool-calls": message("assistant", None, tool_calls=CALLS, reasoning_content="Hm"),
    "reply": message("assistant", TEXT),
    "empty-reply": message("assistant", ""),
    "parts": message("user", PARTS, name="ann"),
    "question": message("user", TEXT),
    "tool-result": message("tool", "42", tool_call_id="call_1", is_error=False),
    "system": message("system", "Today is 1 May"),
}
ADDED: Line = {
    **{"tool_calls": [], "reasoning_content": "", "refusal": None, "name": "x", "id": "m1", "_private": 1},
    **{"cache_control": {"type": "ephemeral"}, "tool_call_id": "c", "function_call": None, "annotations": []},
}
OTHER_ROLES = {"system": ("developer", "user"), "user": ("tool", "User"), "tool": ("function", "user")}
LONG_TEXT = "0123456789" * 7000


def message_pairs() -> Iterator[Script]:
    for name, original in MESSAGES.items():
        changed = [*_near(original), *(original | {key: value} for key, value in ADDED.items() if key not in original)]
        changed += [original | {"role": role} for role in OTHER_ROLES.get(original["role"], ("user", "Assistant"))]
        for number, other in enumerate(one for one in changed if isinstance(one, dict) and one != original):
            yield _pair(f"near-miss/{name}-{number}", Rule.MATCH_DIFFERENT, original, other)
            if number % 4 == 0 and original["role"] == "assistant":
                yield _pair(f"near-miss/{name}-{number}-merged", Rule.REWRITE_SHORT, original, other, threshold=2)
            if len(json.dumps(other)) < len(json.dumps(original)) - 4 or other.keys() != original.keys():
                # A comparison that walks only one side's keys or items is blind in one direction.
                yield _pair(f"near-miss/{name}-{number}-reversed", Rule.MATCH_DIFFERENT, other, original)
        yield _pair(f"equal/{name}", Rule.MATCH_EQUAL, original, original)
        yield _pair(f"equal/{name}-keys-reordered", Rule.MATCH_EQUAL, original, _respelled(original, False))
    yield _pair(
        "equal/whole-numbers", Rule.MATCH_EQUAL, MESSAGES["tool-calls"], _respelled(MESSAGES["tool-calls"], True)
    )
    for role in ("assistant", "tool"):
        yield _pair(f"equal/long-{role}", Rule.MATCH_EQUAL, message(role, LONG_TEXT), message(role, LONG_TEXT))
        for at in (0, len(LONG_TEXT) // 2 + 1, len(LONG_TEXT) - 1):
            other = message(role, LONG_TEXT[:at] + "x" + LONG_TEXT[at + 1 :])
            yield _pair(f"near-miss/long-{role}-at-{at}", Rule.MATCH_DIFFERENT, message(role, LONG_TEXT), other)


def _pair(name: str, rule: str, first: Line, second: Line, threshold: int = 0) -> Script:
    """The tokens run on cleanly, so the match alone decides what is exported."""
    question, reply = message("user", "q"), message("assistant", "a")
    if first.get("role") == "assistant":
        earlier, later = record([question], first, [1], [10]), [question, second, question]
    else:
        earlier, later = record([first], reply, [1], [10]), [second, reply, question]
    lines = [reset(fork_threshold_tokens=threshold), earlier, record(later, reply, [1, 10, 2], [20]), export()]
    return Script(name, (rule,), lines)


def _near(value: object) -> Iterator[object]:
    """Each value one small edit away, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: edited} for edited in _near(item) if key != "role")
        yield from (value | {"extra": None}, json.dumps(value))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], edited, *value[at + 1 :]] for edited in _near(item))
        yield from (value[::-1], value[:-1], [*value, value[-1]], [], *([["a", "bc"]] if "ab" in value else []))
    elif isinstance(value, str):
        yield from _near_text(value)
    elif value is None or isinstance(value, bool):
        # Not 0 for false: whether those are equal is unspecified.
        yield from (str(value), json.dumps(value), "", [], value is False, None)
    elif isinstance(value, (int, float)):
        yield from (str(value), value - 1, value + 1e-9)


def _near_text(text: str) -> list[object]:
    if text.startswith("{"):
        parsed = json.loads(text)
        return [parsed, json.dumps(parsed, separators=(",", ":")), json.dumps(dict(reversed(parsed.items())))]
    edits: list[object] = [text + " ", text.swapcase()]
    if text in (TEXT, "", "42", "Today is 1 May"):
        edits += [" " + text, text + "\n", text + "\0", text + "<|im_end|>", text[:-1], None, []]
        edits += [[{"type": "text", "text": text}], normalize("NFD", text), normalize("NFKC", text)]
        swaps = {"\n": "\r\n", "  ": " ", " ": "\xa0", "😀": "😁", "本": "木", "1": "2", "<think>日本 😀</think>": ""}
        edits += [text.replace(old, new) for old, new in swaps.items()] + ([42] if text == "42" else [])
    return edits


def _respelled(value: Line, as_floats: bool) -> Line:
    """The same JSON value, with its keys reversed or its integers written with a point."""
    hooks: Line = {"parse_int": float} if as_floats else {"object_pairs_hook": lambda pairs: dict(reversed(pairs))}
    return dict(json.loads(json.dumps(value), **hooks))
