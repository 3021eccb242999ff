"""Holding a transcript to the rules, through the reference model, and to the laws."""

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from trajspec import Rule
from trajspec_conformance.check.finding import ISOLATED, Finding, Judgement
from trajspec_conformance.manager.blame import RANKING
from trajspec_conformance.manager.comparison import NOTE, Comparison
from trajspec_conformance.manager.deviations import EMPTY_SAMPLE, with_emptied_samples
from trajspec_conformance.manager.laws import LawJudge
from trajspec_conformance.manager.metadata import GivenMetadata
from trajspec_conformance.manager.oracle import SEEN_IN_TREE_ONLY, Oracle, Ruling, rows_of
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn
from trajspec_conformance.wire.capabilities import Capabilities


class RuleJudge:
    """`declared` is what the implementation says of itself, or None where the answers are those of a recording.

    An implementation's answer is compared with the reference's, and then with what the operation expects. With
    `expect_only` it is compared with the latter alone, and the reference only names the rule.
    """

    def __init__(self, declared: Capabilities | None, *, expect_only: bool = False) -> None:
        self._laws, self._oracle, self._given = (
            LawJudge(declared, across_sessions=expect_only),
            Oracle(),
            GivenMetadata(),
        )
        self._declared, self._expect_only = declared.supports if declared else None, expect_only
        self.exercised: Counter[str] = self._laws.exercised

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        ruling = self._oracle.follow(operation, fails=bool(answer and answer.error and not answer.rejected))
        self._count(ruling)
        if isinstance(operation, RecordTurn):
            self._given.add(operation.metadata)
        elif isinstance(operation, GetTrajectory):
            self._given.add(operation.extra_metadata)
        by_the_laws = self._laws.judge(operation, answer)
        unsafe = [_blamed(finding, ruling) for finding in by_the_laws.findings]
        if answer is None or answer.halted or (answer.error is not None and not isinstance(operation, RecordTurn)):
            return Judgement(unsafe, ruling.answer)

        specified, claim = ruling.answer, None if self._declared is None else operation.expect
        if isinstance(operation, GetTrajectory) and ruling.export and any(one.rule == EMPTY_SAMPLE for one in unsafe):
            # Only the empty samples are excused. They are still held to every other rule.
            specified = Answer(samples=rows_of(with_emptied_samples(ruling.export, operation.max_sample_tokens)))
            if claim and not any(self._differences(operation, ruling, claim, ruling.answer)):
                claim = specified
        for expected in (None if self._expect_only else specified, claim):
            if expected and (differences := list(self._differences(operation, ruling, expected, answer))):
                return Judgement(differences + unsafe, ruling.answer)
        return Judgement(unsafe, ruling.answer, by_the_laws.not_compared)

    def _differences(self, operation: Operation, ruling: Ruling, expected: Answer, actual: Answer) -> Iterator[Finding]:
        if expected is actual:  # As when both say nothing.
            return
        if isinstance(operation, RecordTurn):
            crashed = operation.valid and actual.rejected  # Reported as such.
            if expected.rejected != actual.rejected and not crashed:
                verdict = f"rejected: {actual.error or 'no reason given'}" if actual.rejected else "not rejected"
                yield Finding(RANKING.most_specific(ruling.rules), "mismatch", f"the turn was {verdict}")
        own = operation.extra_metadata if isinstance(operation, GetTrajectory) else None
        _, sid = operation.key
        comparison = Comparison(ruling.suspects, self._declared, self._given, sid, own_keys=frozenset(own or ()))
        yield from comparison.differences(expected, actual)

    def _count(self, ruling: Ruling) -> None:
        """A rule that only the tree view shows is exercised where a view shows what it decided."""
        self.exercised.update(ruling.rules - SEEN_IN_TREE_ONLY)
        if ruling.export and ISOLATED in ruling.suspects:
            self.exercised[ISOLATED] += 1
        if nodes := ruling.answer.nodes:
            keys = {key for node in nodes for key in node.metadata or ()}
            shown = {Rule.INTAKE_TURN_INDEX: True, Rule.INTAKE_METADATA: keys - {NOTE}, Rule.REWRITE_NOTE: NOTE in keys}
            self.exercised.update(rule for rule in shown if shown[rule])


def _blamed(finding: Finding, ruling: Ruling) -> Finding:
    """Here a crash is blamed on the rules that the operation had to apply."""
    if not finding.gave_no_answer:
        return finding
    suspects = ruling.suspects or frozenset({Rule.INTAKE_REPLY_LEAF})
    return evolve(finding, rule=RANKING.most_specific(suspects), suspects=suspects)
