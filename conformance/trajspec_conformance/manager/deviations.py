"""The manager's known deviations, each as its exact symptom under its exact precondition."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from trajspec import Export, Sample, cut
from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.operations import RecordTurn

EMPTY_SAMPLE = "cut-leaves-empty-sample"
STACK_OVERFLOW = "deep-session-overflows-stack"

CALLER_FRAMES = 50
"""How much of the stack the frames around the walk may take."""


def emptied_by_cut(row: Row, calls: Sequence[RecordTurn], cap: int) -> bool:
    """The row was cut to `cap` tokens, trains none, and still counts its response from the end of some prompt."""
    if not 0 < cap == len(row.tokens) or any(row.loss_mask) or not isinstance(row.response_length, int):
        return False
    if not len(row.loss_mask) == len(row.rollout_log_probs or row.loss_mask) == max(row.response_length, 0):
        return False
    prompts = (call.turn.prompt_ids for call in calls if len(call.turn.prompt_ids) == cap - row.response_length)
    return any(prompt[:cap].is_prefix_of(row.tokens) for prompt in prompts)


def with_emptied_samples(export: Export, cap: int) -> Iterator[Sample]:
    """The export as this deviation gives it. A cut inside the prompt leaves a negative `response_length`."""
    for uncut in (draft.sample for draft in export.drafts):
        sample = cut(uncut, cap)
        yield evolve(sample, response_length=uncut.response_length - (len(uncut.tokens) - len(sample.tokens)))


def overflowed_stack(answer: Answer, calls: Sequence[RecordTurn], recursion_limit: int) -> bool:
    """The export ran out of stack on a session about as deep as the limit."""
    deep = any(len(call.prompt_messages) >= recursion_limit - CALLER_FRAMES for call in calls)
    return deep and not answer.halted and (answer.error or "").startswith("RecursionError")
