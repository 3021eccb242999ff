"""Which rule to name for a wrong answer.

A wrong field has a rule of its own. But tokens, masks and the shape of a tree come from many rules at once, so the
judge only lists *suspects*: the rules that shaped the right answer. The trace is shrunk, and then one is singled out.

1. The subject varies the trace. If the failure goes away without the cap, say, then the cap's rule is to blame.
2. Golden cases run from the most general rule to the most specific. The first to fail leans only on rules that have
   just passed their own cases, so it is blamed on the rule that it is about.
3. A rare rule that is still in any other shrunk trace is needed for the failure, so the most specific suspect is named.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from attrs import field, frozen

from trajspec_conformance.check.finding import Finding
from trajspec_conformance.check.trial import Step
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.operations import Operation


@frozen
class Ranking:
    order: Sequence[str]  # The rules that can be suspects, the most general first.
    nearly_everywhere: frozenset[str]  # Those that most sessions apply.
    boundaries: Sequence[frozenset[str]]  # The rules on the two sides of one decision.
    rule_behind: Mapping[str, str] = field(factory=dict)  # For a law that only one rule upholds.

    def rank(self, rule: str) -> int:
        return self.order.index(rule) if rule in self.order else -1

    def suspects_among(self, rules: Iterable[str]) -> frozenset[str]:
        return frozenset(map(str, rules)).intersection(self.order)

    def most_specific(self, rules: Iterable[str]) -> str:
        return str(max(sorted(rules), key=self.rank))

    def place_of(self, case: Case, leans_on: Iterable[str]) -> tuple[int, bool, int]:
        """A key to sort golden cases by: after those of every rule that the case leans on, and short ones first."""
        highest = max(map(self.rank, leans_on))
        return highest, self.rank(case.rules[0]) != highest, len(case.operations)

    def with_other_side(self, rule: str) -> frozenset[str]:
        """A wrong boundary shows on both of its sides, and is one fault."""
        return frozenset({rule}).union(*(sides for sides in self.boundaries if rule in sides))

    def could_explain(self, finding: Finding, case: Case) -> frozenset[str]:
        """The rules whose waiver excuses a finding. One that most sessions apply would excuse too much."""
        if not finding.suspects:
            return frozenset({finding.rule})
        return finding.suspects - self.nearly_everywhere.difference(case.rules)


class Experiment(Protocol):
    def play(self, operations: Sequence[Operation]) -> Sequence[Step]: ...

    def still_fails(self, operations: Sequence[Operation]) -> bool: ...


@frozen
class Diagnosis:
    needs: tuple[str, ...] = ()  # In words: each thing without which the failure goes away.
    rule: str | None = None  # Where one of those settles it.
    cleared: frozenset[str] = frozenset()  # Suspects that the evidence rules out.


def blamed_rule(finding: Finding, case: Case, diagnosis: Diagnosis, ranking: Ranking) -> str:
    if not finding.suspects:
        return finding.rule
    suspects = finding.suspects - diagnosis.cleared or finding.suspects
    own = [rule for rule in case.rules if case.text and (finding.gave_no_answer or rule in suspects)]
    if diagnosis.rule and not (own and own[0] in ranking.with_other_side(diagnosis.rule)):
        return diagnosis.rule
    return own[0] if own else ranking.most_specific(suspects)
