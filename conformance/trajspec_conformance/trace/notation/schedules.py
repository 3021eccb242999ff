"""The notation for a gateway's operations.

case finish-waits close.waits
request a u:hi
finish f
  nothing
generate a ok
  reply a 200
  return f
    <u>hi<a>|[ok]
"""

import json
import re

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.builders import BASE_SAMPLE, SID, message
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.characters import decode, encode
from trajspec_conformance.trace.decoding import decode_operation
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
from trajspec_conformance.trace.operations import Operation

_WORD = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S)+')


def parse_schedules(text: str) -> list[Case]:
    return read_cases(text, lambda: _read_line)


def move(text: str, **fields: object) -> Operation:
    """One operation. `fields` are added to those in the text."""
    return decode_operation(_move(text, fields))


def write_move(operation: Operation) -> str:
    """The reverse of `move`, but for logprobs."""
    fields = request_line(operation)
    words = [*take(fields, "op", "id").values(), *(f"{seconds:g}" for seconds in take(fields, "seconds").values())]
    words += [f"{one['role'][0]}:{_quoted(one['content'])}" for one in fields.pop("messages", ())]
    if "output_ids" in fields:
        output, _ = take(fields, "output_ids", "output_log_probs").values()
        words.append(_quoted(decode(output)))
    if fields.get("base_sample") == BASE_SAMPLE:
        del fields["base_sample"]
    return join_fields(words, fields.pop("gateway", {}) | fields)


def _read_line(text: str, lines: list[Line]) -> None:
    if not text.startswith(" "):
        lines.append(_move(text, {}))
        return
    words, fields = split_fields(text)
    expect = lines[-1].setdefault("expect", {"seen": []})
    if text.startswith("    "):
        expect["seen"][-1]["samples"].append(_sample(words) | fields)
    elif words == "rejected":
        expect["rejected"] = True
    elif words != "nothing":
        expect["seen"].append(_seen(*words.split()) | fields)


def _move(text: str, more: Line) -> Line:
    words, fields = split_fields(text)
    fields |= more
    verb, *rest = _WORD.findall(words)
    if verb == "reset":
        return {"op": verb, "gateway": take(fields, "handler_cancellation", "max_turns_per_sid"), **fields}
    if verb == "advance":
        return {"op": verb, "seconds": json.loads(rest[0]), **fields}
    line: Line = {"op": verb} | ({"id": rest[0]} if rest else {})
    if verb in ("open", "request", "finish", "drop"):
        line["sid"] = SID
    if verb == "request":
        line["messages"] = [message(ROLES[word[0]], _text(word[2:])) for word in rest[1:]]
    elif verb == "generate":
        output = encode("".join(map(_text, rest[1:])))
        line |= {"output_ids": output, "output_log_probs": [*map(_logprob, output)]}
    elif verb == "finish":
        line["base_sample"] = BASE_SAMPLE
    return line | fields


def _seen(event: str, name: str, detail: str = "") -> Line:
    seen: Line = {"event": event, "id": name}
    if event == "reply":
        return seen | {"status": None if detail == "dropped" else int(detail)}
    return seen | ({"samples": []} if event == "return" else {"input_ids": encode(detail)} if detail else {})


def _sample(words: str) -> Line:
    tokens, mask = read_sample(words, encode)
    response = zip(tokens[len(tokens) - len(mask) :], mask, strict=True)
    logprobs = [_logprob(token) if trained else 0.0 for token, trained in response]
    return {"tokens": tokens, "loss_mask": mask, "rollout_log_probs": logprobs}


def _logprob(token: int) -> float:
    return -(token % 509 + 1) / 128


def _text(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else "".join(repeated(word))


def _quoted(text: str) -> str:
    if len(text) > 20 and len(set(text)) == 1 and text.isalnum():
        return f"{text[0]}*{len(text)}"
    return text if re.fullmatch(r"[\w<>]+", text) else json.dumps(text)
