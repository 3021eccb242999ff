"""What each model answers to a trace, as JSON in one spelling. Nothing is left out of it, and nothing is rounded."""

import json
import subprocess
from functools import cache

import attrs

import trajspec


def lean_answers(executable, traces):
    """A list for each trace."""
    requests = "".join(json.dumps(line) + "\n" for trace in traces for line in trace)
    process = subprocess.run([executable], input=requests, stdout=subprocess.PIPE, text=True, check=True)
    answers = iter(process.stdout.splitlines())
    return [[respelled(next(answers)) for _ in trace] for trace in traces]


def python_answers(trace):
    manager = None
    for line in trace:
        manager, answer = _perform(manager, **line)
        yield respelled(json.dumps(answer, default=plain)) if answer else "{}"


def first_difference(traces, answers):
    """Between Lean's `answers` and Python's, in words. None if there is none."""
    for trace, of_lean in zip(traces, answers, strict=True):
        for number, (lean, python) in enumerate(zip(of_lean, python_answers(trace), strict=True), 1):
            if lean != python:
                return "\n".join([*map(json.dumps, trace[:number]), f"Lean:   {lean}", f"Python: {python}"])
    return None


def _perform(manager, op, sid=None, **fields):
    match op:
        case "reset":
            return trajspec.Manager(**{name: fields[name] for name in fields.keys() & {"fork_threshold_tokens"}}), {}
        case "record_turn":
            if len(fields["prompt_messages"]) % 4 == 1:  # A caller may hand in messages that are frozen already.
                fields["prompt_messages"] = trajspec.freeze(fields["prompt_messages"])
            call = trajspec.Call(**fields | {"turn": trajspec.TurnRecord(**fields["turn"])})
            try:
                return trajspec.record_turn(manager, sid, call).manager, {}
            except trajspec.RejectedTurn as refusal:
                assert str(refusal)  # The worker needs a text for its answer, though any will do.
                return manager, {"rejected": True}
        case "get_trajectory":
            request = trajspec.ExportRequest(**fields | {"base_sample": trajspec.BaseSample(**fields["base_sample"])})
            export = trajspec.get_trajectory(manager, sid, request)
            # Python's sample has no such field, which in a trace means false.
            samples = [{"remove_sample": False} | plain(sample) for sample in export.samples]
            return export.manager, {"samples": samples, "fates": export.fates}
        case "drop_session":
            return trajspec.drop_session(manager, sid).manager, {}
        case "status":
            has_session, turn_count = trajspec.has_session(manager, sid), trajspec.turn_count(manager, sid)
            return manager, {"has_session": has_session, "turn_count": turn_count}
        case "tree":
            return manager, {"nodes": trajspec.tree(manager, sid)}
    raise ValueError(f"not an operation of a manager: {op}")


def plain(value):
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    return list(value) if isinstance(value, trajspec.Tokens) else dict(value)


def respelled(text):
    """So that 1.0 is 1 and NaN is NaN, while true is not 1."""
    return json.dumps(json.loads(text, parse_float=_number), sort_keys=True)


@cache
def _number(text):
    value = float(text)
    return int(value) if value.is_integer() else value
