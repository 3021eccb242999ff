"""From a manager's arguments to a line of the trace."""

import marshal
from types import NoneType

from attrs import asdict

from trajspec import Tokens
from trajspec_conformance.recorder.values import fields_of, listed, logprobs
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.arguments import NESTED_FIELDS
from trajspec_conformance.trace.compaction import Compactor
from trajspec_conformance.trace.decoding import Malformed, decode_operation, parse
from trajspec_conformance.trace.plain import dumps, snapshot
from trajspec_conformance.trace.reader import MAX_LINE_BYTES

KINDS = {
    "reward": (int, float),
    "max_sample_tokens": (int,),
    **dict.fromkeys(("index", "group_index", "rollout_id"), (int, str, NoneType)),
}
"""What the format takes. slime is not so strict: a reward can be a dict."""


def turn_fields(arguments: Line, compactor: Compactor[bytes]) -> Line:
    turn = fields_of(arguments["turn"], NESTED_FIELDS["turn"])
    history, reply = listed(arguments["prompt_messages"]), arguments.get("response_message")
    prompt, output = listed(turn["prompt_ids"]), listed(turn["output_ids"])
    extends = compactor.extends(
        list(map(_fingerprint, history)),
        None if reply is None else _fingerprint(reply),
        Tokens.of(prompt),
        Tokens.of(output),
    )
    messages, tokens = (extends.messages, extends.tokens) if extends else (0, 0)
    return {
        **({"extends": asdict(extends)} if extends else {}),
        "prompt_messages": [snapshot(message) for message in history[messages:]],
        "response_message": snapshot(reply),
        "turn": {
            "prompt_ids": prompt[tokens:],
            "output_ids": output,
            "finish_reason": str(snapshot(turn.get("finish_reason"))),
            "output_log_probs": logprobs(turn.get("output_log_probs")),
            "ill_formed": bool(turn.get("ill_formed")),
        },
        "metadata": snapshot(arguments.get("metadata")),
    }


def export_fields(arguments: Line) -> tuple[Line, set[str]]:
    """The request, and the names of the fields that it had to leave out."""
    base = fields_of(arguments.get("base_sample"), NESTED_FIELDS["base_sample"])
    given = base | fields_of(arguments, ("reward", "extra_metadata", "max_sample_tokens"))
    copied = {name: snapshot(value) for name, value in given.items()}
    unsaid = {name for name in KINDS.keys() & copied.keys() if type(copied[name]) not in KINDS[name]}
    request = {name: value for name, value in copied.items() if name not in unsaid}
    inherited = {name: request.pop(name) for name in base if name in request}
    return {"base_sample": inherited, **request}, unsaid | ({"rollout_id"} if "index" in unsaid else set())


def encode(line: Line) -> bytes:
    """Raises for a line that could not be read back, as one such line would cost the whole file."""
    text = dumps(line).encode() + b"\n"
    if len(text) > MAX_LINE_BYTES:
        raise Malformed(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
    decode_operation(parse(text))
    return text


def _fingerprint(message: object) -> bytes:
    """A copy to compare by. It is stricter than `==`, as the order of keys has to survive."""
    try:
        return marshal.dumps(message, 2)  # type: ignore[arg-type]  # The last version that ignores object identity.
    except ValueError:
        return marshal.dumps(snapshot(message), 2)
