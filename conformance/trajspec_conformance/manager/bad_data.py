"""Faults in what the inference server handed over. To pass them on breaks no law, but they ruin a batch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, count
from math import isfinite

from trajspec import TurnRecord
from trajspec_conformance.check.finding import Finding, Judgement
from trajspec_conformance.check.waivers import INVENTED, MISCOUNTED, NON_FINITE, POSITIVE
from trajspec_conformance.manager.laws import accepted
from trajspec_conformance.manager.steps import Source
from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import Operation, RecordTurn

ROUNDING_NOISE = 0.01
"""How far above 0 a logprob may lie."""


class DataJudge:
    """Looks at the turns of a trace."""

    def __init__(self) -> None:
        self.exercised: Counter[str] = Counter()
        self._turn_indexes = LiveSessions(lambda: count(1))

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        self._turn_indexes.end(operation)
        if not isinstance(operation, RecordTurn) or not accepted(operation, answer):
            return Judgement()
        return Judgement([*in_turn(operation, next(self._turn_indexes[operation.key]))])


def in_turn(call: RecordTurn, index: int) -> Iterator[Finding]:
    turn, holder = call.turn, f"session {call.sid!r}, turn {index}"
    yield from _in_logprobs(turn.output_log_probs, turn.mask, holder)
    for part, ids, counted in (
        ("prompt", turn.prompt_ids, turn.prompt_tokens),
        ("output", turn.output_ids, turn.completion_tokens),
    ):
        if counted not in (None, len(ids)):
            yield Finding(
                MISCOUNTED, "data", f"{holder} has {len(ids)} ids in its {part}, and the engine counted {counted}"
            )


def in_samples(sid: str, turns: Sequence[TurnRecord], trained: Sequence[int], rows: Sequence[Row]) -> Iterator[Finding]:
    """The logprobs that samples give to turns without any. `trained` has a count for each turn."""
    unbacked = sum(count for turn, count in zip(turns, trained, strict=True) if not turn.output_log_probs)
    if not unbacked:
        return
    if not any(turn.output_log_probs for turn in turns):
        for number, row in enumerate(rows):
            yield from _in_logprobs(row.rollout_log_probs or (), row.loss_mask, f"session {sid!r}, sample {number}")
        return
    honest = (end - start for row in rows if not row.rollout_log_probs for start, end in Source.trained(row).spans)
    if (invented := unbacked - sum(honest)) > 0:
        share = f"{invented} of {sum(trained)} trained tokens carry a logprob that no engine gave"
        yield Finding(INVENTED, "data", f"session {sid!r}: {share}, and the others have real ones")


def _in_logprobs(logprobs: Sequence[float], mask: Sequence[float], holder: str) -> Iterator[Finding]:
    if isfinite(sum(logprobs)) and max(logprobs, default=0) <= ROUNDING_NOISE:
        return
    trained = list(compress(enumerate(logprobs), mask))
    not_finite = [(at, value) for at, value in trained if not isfinite(value)]
    positive = [(at, value) for at, value in trained if isfinite(value) and value > ROUNDING_NOISE]
    for name, found, fault in ((NON_FINITE, not_finite, "not finite"), (POSITIVE, positive, "above 0")):
        if found:
            listed = ", ".join(f"logprob {at} is {value}" for at, value in found[:2])
            more = f", and {len(found) - 2} more are {fault}" if found[2:] else ""
            yield Finding(name, "data", f"{holder}: {listed}{more}")
