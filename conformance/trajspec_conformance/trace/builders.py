"""Short ways to build a manager's operations, with the defaults of the case notation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trajspec import BaseSample, Tokens, TurnRecord
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import DropSession, GetTrajectory, RecordTurn, Reset, Status, Tree

SID = "s"
BASE_SAMPLE = {"index": 7, "group_index": 3}

Message = dict[str, Any]

_WITH_LOGPROBS = frozenset({"turn.output_log_probs"})


def message(role: str, content: object, **more: object) -> Message:
    return {"role": role, "content": content, **more}


def logprobs_for(prompt_length: int, output: Iterable[int]) -> list[float]:
    """They follow from the tokens, and are exact in float32."""
    return [-((prompt_length + at + token) % 4093 + 1) / 512 for at, token in enumerate(output)]


def reset(**fields: object) -> Reset:
    return changed(Reset(), **fields)


def record(
    history: Sequence[Mapping[str, object]],
    reply: Mapping[str, object] | None,
    prompt: Sequence[int] | Tokens,
    output: Sequence[int],
    **fields: object,
) -> RecordTurn:
    turn = TurnRecord(prompt, output, "stop", logprobs_for(len(prompt), output))
    call = RecordTurn(sid=SID, turn=turn, prompt_messages=history, response_message=reply, spelled_out=_WITH_LOGPROBS)
    return changed(call, **fields)


def export(sid: str = SID, base_sample: Mapping[str, object] = BASE_SAMPLE, **fields: object) -> GetTrajectory:
    return changed(GetTrajectory(sid=sid, base_sample=BaseSample()), base_sample=base_sample, **fields)


def drop(sid: str = SID) -> DropSession:
    return DropSession(sid=sid)


def status(sid: str = SID) -> Status:
    return Status(sid=sid)


def tree(sid: str = SID) -> Tree:
    return Tree(sid=sid)
