"""A named list of operations, and builders for the lines in one."""

from collections.abc import Sequence

from attrs import frozen

from trajspec_conformance.trace import VERSION, Line


@frozen
class Script:
    """`rules` are the ones that it is about. The first is blamed when it fails and nothing more exact is."""

    name: str
    rules: tuple[str, ...]
    lines: Sequence[Line]
    text: str = ""  # A golden case as its author wrote it.


def message(role: str, content: object, **more: object) -> Line:
    return {"role": role, "content": content, **more}


def reset(**fields: object) -> Line:
    return {"op": "reset", "version": VERSION, **fields}


def ask(operation: str, sid: str = "s", **fields: object) -> Line:
    return {"op": operation, "sid": sid, **fields}


def export(sid: str = "s", **fields: object) -> Line:
    return {"op": "get_trajectory", "sid": sid, "base_sample": {"index": 7, "group_index": 3}, **fields}


def record(history: list[Line], reply: Line | None, prompt: list[int], output: list[int], **fields: object) -> Line:
    """A turn whose logprobs follow from its tokens, and are exact in float32."""
    logprobs = [-((len(prompt) + at + token) % 4093 + 1) / 512 for at, token in enumerate(output)]
    turn = {"prompt_ids": prompt, "output_ids": output, "finish_reason": "stop", "output_log_probs": logprobs}
    return ask("record_turn") | {"prompt_messages": history, "response_message": reply, "turn": turn, **fields}
