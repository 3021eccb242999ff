"""The laws that one export can be held to, given the calls of its session."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import evolve, frozen
from msgspec import UNSET

from trajspec import Tokens
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.manager.steps import Source, match_steps
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import RecordTurn
from trajspec_conformance.trace.plain import brief

EXPORT_LAWS = ("shape", "faithful", "once", "complete")


@frozen
class LawVerdict:
    findings: list[Finding]
    exercised: tuple[str, ...]
    untrained: Counter[int] | None  # By position among the calls. None where `shape` fails and nothing can be read.


def judge_export(calls: Sequence[RecordTurn], rows: Sequence[Row], cap: int) -> LawVerdict:
    """`calls` are those accepted since the session's last export or drop."""
    for number, row in enumerate(rows):
        if fault := _shape_fault(row):
            return LawVerdict([Finding("shape", "law", f"sample {number} {fault}", actual=row)], ("shape",), None)
    turns = [Source.sampled(call.turn.prompt_ids, call.turn.output_ids, call.turn.output_log_probs) for call in calls]
    match = match_steps(turns, [Source.trained(row.tokens, row.loss_mask, row.rollout_log_probs or ()) for row in rows])
    findings = [
        *_excess("faithful", match.unsampled, rows, "that no turn sampled after that context with that logprob"),
        *_excess("once", match.repeated, rows, "more often than it was sampled"),
    ]
    clean = _is_clean_chain(calls, [turn.tokens for turn in turns], cap)
    if clean and match.untrained:
        first = min(match.untrained)
        message = f"a clean chain leaves {match.untrained.total()} output tokens untrained, from turn {first + 1} on"
        findings.append(Finding("complete", "law", message))
    exercised = ("shape", "faithful", "once") if rows else ()
    return LawVerdict(findings, (*exercised, "complete") if clean else exercised, match.untrained)


def as_served(calls: Sequence[RecordTurn], prompts: Sequence[Tokens] | None) -> Sequence[RecordTurn]:
    """The calls with the prompts that the implementation says it really served, if it builds its own."""
    if prompts is None or len(prompts) != len(calls):
        return calls
    return [
        evolve(call, turn=evolve(call.turn, prompt_ids=prompt)) for call, prompt in zip(calls, prompts, strict=True)
    ]


def _shape_fault(row: Row) -> str | None:
    mask = len(row.loss_mask)
    if row.response_length is not UNSET and row.response_length != mask:
        return f"has response_length {row.response_length} and a mask of {mask}"
    if row.rollout_log_probs is UNSET or len(row.rollout_log_probs) != mask:
        return f"has {len(row.rollout_log_probs or ())} logprobs and a mask of {mask}"
    if mask > len(row.tokens):
        return f"has {len(row.tokens)} tokens and a mask of {mask}"
    if others := set(row.loss_mask) - {0, 1}:
        return f"has {brief(others.pop(), 30)} in its mask"
    return None


def _excess(law: str, steps: list[tuple[int, int]], rows: Sequence[Row], fault: str) -> Iterator[Finding]:
    if steps:
        number, position = min(steps)
        (token,) = rows[number].tokens[position : position + 1]
        message = f"sample {number} trains token {token} at position {position}, a step {fault}"
        yield Finding(
            law, "law", message + (f"; so do {len(steps) - 1} more" if steps[1:] else ""), actual=rows[number]
        )


def _is_clean_chain(calls: Sequence[RecordTurn], sequences: Sequence[Tokens], cap: int) -> bool:
    if not calls or 0 < cap < len(sequences[-1]):
        return False
    return all(
        earlier.response_message is not None
        and earlier.response_message.get("role") == "assistant"
        and tokens.is_prefix_of(later.turn.prompt_ids)
        and later.prompt_messages[: len(earlier.prompt_messages) + 1]
        == (*earlier.prompt_messages, earlier.response_message)
        for (earlier, later), tokens in zip(pairwise(calls), sequences, strict=False)
    )
