"""From findings to causes, so that one fault is reported once.

A single fault spoils hundreds of answers, and one answer can differ from the reference and break laws too. So:

- A wrong answer that also breaks laws is one finding. It goes under its rule, which says more, and lists the laws.
- Once the tokens, the masks or the tree of a session are wrong, so is what follows in that trace. It is passed over.
- State that leaks between managers can spoil any answer, so such a cause takes every later one.
- A finding belongs to a cause that is already known if that cause's rule is among its suspects. A broken law belongs
  to the cause that first broke it. A crash or a hang belongs to one with the same error.

Only a finding that belongs to no known cause is blamed and given a witness, which is the slow part. If it then
turns out to have a known cause after all, that cause takes every later finding of its kind.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from attrs import evolve

from trajspec_conformance.check.blame import Diagnosis, blamed_rule
from trajspec_conformance.check.excuses import Excuses
from trajspec_conformance.check.finding import ISOLATED, Finding
from trajspec_conformance.check.report import Cause
from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.trial import Step
from trajspec_conformance.check.witness import AFTER_OTHERS, Sighting, WitnessFinder
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.implementation import Implementation

MOST_REMEMBERED = 2000
"""Traces that the process has played. A leak that needs more is taken for nondeterminism."""


class Causes:
    """With `doubts_hangs`, a hang that cannot be brought back raises `HangDidNotRecur`."""

    def __init__(self, implementation: Implementation, suite: Suite, excuses: Excuses, *, doubts_hangs: bool) -> None:
        self._implementation, self._suite, self._excuses = implementation, suite, excuses
        self._ranking, self._doubts_hangs = suite.ranking, doubts_hangs
        self._first_to_break: dict[str, int] = {}  # By law.
        self._takes_every: dict[str, int] = {}  # By sort of finding.
        self._history: deque[Sequence[Operation]] = deque(maxlen=MOST_REMEMBERED)
        self.failures: list[Cause] = []

    def group(self, case: Case, steps: Sequence[Step]) -> Iterator[int]:
        """For each finding of a transcript that counts, the position of its cause among `failures`."""
        state_is_wrong = False
        for position, step in enumerate(steps):
            unexcused = [one for one in step.findings if not self._excuses.excuse(Sighting(case, steps, position, one))]
            laws = [one for one in unexcused if one.kind == "law" and one.rule != ISOLATED]
            others = [one for one in unexcused if one not in laws]
            for finding in others + ([] if any(one.kind == "mismatch" for one in others) else laws[:1]):
                if not (state_is_wrong and _is_wrong_answer(finding)):
                    yield self._count(Sighting(case, steps, position, finding), laws)
            state_is_wrong |= any(one.suspects for one in others)
        if all(step.answer.error is None or step.answer.rejected for step in steps):
            self._history.append([expecting(step.operation, None) for step in steps])

    def forget_history(self) -> None:
        """It is most of a run's memory."""
        self._history.clear()

    def _count(self, seen: Sighting, laws: Sequence[Finding]) -> int:
        behind = [rule for law in laws if seen.finding.suspects and (rule := self._ranking.rule_behind.get(law.rule))]
        at = self._known(evolve(seen.finding, suspects=seen.finding.suspects.union(behind)))
        if at is None:
            at = self._add(seen)
        cause = self.failures[at]
        broken = {law.rule for law in laws if _is_wrong_answer(seen.finding) and seen.finding.rule != ISOLATED}
        for law in broken:
            self._first_to_break.setdefault(law, at)
        listed = tuple(sorted(broken.union(cause.laws) - {cause.finding.rule}))
        self.failures[at] = evolve(cause, occurrences=cause.occurrences + 1, laws=listed)
        return at

    def _known(self, finding: Finding) -> int | None:
        for at, known in enumerate(cause.finding for cause in self.failures):
            # An error can also end the message about a turn that was wrongly rejected.
            same_error = known.gave_no_answer and _symptom(finding).endswith(_symptom(known))
            shared_rules = self._ranking.with_other_side(known.rule) & (finding.suspects or {finding.rule})
            spoils_anything = AFTER_OTHERS in known.message
            if same_error or ((shared_rules or spoils_anything) and not finding.gave_no_answer):
                return at
        if finding.kind == "law":
            return self._first_to_break.get(finding.rule)
        sorts = (finding.kind, _symptom(finding)) if finding.suspects else (_symptom(finding),)
        return next((at for sort, at in self._takes_every.items() if any(one.endswith(sort) for one in sorts)), None)

    def _add(self, seen: Sighting) -> int:
        cause = self._investigated(seen)
        for at, known in enumerate(other.finding for other in self.failures):
            two_errors = known.gave_no_answer and cause.finding.gave_no_answer
            if cause.finding.rule in self._ranking.with_other_side(known.rule) and not two_errors:
                self._takes_every[_sort_of(seen.finding)] = at
                return at
        self.failures.append(cause)
        return len(self.failures) - 1

    def _investigated(self, seen: Sighting) -> Cause:
        finding, case = seen.finding, seen.case

        def is_same(other: Finding) -> bool:
            if other.kind != finding.kind or self._excuses.waivers_of(other, case) or self._known(other) is not None:
                return False
            if other.gave_no_answer:
                return other.kind == "hang" or _symptom(other) == _symptom(finding)
            return bool(other.suspects) if finding.suspects else other.rule == finding.rule

        finder, diagnosis = WitnessFinder(self._implementation, self._suite, seen, is_same), Diagnosis()
        if finding.kind == "hang":
            seen = finder.of_hang(self._history[-1] if self._history else (), doubted=self._doubts_hangs)
        elif finding.kind != "deviation":
            seen = finder.of_wrong_answer([operation for trace in self._history for operation in trace])
            unclaimed = [expecting(operation, None) for operation in seen.operations]
            if is_same(seen.finding) and finder.still_fails(unclaimed):
                diagnosis = self._suite.diagnose(seen.finding, unclaimed, finder)
        if finding.kind != "deviation":
            self.forget_history()  # The process has been started again.
        named = evolve(seen.finding, rule=blamed_rule(seen.finding, case, diagnosis, self._ranking))
        return Cause(finding=named, case=case.name, witness=seen.witness, needs=diagnosis.needs, occurrences=0)


def _is_wrong_answer(finding: Finding) -> bool:
    return finding.kind in ("mismatch", "law")


def _sort_of(finding: Finding) -> str:
    return _symptom(finding) if finding.gave_no_answer else finding.kind


def _symptom(finding: Finding) -> str:
    """An error without the numbers and quoted values in it, but with the name of an argument that was refused."""
    first_line = finding.message.partition("\n")[0].partition(AFTER_OTHERS)[0]
    return re.sub(r"\d+|(?<!argument )'.*'", "", first_line) or finding.kind
