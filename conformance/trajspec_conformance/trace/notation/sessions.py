"""The notation for a manager's operations.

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
from collections.abc import Iterator, Mapping

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import FLAGS
from trajspec_conformance.trace.arguments import NESTED_FIELDS
from trajspec_conformance.trace.builders import BASE_SAMPLE, SID, Message, logprobs_for, message
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.encoding import request_line
from trajspec_conformance.trace.notation.grammar import (
    ROLES,
    join_fields,
    read_cases,
    read_sample,
    repeated,
    split_fields,
    take,
)
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn
from trajspec_conformance.trace.plain import brief
from trajspec_conformance.words import elided

VERBS = {"reset": "reset", "drop": "drop_session", "status": "status", "tree": "tree"}

_LETTERS = {role: letter for letter, role in ROLES.items()}
_VERB_OF = {op: verb for verb, op in VERBS.items()}


def parse_cases(text: str) -> list[Case]:
    return read_cases(text, lambda: _Reader().read_line)


def write_operation(operation: Operation) -> str:
    """Logprobs are left out unless their number is wrong, and so is the middle of whatever is long."""
    fields = request_line(operation)
    del fields["op"]
    if isinstance(operation, RecordTurn):
        history, reply, turn = take(fields, "prompt_messages", "response_message", "turn").values()
        prompt, output = (elided([*map(str, ids)], 10) for ids in take(turn, "prompt_ids", "output_ids").values())
        logprobs = turn.pop("output_log_probs", ...)
        if logprobs is ... or len(logprobs) != len(operation.turn.output_ids):
            turn["output_log_probs"] = logprobs
        if turn["finish_reason"] == "stop":
            del turn["finish_reason"]
        messages = elided([*map(write_message, history)], 6)
        return join_fields(["turn", *messages, "->", write_message(reply), "|", *prompt, "->", *output], turn | fields)
    if isinstance(operation, GetTrajectory):
        base = dict.fromkeys(BASE_SAMPLE, ...) | fields.pop("base_sample")
        unusual = {name: value for name, value in base.items() if (name, value) not in BASE_SAMPLE.items()}
        return join_fields(["export"], unusual | fields)
    return join_fields([_VERB_OF[operation.op]], fields)


def write_message(said: Mapping[str, object] | None) -> str:
    """As a word if it is plain, and otherwise as JSON."""
    if said and said.keys() == {"role", "content"} and isinstance(content := said["content"], str):
        letter = _LETTERS.get(str(said["role"]))
        if letter:
            return f"{letter}:{content if content.isalnum() and len(content) < 40 else brief(content, 60)}"
    return brief(said, 400)


class _Reader:
    def __init__(self) -> None:
        self._named: dict[str, Message | None] = {"null": None}

    def read_line(self, text: str, lines: list[Line]) -> None:
        if text.startswith("let "):
            _, name, _, value = text.split(maxsplit=3)
            self._named[name] = json.loads(value)
            return
        words, fields = split_fields(text)
        verb, _, rest = words.partition(" ")
        if text.startswith(" ") and lines[-1]["op"] == "tree":
            self._add_node(lines[-1]["expect"]["nodes"], (len(text) - len(text.lstrip())) // 2, words, fields)
        elif text.startswith(" "):
            lines[-1]["expect"]["samples"].append(_sample(words, fields))
        elif verb == "turn":
            lines.append(self._turn(rest, fields))
        elif verb == "export":
            base = _given(BASE_SAMPLE | take(fields, *NESTED_FIELDS["base_sample"]))
            lines.append({"op": "get_trajectory", "sid": SID, "base_sample": base, "expect": {"samples": []}} | fields)
        else:
            expected = {"status": take(fields, "has_session", "turn_count"), "tree": {"nodes": []}}
            session = {} if verb == "reset" else {"sid": SID}
            lines.append({"op": VERBS[verb], **session, "expect": expected.get(verb), **fields})

    def _turn(self, words: str, fields: Line) -> Line:
        (history, reply), (prompt, output) = (half.split("->") for half in words.split("|"))
        turn: Line = {"prompt_ids": [*_tokens(prompt)], "output_ids": [*_tokens(output)], "finish_reason": "stop"}
        turn["output_log_probs"] = logprobs_for(len(turn["prompt_ids"]), turn["output_ids"])
        return {
            "op": "record_turn",
            "sid": SID,
            "prompt_messages": [self._message(one) for word in history.split() for one in repeated(word)],
            "response_message": self._message(reply.strip()),
            "turn": _given(turn | take(fields, *NESTED_FIELDS["turn"])),
            "expect": take(fields, "rejected") or None,
            **fields,
        }

    def _add_node(self, nodes: list[Line], depth: int, words: str, fields: Line) -> None:
        word, _, index = words.partition(" #")
        ancestors: list[int] = []
        above = len(nodes) - 1 if nodes else None
        while above is not None:
            ancestors.insert(0, above)
            above = nodes[above]["parent"]
        shown = self._message(word)
        role = "assistant" if index or shown is None else shown.get("role")
        parent = ancestors[depth - 2] if depth > 1 else None
        turn_index = int(index) if index else None
        nodes.append({"parent": parent, "role": role, "message": shown, "turn_index": turn_index} | fields)

    def _message(self, word: str) -> Message | None:
        role, colon, content = word.partition(":")
        return message(ROLES[role], content) if colon else self._named[word]


def _sample(words: str, fields: Line) -> Line:
    tokens, mask = read_sample(words, _tokens)
    if flags := take(fields, *FLAGS):
        fields["metadata"] = fields.get("metadata", {}) | flags
    if "output_log_probs" in fields:
        fields["rollout_log_probs"] = fields.pop("output_log_probs")
    return {"tokens": tokens, "response_length": len(mask), "loss_mask": mask, **fields}


def _tokens(words: str) -> Iterator[int]:
    for word in words.split():
        first, dots, last = word.partition("..")
        yield from range(int(first), int(last) + 1) if dots else map(int, repeated(word))


def _given(fields: Line) -> Line:
    return {name: value for name, value in fields.items() if value is not ...}
