"""From a manager's arguments to a line of the trace."""

import marshal
from operator import eq
from types import NoneType

from attrs import asdict

from trajspec import TurnRecord
from trajspec_conformance.recorder.opaque import OpaqueNames
from trajspec_conformance.recorder.values import channels_of, field_of, fields_of, listed, logprobs, tokens_of
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.arguments import NESTED_FIELDS, OUTPUT_MASK_NAMES
from trajspec_conformance.trace.compaction import Compactor
from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.lines import MAX_LINE_BYTES
from trajspec_conformance.trace.plain import dumps, snapshot
from trajspec_conformance.trace.reader import read_operation

KINDS = {
    "reward": (int, float, NoneType),
    "max_sample_tokens": (int,),
    **dict.fromkeys(("index", "group_index", "rollout_id"), (int, str, NoneType)),
}
"""What the format takes. slime is not so strict: a reward can be a dict."""


class CallWriter:
    """Writes each call of one session without what an earlier one said, and keeps its turn for the samples."""

    def __init__(self, names: OpaqueNames) -> None:
        self._compactor, self._names = Compactor[bytes](eq), names
        self.turns: list[TurnRecord] = []

    def fields(self, arguments: Line) -> Line:
        self._names.next_call()
        given = arguments["turn"]
        history, reply = listed(arguments.get("prompt_messages")), arguments.get("response_message")
        ids = fields_of(given, ("prompt_ids", "output_ids"))
        prompt, output = tokens_of(ids["prompt_ids"]), tokens_of(ids["output_ids"])
        said = list(map(self._fingerprint, history)), None if reply is None else self._fingerprint(reply)
        extends = self._compactor.extends(*said, prompt, output)
        messages, tokens = (extends.messages, extends.tokens) if extends else (0, 0)
        mask = [*map(int, listed(field_of(given, *OUTPUT_MASK_NAMES)))]
        turn: Line = {
            "prompt_ids": prompt[tokens:],
            "output_ids": output,
            "finish_reason": str(snapshot(field_of(given, "finish_reason"))),
            "output_log_probs": logprobs(field_of(given, "output_log_probs")),
            "ill_formed": bool(field_of(given, "ill_formed")),
            **({"output_mask": mask} if mask else {}),
        }
        if extends:  # So that it shares the memory of that call's tokens.
            prompt = self.turns[extends.turn - 1].tokens[:tokens] + prompt[tokens:]
        self.turns.append(TurnRecord(**{**turn, "prompt_ids": prompt}))
        counts = fields_of(given, ("prompt_tokens", "completion_tokens"))
        conversation = {
            "prompt_messages": [snapshot(message, self._names.name) for message in history[messages:]],
            "response_message": snapshot(reply, self._names.name),
        }
        return {
            **({"extends": asdict(extends)} if extends else {}),
            **({} if arguments.get("prompt_messages") is None and reply is None else conversation),
            "turn": turn | snapshot(counts) | channels_of(given),
            "metadata": snapshot(arguments.get("metadata")),
        }

    def _fingerprint(self, message: object) -> bytes:
        """A copy to compare by. It is stricter than `==`, as the order of keys has to survive."""
        try:
            return marshal.dumps(message, 2)  # type: ignore[arg-type]  # The last version that ignores object identity.
        except ValueError:
            return marshal.dumps(snapshot(message, self._names.name), 2)


def export_fields(arguments: Line) -> tuple[Line, set[str]]:
    """The request, and the names of the fields that it had to leave out."""
    base = fields_of(arguments.get("base_sample"), NESTED_FIELDS["base_sample"])
    given = base | fields_of(arguments, ("reward", "extra_metadata", "max_sample_tokens"))
    copied = {name: snapshot(value) for name, value in given.items()}
    if isinstance(copied.get("reward"), bool):
        copied["reward"] = float(copied["reward"])
    unsaid = {name for name in KINDS.keys() & copied.keys() if type(copied[name]) not in KINDS[name]}
    request = {name: value for name, value in copied.items() if name not in unsaid}
    inherited = {name: request.pop(name) for name in base if name in request}
    return {"base_sample": inherited, **request}, unsaid | ({"rollout_id"} if "index" in unsaid else set())


def encode(line: Line) -> bytes:
    """Raises for a line that could not be read back, as one such line would cost the whole file."""
    text = dumps(line).encode() + b"\n"
    if len(text) > MAX_LINE_BYTES:
        raise Malformed(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
    read_operation(text)
    return text


def as_copy(text: bytes) -> bytes:
    """An encoded line, marked as one that another file has too."""
    return text.removesuffix(b"}\n") + b',"copied":true}\n'
