"""Schedules as a person reads them, in golden cases and in reports. `spec/09-lifecycle.md` has the legend."""

import json
import re
from collections.abc import Sequence

from trajspec_conformance.cases.notation import ROLES, split_fields
from trajspec_conformance.cases.script import Script, message, reset
from trajspec_conformance.lifecycle.tokenizer import decode, encode
from trajspec_conformance.trace import Line

SID = "s"
BASE_SAMPLE = {"index": 7, "group_index": 3}
SETTINGS = ("handler_cancellation", "max_turns_per_sid")
_WORD = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S)+')


def parse_schedules(text: str) -> list[Script]:
    return [_parse(block.strip()) for block in re.split(r"^(?=case )", text, flags=re.MULTILINE)[1:]]


def move(text: str, **fields: object) -> Line:
    """One operation. `fields` are added to those in the text."""
    words, written = split_fields(text)
    verb, *rest = _WORD.findall(words)
    given: Line = written | fields
    if verb == "reset":
        return reset(gateway={name: given.pop(name) for name in SETTINGS if name in given}, **given)
    if verb == "advance":
        return {"op": verb, "seconds": json.loads(rest[0]), **given}
    line: Line = {"op": verb} | ({"id": rest[0]} if rest else {})
    if verb in ("open", "request", "finish", "drop"):
        line["sid"] = SID
    if verb == "request":
        line["messages"] = [message(ROLES[word[0]], _text(word[2:])) for word in rest[1:]]
    elif verb == "generate":
        output = encode("".join(map(_text, rest[1:])))
        line |= {"output_ids": output, "output_log_probs": [*map(_logprob, output)]}
    elif verb == "finish":
        line["base_sample"] = dict(BASE_SAMPLE)
    return line | given


def written(trace: Sequence[Line]) -> list[str]:
    """The reverse of `move`, but for logprobs."""
    return [" ".join(_words({name: line[name] for name in line if name != "expect"})) for line in trace]


def _words(line: Line) -> list[str]:
    words = [line.pop("op"), *(str(line.pop(name)) for name in ("id", "seconds") if name in line)]
    words += [f"{one['role'][0]}:{_quoted(one['content'])}" for one in line.pop("messages", ())]
    words += [_quoted(decode(line.pop("output_ids")))] if "output_ids" in line else []
    line |= line.pop("gateway", {})
    implied = {"sid": SID, "base_sample": BASE_SAMPLE} | {
        name: line.get(name) for name in ("version", "output_log_probs")
    }
    shown = {name: value for name, value in line.items() if name not in implied or implied[name] != value}
    return words + [f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in shown.items()]


def _parse(block: str) -> Script:
    header, *body = (text for text in block.splitlines() if text.strip() and not text.lstrip().startswith("//"))
    _, name, *rules = header.split()
    lines = [] if body[0].startswith("reset") else [move("reset")]
    for text in body:
        if not text.startswith(" "):
            lines.append(move(text))
            continue
        words, fields = split_fields(text)
        expect = lines[-1].setdefault("expect", {"seen": []})
        if text.startswith("    "):
            expect["seen"][-1]["samples"].append(_sample(words) | fields)
        elif words == "rejected":
            expect["rejected"] = True
        elif words != "nothing":
            expect["seen"].append(_seen(*words.split()) | fields)
    return Script(name, tuple(rules), lines, block)


def _seen(event: str, name: str, detail: str = "") -> Line:
    seen: Line = {"event": event, "id": name}
    if event == "reply":
        return seen | {"status": None if detail == "dropped" else int(detail)}
    return seen | ({"samples": []} if event == "return" else {"input_ids": encode(detail)} if detail else {})


def _sample(words: str) -> Line:
    prompt, response = words.split("|")
    marked = [(token, at % 2) for at, text in enumerate(re.split(r"[][]", response)) for token in encode(text)]
    return {
        "tokens": encode(prompt) + [token for token, _ in marked],
        "loss_mask": [trained for _, trained in marked],
        "rollout_log_probs": [_logprob(token) if trained else 0.0 for token, trained in marked],
    }


def _logprob(token: int) -> float:
    return -(token % 509 + 1) / 128


def _text(word: str) -> str:
    one, star, times = word.partition("*")
    return str(json.loads(word)) if word.startswith('"') else one * (int(times) if star else 1)


def _quoted(text: str) -> str:
    if len(text) > 20 and len(set(text)) == 1 and text.isalnum():
        return f"{text[0]}*{len(text)}"
    return text if re.fullmatch(r"[\w<>]+", text) else json.dumps(text)
