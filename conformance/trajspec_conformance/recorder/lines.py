"""From a manager's arguments to a line of the trace."""

import json
from types import NoneType

from trajspec import Tokens
from trajspec_conformance.recorder.compaction import Compactor
from trajspec_conformance.recorder.values import fields_of, listed, logprobs, plain
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.codec import Malformed, validate
from trajspec_conformance.trace.reader import MAX_LINE_BYTES, parse
from trajspec_conformance.wire.host import NESTED_FIELDS

KINDS = {
    "reward": (int, float),
    "max_sample_tokens": (int,),
    **dict.fromkeys(("index", "group_index", "rollout_id"), (int, str, NoneType)),
}
"""What the format takes. slime is not so strict: a reward can be a dict."""


def turn_fields(arguments: Line, compactor: Compactor) -> Line:
    turn = fields_of(arguments["turn"], NESTED_FIELDS["turn"])
    history, reply = listed(arguments["prompt_messages"]), arguments.get("response_message")
    prompt, output = listed(turn["prompt_ids"]), listed(turn["output_ids"])
    extends = compactor.extends(history, reply, Tokens.of(prompt), Tokens.of(output))
    messages, tokens = (extends["messages"], extends["tokens"]) if extends else (0, 0)
    return {
        **({"extends": extends} if extends else {}),
        "prompt_messages": [plain(message) for message in history[messages:]],
        "response_message": plain(reply),
        "turn": {
            "prompt_ids": prompt[tokens:],
            "output_ids": output,
            "finish_reason": str(plain(turn.get("finish_reason"))),
            "output_log_probs": logprobs(turn.get("output_log_probs")),
            "ill_formed": bool(turn.get("ill_formed")),
        },
        "metadata": plain(arguments.get("metadata")),
    }


def export_fields(arguments: Line) -> tuple[Line, set[str]]:
    """The request, and the names of the fields that it had to leave out."""
    base = fields_of(arguments.get("base_sample"), NESTED_FIELDS["base_sample"])
    given = base | fields_of(arguments, ("reward", "extra_metadata", "max_sample_tokens"))
    copied = {name: plain(value) for name, value in given.items()}
    unsaid = {name for name in KINDS.keys() & copied.keys() if type(copied[name]) not in KINDS[name]}
    request = {name: value for name, value in copied.items() if name not in unsaid}
    inherited = {name: request.pop(name) for name in base if name in request}
    return {"base_sample": inherited, **request}, unsaid | ({"rollout_id"} if "index" in unsaid else set())


def encode(line: Line) -> bytes:
    """Raises for a line that could not be read back, as one such line would cost the whole file."""
    text = json.dumps(line, separators=(",", ":"), default=plain).encode() + b"\n"
    if len(text) > MAX_LINE_BYTES:
        raise Malformed(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
    validate(parse(text))
    return text
