"""What an implementation does where the laws leave it free, measured on made-up sessions.

Every session keeps to the plainest input, and only the probes of a branch and a cut ask for a capability, so that
the figures of any two implementations compare.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import count, islice

from attrs import frozen

from trajspec_conformance.check.report import Profile
from trajspec_conformance.check.suite import OpenTrial
from trajspec_conformance.manager.export_laws import as_served, judge_export
from trajspec_conformance.manager.filter import is_declined
from trajspec_conformance.trace.builders import Message, export, message, record, reset
from trajspec_conformance.trace.editing import changed, expecting
from trajspec_conformance.trace.notation.sessions import parse_cases
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn

# After a probe's name stand the capabilities that it needs. A reply's content is its name in the outcome.
PROBES = """
case drift
turn u:task -> a:first | 1 -> 10 11
turn u:task a:first u:more -> a:drifted | 1 10 11 2 -> 20..23
turn u:task a:first u:more a:drifted u:more -> a:next | 1 10 11 2 20 21 29 3 -> 30 31
turn u:task a:first u:more a:drifted u:more a:next u:more -> a:last | 1 10 11 2 20 21 29 3 30 31 4 -> 40 41
export
case rewrite
turn u:task -> a:first | 1 -> 10 11
turn u:task a:first u:more -> a:rewritten | 1 10 11 2 -> 20..23
turn u:task a:first u:more a:edited u:more -> a:next | 1 10 11 2 20 21 29 3 -> 30 31
turn u:task a:first u:more a:edited u:more a:next u:more -> a:last | 1 10 11 2 20 21 29 3 30 31 4 -> 40 41
export
case retry
turn u:task -> a:first | 1 -> 10 11
turn u:task a:first u:more -> a:abandoned | 1 10 11 2 -> 20 21
turn u:task a:first u:more -> a:retried | 1 10 11 2 -> 30 31
turn u:task a:first u:more a:retried u:more -> a:last | 1 10 11 2 30 31 3 -> 40 41
export
case branch branches
turn u:task -> a:first | 1 -> 10 11
turn u:task a:first u:left -> a:left | 1 10 11 2 -> 20 21
turn u:task a:first u:right -> a:right | 1 10 11 3 -> 30 31
export
case sub-agent branches
turn s:lead u:task -> a:first | 1 2 -> 10 11
turn s:helper u:part -> a:sub-agent's | 3 4 -> 20 21
turn s:lead u:task a:first u:result -> a:last | 1 2 10 11 5 -> 30 31
export
case cut cut
turn u:task -> a:first | 1 -> 10 11
turn u:task a:first u:more -> a:last | 1 10 11 2 -> 20..23
export cap=6
"""


@frozen
class _Export:
    calls: Sequence[RecordTurn]
    lost: list[int]  # By call: its tokens that no row trains.
    row_lengths: list[int]
    broken_laws: list[str]
    longer_by: int  # The last prompt as it was served, against the one that was proposed.


def measure_profile(open_trial: OpenTrial, supports: Collection[str]) -> Profile:
    behaviours = {
        probe.name: _describe(_probe(open_trial, probe.operations))
        if set(probe.rules) <= set(supports) and not is_declined(probe.operations, supports)
        else "unsupported"
        for probe in parse_cases(PROBES)
    }
    sessions = [_measure(open_trial, session) for session in realistic_sessions()]
    exports = [session for session in sessions if session]
    if len(exports) < len(sessions):
        return Profile(behaviours, None, None)
    sampled = sum(len(call.turn.output_ids) for one in exports for call in one.calls)
    trained = sampled - sum(sum(one.lost) for one in exports)
    exported = sum(sum(one.row_lengths) for one in exports)
    return Profile(behaviours, trained / sampled, exported / trained if trained else None)


def realistic_sessions() -> Iterator[list[Operation]]:
    """Each step is a reply's length, and what has become of that reply by the next call."""
    # A tool loop, echoed faithfully.
    yield _session(*[(length, "kept") for length in (60, 140, 40, 220, 80, 50, 120, 90)])
    # One whose template reorders the arguments of two tool calls.
    yield _session((70, "kept"), (160, "drifts"), (50, "kept"), (110, "drifts"), (60, "kept"), (100, "kept"))
    # A chat whose template leaves out earlier reasoning.
    yield _session((400, "stripped"), (1100, "stripped"), (250, "stripped"), (150, "kept"))
    # A client that trims one reply before it sends it back.
    yield _session((90, "kept"), (180, "rewritten"), (70, "kept"), (110, "kept"))
    # A client that times out once and asks again.
    yield _session((80, "kept"), (200, "abandoned"), (130, "kept"), (60, "kept"), (90, "kept"))


