"""Findings that show but do not fail: known deviations that an adapter declares, and rules that a user waives."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from trajspec_conformance.check.finding import Finding
from trajspec_conformance.check.report import Cause
from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.waivers import Waiver, unknown_name
from trajspec_conformance.check.witness import Sighting
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.case import Case


class Excuses:
    """With `strict`, a known deviation is listed and fails all the same."""

    def __init__(self, suite: Suite, deviations: frozenset[str], waivers: Sequence[Waiver], *, strict: bool) -> None:
        if unknown := sorted(deviations - suite.deviations):
            raise CannotJudge(f"no known deviation is called {unknown[0]}; there are: {sorted(suite.deviations)}")
        self._suite, self._declared, self._strict = suite, deviations, strict
        self._reasons = {waiver.rule: waiver.reason for waiver in waivers}
        self._needed: set[str] = set()  # The waivers that some finding has used.
        self._shown_by_own_case: set[str] = set()
        self.known_deviations: dict[str, Cause] = {}
        self.waived: dict[str, Cause] = {}

    def excuse(self, seen: Sighting) -> bool:
        finding = seen.finding
        if finding.kind == "deviation" and finding.rule in self._declared:
            self._list(self.known_deviations, finding.rule, seen)
            if not self._strict:
                return True
        if waived := self.waivers_of(finding, seen.case):
            self._needed.update(waived)
            self._list(self.waived, max(waived, key=lambda rule: rule in seen.case.rules), seen)
        return bool(waived)

    def waivers_of(self, finding: Finding, case: Case) -> list[str]:
        ranking = self._suite.ranking
        at_fault = frozenset() if finding.gave_no_answer else ranking.could_explain(finding, case)
        return sorted(rule for rule in self._reasons if ranking.with_other_side(rule) & at_fault)

    def bad_waivers(self) -> Iterator[Finding]:
        """To be asked at the end of a whole run."""
        for rule in self._reasons:
            if fault := unknown_name(rule):
                yield Finding(rule, "waiver", fault)
            elif rule in self._suite.rules | self._suite.deviations and rule not in self._needed:
                yield Finding(rule, "waiver", "no finding needs it, so the waiver has to go")

    def _list(self, listed: dict[str, Cause], rule: str, seen: Sighting) -> None:
        """The best witness is the first case that is about the rule."""
        earlier, own_case = listed.get(rule), rule in seen.case.rules
        cause = earlier
        if cause is None or (own_case and rule not in self._shown_by_own_case):
            finding, reason = evolve(seen.finding, rule=rule), self._reasons.get(rule, "")
            cause = Cause(finding=finding, case=seen.case.name, witness=seen.witness, reason=reason)
        if own_case:
            self._shown_by_own_case.add(rule)
        listed[rule] = evolve(cause, occurrences=earlier.occurrences + 1 if earlier else 1)
