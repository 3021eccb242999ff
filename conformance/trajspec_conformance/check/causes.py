"""From findings to causes, so that one fault is reported once.

A single fault spoils hundreds of answers, and one answer can differ from the reference and break laws too. So:

- A wrong answer that also breaks laws is one finding. It goes under its rule, which says more, and lists the laws.
- Once the tokens, the masks or the tree of a session are wrong, so is what follows in that trace. It is passed over.
- A finding belongs to a cause that is already known if that cause's rule is among its suspects. A broken law belongs
  to the cause that first broke it. A crash or a hang belongs to one with the same error.

Only a finding that belongs to no known cause is blamed and given a witness, which is the slow part.
"""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from trajspec_conformance.check.blame import Ranking, rule_of_the_case
from trajspec_conformance.check.excuses import Excuses
from trajspec_conformance.check.finding import ISOLATED, Finding
from trajspec_conformance.check.report import Cause
from trajspec_conformance.check.trial import Step
from trajspec_conformance.check.witness import Sighting, WitnessFinder
from trajspec_conformance.trace.case import Case


class Causes:
    def __init__(self, ranking: Ranking, excuses: Excuses, finder: WitnessFinder) -> None:
        self._ranking, self._excuses, self._finder = ranking, excuses, finder
        self._first_to_break: dict[str, int] = {}  # By law.
        self._previous: Sequence[Step] = ()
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
        self._previous = steps

    def _count(self, seen: Sighting, laws: Sequence[Finding]) -> int:
        at = self._known(seen.finding)
        if at is None:
            at = len(self.failures)
            self.failures.append(self._new(seen))
        cause = self.failures[at]
        broken = {law.rule for law in laws if _is_wrong_answer(seen.finding) and seen.finding.rule != ISOLATED}
        for law in broken:
            self._first_to_break.setdefault(law, at)
        listed = tuple(sorted(broken.union(cause.laws) - {cause.finding.rule}))
        self.failures[at] = evolve(cause, occurrences=cause.occurrences + 1, laws=listed)
        return at

    def _known(self, finding: Finding) -> int | None:
        for at, known in enumerate(cause.finding for cause in self.failures):
            if finding.gave_no_answer:
                same = _symptom(finding) == _symptom(known)
            else:
                same = bool(self._ranking.with_other_side(known.rule) & (finding.suspects or {finding.rule}))
            if same:
                return at
        return self._first_to_break.get(finding.rule) if finding.kind == "law" else None

    def _new(self, seen: Sighting) -> Cause:
        finding, case = seen.finding, seen.case
        blamed = rule_of_the_case(finding, case)

        def is_same(other: Finding) -> bool:
            if other.kind != finding.kind or self._excuses.waivers_of(other, case) or self._known(other) is not None:
                return False
            if other.gave_no_answer:
                return other.kind == "hang" or _symptom(other) == _symptom(finding)
            if not finding.suspects:
                return other.rule == finding.rule
            return blamed in other.suspects if blamed else bool(other.suspects)

        if finding.kind != "deviation":
            seen = self._finder.find(seen, is_same, [step.operation for step in self._previous])
        named = evolve(seen.finding, rule=blamed) if blamed and seen.finding.suspects else seen.finding
        return Cause(finding=named, case=case.name, witness=seen.witness, occurrences=0)


def _is_wrong_answer(finding: Finding) -> bool:
    return finding.kind in ("mismatch", "law")


def _symptom(finding: Finding) -> tuple[str, str]:
    """An error without the numbers and quoted values in it."""
    return finding.kind, re.sub(r"\d+|'.*'", "", finding.message.partition("\n")[0]).partition(", but only after")[0]
