"""A subject whose answers are judged by an earlier version's, and not by the laws or the rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from trajspec_conformance.check.differences import FAILED_ALIKE, OPEN_ENDED, UNCHANGED, DifferenceJudge, differences
from trajspec_conformance.check.source import Source, surveyed
from trajspec_conformance.check.suite import Subject, Suite
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Level
from trajspec_conformance.wire.compared import Compared, ComparedAnswer
from trajspec_conformance.wire.implementation import Implementation


def judged_by_comparison(subject: Subject, both: Compared) -> Subject:
    def suite(implementation: Implementation, level: Level, corpus: Sequence[Path]) -> Suite:
        return _ComparingSuite(subject.suite(implementation, "exact", corpus), both)

    def judge(_: object) -> DifferenceJudge:
        return DifferenceJudge(both.unsteady)

    return evolve(subject, suite=suite, replay_judge=judge, law_judge=judge, laws=(), data_judge=None)


def look_at_earlier_version(subject: Subject, both: Compared) -> Source:
    """It also learns what that version answers differently from run to run."""
    suite = subject.suite(both.earlier, "laws", ())
    source, steps = surveyed(both.earlier, suite)
    both.earlier.close()
    found = _asked_again(both.earlier, [(step.operation, step.answer) for step in steps])
    if None in found:
        raise CannotJudge(f"--against {both.against}: that version answers the same calls in two ways")
    both.unsteady.update(filter(None, found))
    return source


def _asked_again(implementation: Implementation, asked: Sequence[tuple[Operation, Answer]]) -> set[str | None]:
    """The open-ended keys in which its answers then differ, and None for a difference anywhere else."""
    again = list(implementation.answers([operation for operation, _ in asked]))
    pairs = zip(asked, again, strict=False)
    return {one.open_ended_key for (_, first), second in pairs for one in differences(first, second)}


class _ComparingSuite:
    """The subject's own cases and search, under another judge."""

    rules = frozenset({UNCHANGED})
    laws_of_fields = deviations = frozenset[str]()

    def __init__(self, inner: Suite, both: Compared) -> None:
        self._inner, self._both = inner, both
        self._totals: Counter[str] = Counter()
        self.unsupported = dict.fromkeys(sorted(inner.unsupported.keys() - {"tree"}), tuple[str, ...]())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def new_trial(self) -> Trial:
        trial = self._inner.new_trial()
        trial.judge = DifferenceJudge(self._both.unsteady, self._totals)
        trial.after_play = self._forgive_what_is_unsteady
        return trial

    def _forgive_what_is_unsteady(self, trial: Trial) -> None:
        """A random id may show only on a rare path. So a difference in an open-ended key is first put to that test."""
        rules = {finding.rule for step in trial.steps for finding in step.findings}
        if rules.isdisjoint(f"{UNCHANGED}.{name}" for name in OPEN_ENDED):
            return
        asked = [
            (step.operation, step.answer.earlier) for step in trial.steps if isinstance(step.answer, ComparedAnswer)
        ]
        if new := set(filter(None, _asked_again(self._both.earlier, asked))) - self._both.unsteady:
            self._both.unsteady |= new
            judge = trial.judge = DifferenceJudge(self._both.unsteady)
            trial.steps[:] = [
                evolve(one, findings=judge.judge(one.operation, one.answer).findings) for one in trial.steps
            ]

    def notes(self) -> Iterator[str]:
        yield from self._inner.notes()
        if unsteady := ", ".join(sorted(self._both.unsteady)):
            yield f"not compared, as they differ between two runs of the earlier version: {unsteady}"
        if count := self._totals[FAILED_ALIKE]:
            yield f"both versions raised the same error in {count:,} calls; the rest of those sessions was not compared"
