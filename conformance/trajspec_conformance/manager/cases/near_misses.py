"""Messages that a port might take for equal although they differ, and the other way round. All are made up."""

import json
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from trajspec import Rule
from trajspec_conformance.trace.builders import Message, export, message, record, reset
from trajspec_conformance.trace.case import Case

ARGUMENTS = {"path": "a.py", "line": 1, "offset": -1, "flags": ["ab", "c"], "force": False, "limit": 0.25}
CALLS = [
    {"id": "call_1", "type": "function", "function": {"name": "edit", "arguments": ARGUMENTS}},
    {"function": {"name": "run", "arguments": '{"a": 1, "b": 2}'}},
]
PARTS = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:,a"}}]
BLOCKS = [
    {"type": "thinking", "thinking": "Hm", "signature": "c2ln"},
    {"type": "tool_use", "id": "toolu_1", "name": "ls", "input": {}},
    {"type": "tool_result", "tool_use_id": "toolu_1", "content": "a"},
]
WRAPPERS = ("system-reminder", "think", "tool_call", "tool_response")
TEXT = "Café  ﬁn:\n<think>日本 😀</think> Done."
MESSAGES = {
    "tool-calls": message("assistant", None, tool_calls=CALLS, reasoning_content="Hm"),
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
STRUCTURES: list[object] = [
    *({}, [], "", None, 0, [[]], [{}], [None], [""], {"": None}, "0", "[]", "{}", "null", 0.5, -1, -2),
    *({"a": 1}, {"A": 1}, [["a", 1]], ["a", 1], {"a": {"b": 1}}, {"a.b": 1}, {"a": "bc"}, {"ab": "c"}),
    *({"a": 1, "b": 2}, {"a": 2, "b": 1}, [[1], 2], [1, [2]], [1, 2], {"0": 1, "1": 2}),
    *([{"type": "text", "text": text} for text in texts] for texts in (["ab"], ["a", "b"], ["a\nb"], ["ab", ""])),
    *("ab", "a\nb", *(f"<{tag}>{text}</{tag}>ab" for tag in WRAPPERS for text in "12")),
    *(json.loads("[" * 40 + leaf + "]" * 40) for leaf in "12"),
]
QUESTION, REPLY = message("user", "q"), message("assistant", "a")
LONG_TEXT = "0123456789" * 7000


def message_pairs() -> Iterator[Case]:
    for name, original in MESSAGES.items():
        edits = [*_near(original), *(original | {key: value} for key, value in ADDED.items() if key not in original)]
        edits += [original | {"role": role} for role in OTHER_ROLES.get(original["role"], ("user", "Assistant"))]
        others = [one for one in edits if isinstance(one, dict) and one != original]
        yield _pair(f"equal/{name}", Rule.MATCH_EQUAL, original, original)
        yield _pair(f"equal/{name}-keys-reordered", Rule.MATCH_EQUAL, original, _respelled(original, False))
        if original["role"] == "assistant":
            yield from _replies(name, original, others)
        else:
            yield from _siblings(name, [original, *others])
    calls = MESSAGES["tool-calls"]
    yield _pair("equal/whole-numbers", Rule.MATCH_EQUAL, calls, _respelled(calls, True))
    yield from _siblings("structures", [message("tool", content) for content in STRUCTURES])
    for role in ("assistant", "tool"):
        yield _pair(f"equal/long-{role}", Rule.MATCH_EQUAL, message(role, LONG_TEXT), message(role, LONG_TEXT))
        for at in (0, len(LONG_TEXT) // 2 + 1, len(LONG_TEXT) - 1):
            other = message(role, LONG_TEXT[:at] + "x" + LONG_TEXT[at + 1 :])
            yield _pair(f"near-miss/long-{role}-at-{at}", Rule.MATCH_DIFFERENT, message(role, LONG_TEXT), other)


def history_pairs() -> Iterator[Case]:
    """The same messages, but for their order, their number or where one ends."""
    results = [message("tool", "done", tool_call_id=name) for name in ("call_1", "call_2")]
    history = [message("system", "s"), message("user", "a"), message("user", "b"), *results, message("system", "late")]
    others = [[history[0], message("user", glue.join("ab")), *history[3:]] for glue in ("", "\n", "\n\n")]
    for at, one in enumerate(history):
        before, after = history[:at], history[at + 1 :]
        others += [before + after, [*before, one, one, *after], [*before, *after[:1], one, *after[1:]]]
        others.append([*before, one, message(one["role"], ""), *after])
    for number, other in enumerate(one for one in others if one != history):
        calls = [record(history, REPLY, [1], [10]), record([*other, REPLY, QUESTION], REPLY, [1, 10, 2], [20])]
        operations = [reset(fork_threshold_tokens=0), *calls, export()]
        yield Case(f"near-miss/history-{number}", (Rule.MATCH_DIFFERENT,), operations)


def loose_messages() -> Iterator[Case]:
    """Halves of a character, as a cut-off reply can hold, and integers that a double cannot tell apart."""
    contents = ["\ud83d", "\ud83e", "\ufffd", "?", "", [2**53], [2**53 + 1]]
    yield from _siblings("loose", [message("tool", content) for content in contents])


def _replies(name: str, original: Message, others: list[Message]) -> Iterator[Case]:
    for number, other in enumerate(others):
        # A comparison that walks only one side's keys or items is blind in one direction.
        one_sided = len(json.dumps(other)) < len(json.dumps(original)) - 4 or other.keys() != original.keys()
        for order, pair in list({"": (original, other), "-reversed": (other, original)}.items())[: 1 + one_sided]:
            yield _pair(f"near-miss/{name}-{number}{order}", Rule.MATCH_DIFFERENT, *pair)
        if other.get("role") == "assistant" and (number % 4 == 0 or original.keys() - other.keys()):
            # After the merge the node has to match the new message, and nothing of the old.
            operations = _pair("", "", original, other, threshold=2).operations
            later = record([QUESTION, other, QUESTION, REPLY, QUESTION], REPLY, [1, 10, 2, 20, 3], [30])
            yield Case(f"near-miss/{name}-{number}-merged", (Rule.REWRITE_SHORT,), [*operations[:-1], later, export()])


def _pair(name: str, rule: str, first: Message, second: Message, threshold: int = 0) -> Case:
    """The tokens run on cleanly, so the match alone decides what is exported."""
    if first.get("role") == "assistant":
        earlier, later = record([QUESTION], first, [1], [10]), [QUESTION, second, QUESTION]
    else:
        earlier, later = record([first], REPLY, [1], [10]), [second, REPLY, QUESTION]
    operations = [reset(fork_threshold_tokens=threshold), earlier, record(later, REPLY, [1, 10, 2], [20]), export()]
    return Case(name, (rule,), operations)


def _siblings(name: str, messages: list[Message]) -> Iterator[Case]:
    """Each opens a branch and then continues it, so one session tries every pair, and each against itself."""
    distinct = list({json.dumps(one): one for one in messages}.values())
    for order, ordered in {"": distinct, "-reversed": distinct[::-1]}.items():
        opened = [record([one], REPLY, [at], [10]) for at, one in enumerate(ordered)]
        continued = [record([one, REPLY, QUESTION], REPLY, [at, 10, 2], [20]) for at, one in enumerate(ordered)]
        operations = [reset(fork_threshold_tokens=0), *opened, *continued, export()]
        yield Case(f"near-miss/{name}{order}", (Rule.MATCH_DIFFERENT, Rule.MATCH_EQUAL), operations)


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


def _respelled(value: Message, as_floats: bool) -> Message:
    """The same JSON value, with its keys reversed or its integers written with a point."""
    hooks: dict[str, Any] = (
        {"parse_int": float} if as_floats else {"object_pairs_hook": lambda pairs: dict(reversed(pairs))}
    )
    return dict(json.loads(json.dumps(value), **hooks))