def _session(*steps: tuple[int, str]) -> list[Operation]:
    """A message has a word per token, for an implementation that builds the prompt from the messages."""
    fresh = count(1)

    def new(length: int) -> list[int]:
        return list(islice(fresh, length))

    def spoken(role: str, tokens: list[int]) -> Message:
        return message(role, " ".join(map(str, tokens)))

    prompt = new(300)
    history = [spoken("user", prompt)]
    calls: list[Operation] = []
    for length, fate in steps:
        output = new(length)
        calls.append(record(history, spoken("assistant", output), prompt, output))
        if fate != "abandoned":
            edited = output[length * 3 // 4 :] if fate == "stripped" else output[: length // 2] + new(length // 2)
            echoed, result = output if fate == "kept" else edited, new(100)
            history = [*history, spoken("assistant", echoed if fate == "rewritten" else output), spoken("user", result)]
            prompt = prompt + echoed + result
    return [reset(), *calls, export()]


def _probe(open_trial: OpenTrial, operations: Sequence[Operation]) -> _Export | None:
    """A cap has to fall inside the last reply, also after a prompt that the implementation built itself."""
    result, (*calls, request) = _measure(open_trial, operations), operations
    if result and result.longer_by and isinstance(request, GetTrajectory) and (cap := request.max_sample_tokens):
        return _measure(open_trial, [*calls, changed(request, max_sample_tokens=cap + result.longer_by)])
    return result


def _measure(open_trial: OpenTrial, operations: Sequence[Operation]) -> _Export | None:
    """The session is judged like any other, so the profile cannot show a fault that the verdict misses."""
    with open_trial() as trial:
        steps = list(trial.play(expecting(operation, None) for operation in operations).steps)
    if len(steps) < len(operations) or (rows := steps[-1].answer.samples) is None:
        return None
    calls = [call for call in operations if isinstance(call, RecordTurn)]
    (cap,) = (request.max_sample_tokens for request in operations if isinstance(request, GetTrajectory))
    served = as_served(calls, steps[-1].answer.served_prompts)
    verdict = judge_export(served, rows, cap)
    if verdict.untrained is None:
        return None
    lost = [verdict.untrained[position] for position in range(len(calls))]
    broken = [finding.rule for finding in verdict.findings]
    longer_by = len(served[-1].turn.prompt_ids) - len(calls[-1].turn.prompt_ids)
    return _Export(calls, lost, [len(row.tokens) for row in rows], broken, longer_by)


def _describe(result: _Export | None) -> str:
    if result is None:
        return "no sound answer"
    if not (rows := len(result.row_lengths)):
        return "exports nothing"
    dropped = [
        f"{'' if lost == len(call.turn.output_ids) else 'part of '}the {call.response_message['content']} reply"
        for call, lost in zip(result.calls, result.lost, strict=True)
        if lost and call.response_message
    ]
    fate = f"drops {' and '.join(dropped)}" if dropped else "trains all"
    return ", ".join([fate, f"{rows} row{'s' * (rows > 1)}", *(f"breaks {law}" for law in result.broken_laws)])
