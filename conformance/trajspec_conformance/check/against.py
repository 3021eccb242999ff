"""A subject whose answers are judged by an earlier version's, and not by the laws or the rules."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from trajspec_conformance.check.blame import Diagnosis, Experiment
from trajspec_conformance.check.differences import FAILED_ALIKE, UNCHANGED, DifferenceJudge, differences
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.check.report import Profile
from trajspec_conformance.check.source import Source, surveyed
from trajspec_conformance.check.suite import Machine, OpenTrial, Subject, Suite
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Level
from trajspec_conformance.wire.compared import Compared
from trajspec_conformance.wire.implementation import Implementation


def judged_by_comparison(subject: Subject, both: Compared) -> Subject:
    def suite(implementation: Implementation, level: Level, corpus: Sequence[Path]) -> Suite:
        return _ComparingSuite(subject.suite(implementation, "exact", corpus), both)

    return evolve(subject, suite=suite, replay_judge=lambda _: DifferenceJudge(both.unsteady), data_judge=None)


def look_at_both(subject: Subject, both: Compared) -> tuple[Source, Source]:
    """The code of the current version and of the earlier. It also learns what changes from run to run."""
    current, _ = surveyed(both.current, subject.suite(both.current, "laws", ()))
    suite = subject.suite(both.earlier, "laws", ())
    earlier, once = surveyed(both.earlier, suite)
    both.close()
    again = suite.new_trial().play(suite.survey).steps
    found = [one for pair in zip(once, again, strict=False) for one in differences(pair[0].answer, pair[1].answer)]
    if any(one.open_ended_key is None for one in found):
        raise CannotJudge(f"--against {both.against}: that version answers the same calls in two ways")
    both.unsteady = frozenset(str(one.open_ended_key) for one in found)
    return current, earlier


class _ComparingSuite:
    rules, deviations = frozenset({UNCHANGED}), frozenset[str]()

    def __init__(self, inner: Suite, both: Compared) -> None:
        self._inner, self._both = inner, both
        self._totals: Counter[str] = Counter()
        self.level, self.ranking, self.simplifiers = inner.level, inner.ranking, inner.simplifiers
        self.is_cheap_to_measure = inner.is_cheap_to_measure
        self.unsupported = dict.fromkeys(sorted(inner.unsupported.keys() - {"tree"}), tuple[str, ...]())

    @property
    def survey(self) -> Sequence[Operation]:
        return self._inner.survey

    def new_trial(self) -> Trial:
        trial = self._inner.new_trial()
        trial.judge = DifferenceJudge(self._both.unsteady, self._totals)
        return trial

    def cases(self) -> Iterable[Case]:
        return self._inner.cases()

    def closing(self, played: Sequence[Operation]) -> Iterable[Operation]:
        return self._inner.closing(played)

    def machine(self) -> Machine:
        return self._inner.machine()

    def notice(self, played: Sequence[Operation]) -> None:
        self._inner.notice(played)

    def diagnose(self, finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> Diagnosis:
        return self._inner.diagnose(finding, witness, experiment)

    def notes(self) -> Iterator[str]:
        yield from self._inner.notes()
        if unsteady := ", ".join(sorted(self._both.unsteady)):
            yield f"not compared, as they differ between two runs of the earlier version: {unsteady}"
        if count := self._totals[FAILED_ALIKE]:
            yield f"both versions raised the same error in {count:,} calls; the rest of those sessions was not compared"

    def profile(self, open_trial: OpenTrial) -> Profile | None:
        return self._inner.profile(open_trial)
