"""Holding a whole transcript to the laws, and recognising the known deviations in it. It never asks the reference."""

from collections import Counter
from collections.abc import Iterable, Sequence

from attrs import frozen

from trajspec_conformance.check.finding import ISOLATED, Finding, Judgement, side_effects_of
from trajspec_conformance.manager.credit_laws import CREDIT_LAWS
from trajspec_conformance.manager.deviations import EMPTY_SAMPLE, STACK_OVERFLOW, emptied_by_cut, overflowed_stack
from trajspec_conformance.manager.export_judge import ExportJudge
from trajspec_conformance.manager.export_laws import EXPORT_LAWS, as_served
from trajspec_conformance.manager.metadata import GivenMetadata
from trajspec_conformance.manager.steps import as_float32
from trajspec_conformance.trace.answers import FLAGS, NOTHING_SAID, Answer, MalformedAnswer, Row
from trajspec_conformance.trace.live_sessions import ENDINGS, LiveSessions
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn, Reset
from trajspec_conformance.wire.capabilities import Capabilities

LAWS = (*EXPORT_LAWS, *CREDIT_LAWS, ISOLATED)
MAX_RERUN_TOKENS = 2000


@frozen
class Ended:
    """A session at its export or drop."""

    calls: Sequence[RecordTurn]
    untrained: Counter[int] | None  # By position among the calls; None without well-shaped samples.


class LawJudge:
    """`declared` is what an implementation says of itself, or None where the answers are those of a recording.

    With `across_sessions` it also compares exports with one another, which is how it can see `isolated`.
    """

    def __init__(self, declared: Capabilities | None = None, *, across_sessions: bool = False) -> None:
        self.exercised: Counter[str] = Counter()
        self._of_exports = ExportJudge(declared, self.exercised)
        self.ended: Ended | None = None  # Set when the latest operation ended a session.
        self._across_sessions = across_sessions
        self._resets: dict[int, Reset] = {}
        self._calls = LiveSessions[list[RecordTurn]](list)
        self._given = GivenMetadata()
        self._exports: dict[object, object] = {}  # Of small sessions, by all that they may depend on.

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        self.ended = None
        findings = side_effects_of(answer or NOTHING_SAID) + self._follow(operation, answer)
        return Judgement(findings, not_compared=frozenset(self._of_exports.not_compared))

    def _follow(self, operation: Operation, answer: Answer | None) -> list[Finding]:
        said = answer or NOTHING_SAID
        if isinstance(operation, Reset):
            self._resets[operation.manager] = operation
            self._calls.end(operation)
            self._of_exports.reset(operation.manager)
            return _failure(said)
        if isinstance(operation, RecordTurn):
            if accepted(operation, answer):
                self._calls[operation.key].append(operation)
            return _failure(said) if operation.valid or said.halted else []
        if said.error is not None:  # The session lives on.
            return self._failed_export(operation, said) if isinstance(operation, GetTrajectory) else _failure(said)
        if operation.op in ENDINGS:
            self.ended = Ended(self._calls[operation.key], None)
            self._calls.end(operation)
            if isinstance(operation, GetTrajectory) and said.samples is not None:
                return self._export(operation, as_served(self.ended.calls, said.served_prompts), said.samples)
        return []

    def _failed_export(self, request: GetTrajectory, answer: Answer) -> list[Finding]:
        if isinstance(answer, MalformedAnswer):
            return [Finding("shape", "law", answer.error or "")]
        limit = self._resets.get(request.manager, Reset()).recursion_limit
        if overflowed_stack(answer, self._calls[request.key], limit):
            return [Finding(STACK_OVERFLOW, "deviation", answer.error or "")]
        return _failure(answer)

    def _export(self, request: GetTrajectory, calls: Sequence[RecordTurn], samples: Sequence[Row]) -> list[Finding]:
        emptied = [emptied_by_cut(row, calls, request.max_sample_tokens) for row in samples]
        rows = [row for row, empty in zip(samples, emptied, strict=True) if not empty]
        verdict = self._of_exports.of_tokens(calls, rows, request.max_sample_tokens)
        self.ended = Ended(calls, verdict.untrained)
        findings = verdict.findings + self._of_exports.of_credit(request, samples)
        if self._across_sessions:
            findings += self._rerun(request, calls, rows) + self._leak(request, rows)
        if any(emptied):
            row = samples[emptied.index(True)]
            message = (
                f"a sample that the cut left without a trained token is exported, response_length {row.response_length}"
            )
            findings.append(Finding(EMPTY_SAMPLE, "deviation", message, actual=row))
        return findings

    def _rerun(self, request: GetTrajectory, calls: Sequence[RecordTurn], rows: Sequence[Row]) -> list[Finding]:
        if not is_compared_with_reruns(calls):
            return []
        threshold = self._resets.get(request.manager, Reset()).fork_threshold_tokens
        said = tuple((call.turn, call.prompt_messages, call.response_message, call.metadata) for call in calls)
        arguments = request.base_sample, request.reward, request.extra_metadata, request.max_sample_tokens
        question = threshold, request.sid, said, arguments
        exported = Counter(
            (row.tokens, row.loss_mask, tuple(as_float32(row.rollout_log_probs or ())), row.reward) for row in rows
        )
        self.exercised[ISOLATED] += question in self._exports
        if self._exports.setdefault(question, exported) == exported:
            return []
        return [Finding(ISOLATED, "law", "the same calls gave another export when nothing else went on")]

    def _leak(self, request: GetTrajectory, rows: Sequence[Row]) -> list[Finding]:
        """The laws let a sample carry the metadata of a turn, so only that of exports is watched."""
        own = {*(request.extra_metadata or ()), *FLAGS}
        leaked = sorted(key for row in rows for key in self._given.leaked(row.metadata or {}, request.sid, own))
        self._given.add(request.extra_metadata)
        return [Finding(ISOLATED, "law", f"metadata[{key!r}] came from another export's input") for key in leaked[:1]]


def is_compared_with_reruns(session: Iterable[Operation]) -> bool:
    return 0 < sum(len(one.turn.prompt_ids) + 1 for one in session if isinstance(one, RecordTurn)) < MAX_RERUN_TOKENS


def accepted(call: RecordTurn, answer: Answer | None) -> bool:
    """A recording that says nothing of a bad turn does not claim that it was accepted."""
    return call.valid if answer is None else bool(call.prompt_messages) and not answer.rejected


def _failure(answer: Answer) -> list[Finding]:
    """With no answer there is nothing to train on, which `complete` forbids."""
    if answer.error is None and not answer.rejected:
        return []
    return [Finding("complete", answer.halted or "crash", answer.error or "a valid turn was rejected")]
