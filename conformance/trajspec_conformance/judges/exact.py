"""Holding a transcript to the rules, through the reference model, and to the laws."""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

import trajspec
from trajspec import Json, Rule
from trajspec_conformance.judges.blame import most_specific
from trajspec_conformance.judges.comparison import Comparison
from trajspec_conformance.judges.deviations import EMPTY_SAMPLE
from trajspec_conformance.judges.finding import Finding
from trajspec_conformance.judges.oracle import SEEN_IN_TREE_ONLY, Oracle, Ruling, rows_of
from trajspec_conformance.judges.safety import SafetyJudge
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn, SessionOperation


class ExactJudge:
    """`declared` is what the implementation supports, or None for a recording.

    With `claims_only`, an answer is compared with the claim alone, and the reference only names the rule.
    """

    def __init__(self, declared: frozenset[str] | None, *, claims_only: bool = False) -> None:
        self._safety = SafetyJudge(compare_reruns=claims_only)
        self._oracle = Oracle()
        self._declared, self._claims_only = declared, claims_only
        self._metadata_given: set[tuple[str, Json]] = set()
        self.exercised: Counter[str] = self._safety.exercised
        self.expected: Answer | None = None

    def judge(self, operation: Operation, answer: Answer | None, claim: Answer | None = None) -> list[Finding]:
        ruling = self._oracle.follow(operation, fails=bool(answer and answer.error and not answer.rejected))
        self.expected = ruling.answer
        self._count(ruling)
        self._note_metadata(operation)
        unsafe = [_blamed(finding, ruling) for finding in self._safety.judge(operation, answer)]
        if answer is None or (answer.error is not None and not isinstance(operation, RecordTurn)) or answer.lost:
            return unsafe
        specified = ruling.answer
        if any(finding.rule == EMPTY_SAMPLE for finding in unsafe):
            # Only the empty samples are excused. They are still held to every other rule.
            specified = _with_empty_samples(operation, ruling)
            claim = (
                specified if claim and not any(self._differences(operation, ruling, claim, ruling.answer)) else claim
            )
        for expected in (None if self._claims_only else specified, claim):
            if expected and (differences := list(self._differences(operation, ruling, expected, answer))):
                return differences + unsafe
        return unsafe

    def _differences(self, operation: Operation, ruling: Ruling, expected: Answer, actual: Answer) -> Iterator[Finding]:
        crashed = isinstance(operation, RecordTurn) and operation.valid and actual.rejected  # Reported as such.
        if isinstance(operation, RecordTurn) and expected.rejected != actual.rejected and not crashed:
            verdict = f"rejected: {actual.error or 'no reason given'}" if actual.rejected else "not rejected"
            yield Finding(most_specific(ruling.rules), "mismatch", f"the turn was {verdict}")
        own = getattr(operation, "extra_metadata", None) or {}

        def leaked(key: str, value: Json) -> bool:
            return key not in own and (key, value) in self._metadata_given

        yield from Comparison(ruling.suspects, self._declared, leaked).differences(expected, actual)

    def _count(self, ruling: Ruling) -> None:
        self.exercised.update(ruling.rules - SEEN_IN_TREE_ONLY)
        if ruling.export and "isolated" in ruling.suspects:
            self.exercised["isolated"] += 1
        if nodes := ruling.answer.nodes:
            noted = any("merged_rewrite" in (node.metadata or ()) for node in nodes)
            self.exercised.update(SEEN_IN_TREE_ONLY if noted else SEEN_IN_TREE_ONLY - {Rule.REWRITE_NOTE})

    def _note_metadata(self, operation: Operation) -> None:
        given = getattr(operation, "metadata", None) or getattr(operation, "extra_metadata", None)
        if given and isinstance(operation, SessionOperation):
            # An implementation knows the session's id without being told.
            self._metadata_given.update(item for item in given.items() if item[1] != operation.sid)


def _blamed(finding: Finding, ruling: Ruling) -> Finding:
    """Here a crash is blamed on the rules that the operation had to apply."""
    if finding.kind not in ("crash", "hang"):
        return finding
    suspects = ruling.suspects or frozenset({Rule.INTAKE_REPLY_LEAF})
    return evolve(finding, rule=most_specific(suspects), suspects=suspects)


def _with_empty_samples(operation: Operation, ruling: Ruling) -> Answer:
    assert isinstance(operation, GetTrajectory) and ruling.export
    cap = operation.max_sample_tokens
    return Answer(samples=rows_of(trajspec.cut(draft.sample, cap) for draft in ruling.export.drafts))
