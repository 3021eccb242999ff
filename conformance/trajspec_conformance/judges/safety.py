"""Holding a whole transcript to the laws, and recognising the known deviations in it."""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve, frozen

from trajspec import Json, JsonObject
from trajspec_conformance.judges.comparison import FLAG_RULES
from trajspec_conformance.judges.deviations import EMPTY_SAMPLE, STACK_OVERFLOW, emptied_by_cut, overflowed_stack
from trajspec_conformance.judges.finding import Finding
from trajspec_conformance.judges.laws import as_served, judge_export
from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.operations import DropSession, GetTrajectory, Operation, RecordTurn, Reset

MAX_RERUN_TOKENS = 2000


@frozen
class Ended:
    """A session at its export or drop."""

    calls: Sequence[RecordTurn]
    untrained: Counter[int] | None  # By position among the calls; None without well-shaped samples.


class SafetyJudge:
    """With `compare_reruns` it remembers small sessions, to see that the same calls always give the same export."""

    def __init__(self, *, compare_reruns: bool = False) -> None:
        self.exercised: Counter[str] = Counter()
        self.expected: Answer | None = None
        self.ended: Ended | None = None  # Set when the latest operation ended a session.
        self._resets: dict[int, Reset] = {}
        self._calls: dict[int, dict[str, list[RecordTurn]]] = {}
        self._metadata_given: set[tuple[str, Json]] = set()
        self._exports: dict[object, object] | None = {} if compare_reruns else None

    def judge(self, operation: Operation, answer: Answer | None, claim: Answer | None = None) -> list[Finding]:
        self.ended = None
        said = answer or Answer()
        findings = [Finding("isolated", "law", effect) for effect in said.side_effects]
        if isinstance(operation, Reset):
            self._resets[operation.manager] = operation
            self._calls.pop(operation.manager, None)
            return findings + _failure(said)
        sessions = self._calls.setdefault(operation.manager, {})
        if isinstance(operation, RecordTurn):
            if accepted(operation, answer):
                sessions.setdefault(operation.sid, []).append(operation)
            return findings + (_failure(said) if operation.valid or said.lost else [])
        if said.error is not None:
            limit = self._resets.get(operation.manager, Reset()).recursion_limit
            if isinstance(operation, GetTrajectory) and overflowed_stack(said, sessions.get(operation.sid, ()), limit):
                return [*findings, Finding(STACK_OVERFLOW, "deviation", said.error)]
            return findings + _failure(said)
        if isinstance(operation, (GetTrajectory, DropSession)):
            self.ended = Ended(sessions.pop(operation.sid, ()), None)
            if isinstance(operation, GetTrajectory) and said.samples is not None:
                findings += self._export(operation, as_served(self.ended.calls, said.served_prompts), said.samples)
        return findings

    def _export(self, request: GetTrajectory, calls: Sequence[RecordTurn], samples: Sequence[Row]) -> list[Finding]:
        emptied = [emptied_by_cut(row, calls, request.max_sample_tokens) for row in samples]
        rows = [row for row, empty in zip(samples, emptied, strict=True) if not empty]
        verdict = judge_export(calls, rows, request.max_sample_tokens)
        self.exercised.update(verdict.exercised)
        self.ended = Ended(calls, verdict.untrained)
        findings = verdict.findings + self._rerun(request, calls, rows) + self._leak(request, rows)
        if any(emptied):
            row = samples[emptied.index(True)]
            message = (
                f"a sample that the cut left without a trained token is exported, response_length {row.response_length}"
            )
            findings.append(Finding(EMPTY_SAMPLE, "deviation", message, actual=row))
        return findings

    def _rerun(self, request: GetTrajectory, calls: Sequence[RecordTurn], rows: Sequence[Row]) -> list[Finding]:
        if self._exports is None or not 0 < sum(len(call.turn.prompt_ids) + 1 for call in calls) < MAX_RERUN_TOKENS:
            return []
        threshold = self._resets.get(request.manager, Reset()).fork_threshold_tokens
        said = tuple((call.turn, call.prompt_messages, call.response_message, call.metadata) for call in calls)
        question = threshold, said, evolve(request, manager=0)
        exported = Counter((row.tokens, row.loss_mask, row.rollout_log_probs, row.reward) for row in rows)
        self.exercised["isolated"] += question in self._exports
        if self._exports.setdefault(question, exported) == exported:
            return []
        return [Finding("isolated", "law", "the same calls gave another export when nothing else went on")]

    def _leak(self, request: GetTrajectory, rows: Sequence[Row]) -> list[Finding]:
        if self._exports is None:
            return []
        own = request.extra_metadata or JsonObject()
        seen = {item for row in rows for item in (row.metadata or {}).items() if item[0] not in (*own, *FLAG_RULES)}
        leaked = sorted(key for key, _ in seen & self._metadata_given)
        self._metadata_given.update(own.items())
        return [Finding("isolated", "law", f"metadata[{key!r}] came from another export's input") for key in leaked[:1]]


def accepted(call: RecordTurn, answer: Answer | None) -> bool:
    """A recording that says nothing of a bad turn does not claim that it was accepted."""
    return call.valid if answer is None else bool(call.prompt_messages) and not answer.rejected


def _failure(answer: Answer) -> list[Finding]:
    """With no answer there is nothing to train on, which `complete` forbids."""
    if answer.error is None and not answer.rejected:
        return []
    return [Finding("complete", answer.lost or "crash", answer.error or "a valid turn was rejected")]
