"""The notation of golden cases: a trace, written so that a person can read it. `spec/README.md` has the legend.

case short-rewrite rewrite.short-merges
reset threshold=3
turn u:hi -> a:ok | 1 2 -> 10 11
turn u:hi a:OK u:more -> a:done | 1 2 12 3 -> 20 finish_reason="length"
tree
  u:hi
    a:OK
      u:more
        a:done #2
export
  1 2 12 3 | [20] truncated=true
"""

import json
import re
from collections.abc import Iterator

from trajspec_conformance.cases.script import Script, ask, export, message, record, reset
from trajspec_conformance.trace import Line

ROLES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}
SHORT_NAMES = {"threshold": "fork_threshold_tokens", "cap": "max_sample_tokens", "logprobs": "output_log_probs"}
FLAGS = ("truncated", "use_tool", "ill_formed")
OMITTED = "omitted"

_FIELD = re.compile(r"(?:^|\s+)(\w+)=")


def parse_cases(text: str) -> list[Script]:
    return [_parse_case(block.strip()) for block in re.split(r"^(?=case )", text, flags=re.MULTILINE)[1:]]


def split_fields(text: str) -> tuple[str, Line]:
    """The words of a line, and the `name=JSON` fields after them."""
    fields: Line = {}
    match = _FIELD.search(text)
    words = text[: match.start()] if match else text
    while match:
        name, end = SHORT_NAMES.get(match[1], match[1]), match.end()
        if text.startswith(OMITTED, end):
            fields[name], end = ..., end + len(OMITTED)
        else:
            fields[name], end = json.JSONDecoder().raw_decode(text, end)
        if not (match := _FIELD.match(text, end)) and text[end:].strip():
            raise ValueError(f"cannot read {text[end:]!r}")
    return words.strip(), fields


def _parse_case(block: str) -> Script:
    header, *body = (line for line in block.splitlines() if line.strip() and not line.lstrip().startswith("//"))
    _, name, *rules = header.split()
    messages: dict[str, Line | None] = {"null": None}
    lines: list[Line] = []
    for text in body:
        try:
            _read_line(text, lines, messages)
        except (ValueError, LookupError) as error:
            raise ValueError(f"case {name}: {text.strip()!r}: {error!r}") from error
    return Script(name, tuple(rules), lines if lines[0]["op"] == "reset" else [reset(), *lines], block)


def _read_line(text: str, lines: list[Line], messages: dict[str, Line | None]) -> None:
    if text.startswith("let "):
        _, name, _, value = text.split(maxsplit=3)
        messages[name] = json.loads(value)
        return
    words, fields = split_fields(text)
    verb, _, rest = words.partition(" ")
    if text.startswith(" ") and lines[-1]["op"] == "tree":
        _add_node(lines[-1]["expect"]["nodes"], (len(text) - len(text.lstrip())) // 2, words, fields, messages)
    elif text.startswith(" "):
        lines[-1]["expect"]["samples"].append(_sample(words, fields))
    elif verb == "turn":
        lines.append(_turn(rest, fields, messages))
    elif verb == "export":
        base = _take(fields, "index", "group_index", "rollout_id", "prompt", "label")
        lines.append(export(**fields, expect={"samples": []}))
        lines[-1]["base_sample"] = _given(lines[-1]["base_sample"] | base)
    elif verb == "status":
        lines.append(ask("status", expect=_take(fields, "has_session", "turn_count")) | fields)
    else:
        plain = {"reset": reset(), "drop": ask("drop_session"), "tree": ask("tree", expect={"nodes": []})}
        lines.append(plain[verb] | fields)


def _turn(words: str, fields: Line, messages: dict[str, Line | None]) -> Line:
    (history, reply), (prompt, output) = (half.split("->") for half in words.split("|"))
    line = record([], _message(reply.strip(), messages), list(_tokens(prompt)), list(_tokens(output)))
    line["prompt_messages"] = [_message(one, messages) for word in history.split() for one in _repeated(word)]
    line["turn"] = _given(line["turn"] | _take(fields, "finish_reason", "output_log_probs", "ill_formed"))
    expect = _take(fields, "rejected")
    return line | fields | ({"expect": expect} if expect else {})


def _sample(words: str, fields: Line) -> Line:
    prompt, response = words.split("|")
    tokens, mask = list(_tokens(prompt)), []
    for position, stretch in enumerate(re.split(r"[][]", response)):
        ids = list(_tokens(stretch))
        tokens += ids
        mask += [position % 2] * len(ids)
    if flags := _take(fields, *FLAGS):
        fields["metadata"] = fields.get("metadata", {}) | flags
    if "output_log_probs" in fields:
        fields["rollout_log_probs"] = fields.pop("output_log_probs")
    return {"tokens": tokens, "response_length": len(mask), "loss_mask": mask, **fields}


def _add_node(nodes: list[Line], depth: int, words: str, fields: Line, messages: dict[str, Line | None]) -> None:
    word, _, index = words.partition(" #")
    ancestors: list[int] = []
    above = len(nodes) - 1 if nodes else None
    while above is not None:
        ancestors.insert(0, above)
        above = nodes[above]["parent"]
    shown = _message(word, messages)
    role = "assistant" if index or shown is None else shown.get("role")
    parent = ancestors[depth - 2] if depth > 1 else None
    nodes.append(
        {"parent": parent, "role": role, "message": shown, "turn_index": int(index) if index else None} | fields
    )


def _message(word: str, messages: dict[str, Line | None]) -> Line | None:
    role, colon, content = word.partition(":")
    return message(ROLES[role], content) if colon else messages[word]


def _tokens(words: str) -> Iterator[int]:
    for word in words.split():
        first, dots, last = word.partition("..")
        yield from range(int(first), int(last) + 1) if dots else map(int, _repeated(word))


def _repeated(word: str) -> list[str]:
    one, star, times = word.partition("*")
    return [one] * (int(times) if star else 1)


def _take(fields: Line, *names: str) -> Line:
    return {name: fields.pop(name) for name in names if name in fields}


def _given(fields: Line) -> Line:
    return {name: value for name, value in fields.items() if value is not ...}
