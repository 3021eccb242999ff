"""From findings to root causes: which are excused, which are already known, and a short witness for the rest."""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from trajspec_conformance.cases.script import Script
from trajspec_conformance.check.report import Report, Witnessed
from trajspec_conformance.check.shrink import fewer_lines, shrink
from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.trial import Trial, without_claim
from trajspec_conformance.check.waivers import Waiver
from trajspec_conformance.judges.blame import could_explain, with_other_side
from trajspec_conformance.judges.finding import Finding
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.codec import Malformed
from trajspec_conformance.wire.implementation import Implementation

SHRINK_BUDGET = 1_000_000
"""In units of `Trial.cost`, not of time, so that the same seed gives the same report."""
RESTART_COST = 200_000

Sighting = tuple[Trial, int, Finding]


class Causes:
    """Files every finding of a run in its report."""

    def __init__(
        self, report: Report, suite: Suite, implementation: Implementation, waivers: Sequence[Waiver], strict: bool
    ) -> None:
        self._report, self._suite, self._implementation, self._strict = report, suite, implementation, strict
        self._reasons = {waiver.rule: waiver.reason for waiver in waivers}
        self._previous: list[Line] = []
        self._failures_by_law: dict[str, Witnessed] = {}
        self._shown_by_own_case: set[str] = set()
        self.waivers_needed: set[str] = set()  # By a case that is about the waived rule.

    def file(self, trial: Trial, script: Script) -> Iterator[Witnessed]:
        """Yields the failures that the trial shows, new or not."""
        astray = False
        for position, findings in trial.findings:
            live = [one for one in findings if not self._excuse(one, trial, position, script)]
            laws = [one for one in live if one.kind == "law" and one.rule != "isolated"]
            # A wrong answer that also breaks laws is one fault, and its rule says more than they do.
            explained = [one for one in live if one not in laws]
            for finding in explained + (laws[:1] if all(one.kind != "mismatch" for one in explained) else []):
                if astray and finding.kind in ("mismatch", "law"):
                    continue
                failure = self._known(finding) or self._new((trial, position, finding), script)
                failure.occurrences += 1
                if finding.kind in ("mismatch", "law") and finding.rule != "isolated":
                    for law in laws:
                        self._failures_by_law.setdefault(law.rule, failure)
                    failure.laws = sorted({*failure.laws, *(law.rule for law in laws)} - {failure.finding.rule})
                yield failure
            # Once a session's state is wrong, so is whatever follows.
            astray |= any(one.suspects for one in explained)
        self._previous = trial.lines

    def _excuse(self, finding: Finding, trial: Trial, position: int, script: Script) -> bool:
        def note(shown: list[Witnessed], rule: str) -> None:
            seen = next((one for one in shown if one.finding.rule == rule), None)
            if seen is None:
                shown.append(seen := Witnessed(finding, reason=self._reasons.get(rule, "")))
            # The best witness is the first case that is about the rule.
            if not seen.occurrences or (rule in script.rules and rule not in self._shown_by_own_case):
                seen.finding, seen.case, seen.trace = evolve(finding, rule=rule), script.name, trial.witness(position)
            self._shown_by_own_case.update({rule} & {*script.rules})
            seen.occurrences += 1

        if finding.kind == "deviation" and finding.rule in self._report.implementation.known_deviations:
            note(self._report.known_deviations, finding.rule)
            if not self._strict:
                return True
        if waived := self._waivers_of(finding, script):
            needed = waived if finding.kind != "mismatch" else [rule for rule in waived if rule in script.rules]
            self.waivers_needed.update(needed)
            note(self._report.waived, (needed or waived)[0])
        return bool(waived)

    def _waivers_of(self, finding: Finding, script: Script) -> list[str]:
        if finding.kind in ("crash", "hang"):
            return []
        causes = could_explain(finding.suspects, script.rules) if finding.suspects else {finding.rule}
        return sorted(rule for rule in self._reasons if with_other_side(rule) & causes)

    def _known(self, finding: Finding) -> Witnessed | None:
        for failure in self._report.failures:
            known = failure.finding
            if finding.kind in ("crash", "hang"):
                same = _symptom(finding) == _symptom(known)
            else:
                same = bool(with_other_side(known.rule) & (finding.suspects or {finding.rule}))
            if same:
                return failure
        return self._failures_by_law.get(finding.rule) if finding.kind == "law" else None

    def _new(self, seen: Sighting, script: Script) -> Witnessed:
        _, _, finding = seen
        crashed = finding.kind in ("crash", "hang") and bool(finding.suspects)
        blamed = next((rule for rule in script.rules if crashed or rule in finding.suspects), None)
        # Every try at a hang would take the whole time limit.
        trial, position, finding = seen if finding.kind in ("hang", "deviation") else self._shrunk(seen, script, blamed)
        if blamed and finding.suspects:
            finding = evolve(finding, rule=blamed)
        failure = Witnessed(finding, script.name, trial.witness(position))
        self._report.failures.append(failure)
        return failure

    def _shrunk(self, seen: Sighting, script: Script, blamed: str | None) -> Sighting:
        trial, position, finding = seen
        spent = 0

        def is_same(other: Finding) -> bool:
            if other.kind != finding.kind or self._waivers_of(other, script) or self._known(other):
                return False
            if other.kind == "crash":
                return _symptom(other) == _symptom(finding)
            if not finding.suspects:
                return other.rule == finding.rule
            return blamed in other.suspects if blamed else bool(other.suspects)

        def sight(lines: list[Line]) -> Sighting | None:
            nonlocal spent
            again = self._suite.new_trial()
            try:
                again.play(lines)
            except Malformed:  # Shrinking took away a call that a later one extends.
                return None
            finally:
                spent += again.cost + RESTART_COST * any(answer.lost for answer in again.answers)
            return next(((again, at, one) for at, found in again.findings for one in found if is_same(one)), None)

        whole = trial.lines[: position + 1]
        # A golden case keeps its author's messages and tokens.
        simplifiers = [fewer_lines] if script.text else [fewer_lines, *self._suite.simplifiers]
        bare = [without_claim(line) for line in whole]
        small = shrink(bare, simplifiers, lambda lines: bool(sight(lines)) if spent < SHRINK_BUDGET else None)

        # State can outlive a manager, so the witness must hold in a fresh process.
        for lines in (small, whole):
            self._implementation.close()
            if confirmed := sight(lines):
                return confirmed
        self._implementation.close()
        trial, position, _ = sight(self._previous + bare) or sight(bare) or seen
        message = f"{finding.message}, but only after other managers have run in the same process"
        return trial, position, evolve(finding, rule="isolated", message=message, suspects=frozenset())


def _symptom(finding: Finding) -> tuple[str, str]:
    """An error without the numbers and quoted values in it."""
    return finding.kind, re.sub(r"\d+|'.*'", "", finding.message.partition("\n")[0])
