"""Which rule to name for a wrong answer.

A wrong field has a rule of its own. But tokens, masks and the shape of a tree come from many rules at once, so the
judge only lists *suspects*: the rules that shaped the right answer. Three things then single one out.

1. Each subject ranks its rules from the most general to the most specific.
2. Golden cases run in that order. The first to fail leans only on rules that have just passed their own cases, so it is
   blamed on the rule that it is about.
3. Any other failure is shrunk first. A rare rule that is still in the session then is needed for the failure, so the
   most specific suspect is named.
"""

from collections.abc import Iterable, Sequence

from attrs import frozen

from trajspec_conformance.check.finding import Finding
from trajspec_conformance.trace.case import Case


@frozen
class Ranking:
    order: Sequence[str]  # The rules that can be suspects, the most general first.
    nearly_everywhere: frozenset[str]  # Those that most sessions apply.
    boundaries: Sequence[frozenset[str]]  # The rules on the two sides of one decision.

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


def rule_of_the_case(finding: Finding, case: Case) -> str | None:
    """The first rule that the case is about and that may be at fault. For a crash or a hang, any may be."""
    if not finding.suspects:
        return None
    return next((rule for rule in case.rules if finding.gave_no_answer or rule in finding.suspects), None)
