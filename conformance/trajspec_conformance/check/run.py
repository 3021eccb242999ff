"""A whole check, from the first case to the report."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import count

from trajspec_conformance.adapters.protocol import Level
from trajspec_conformance.cases.script import Script
from trajspec_conformance.check.causes import Causes
from trajspec_conformance.check.manager_suite import ManagerSuite
from trajspec_conformance.check.report import CaseResult, Report, Witnessed
from trajspec_conformance.check.suite import suite_for
from trajspec_conformance.check.trial import Trial, without_claim
from trajspec_conformance.check.waivers import Waiver
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.judges.finding import Finding, Kind
from trajspec_conformance.profile import measure_profile
from trajspec_conformance.spec_text import rule_texts
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.wire.implementation import Implementation

SEARCH = Script("stateful-search", (), ())
PROFILE = Script("profile", (), ())
MAX_HANGS = 2
MAX_CRASHES = 10
"""A hang costs the time limit and a dead process a restart, so a run ends after a few."""


class Checker:
    def __init__(
        self,
        implementation: Implementation,
        *,
        level: Level | None = None,
        seed: int = 0,
        strict: bool = False,
        fail_fast: bool = False,
        waivers: Sequence[Waiver] = (),
    ) -> None:
        declared = implementation.capabilities
        self.report = Report(declared, level or declared.level, seed)
        self.suite = suite_for(implementation, self.report.level)
        if unknown := sorted(declared.known_deviations - self.suite.deviations):
            raise CannotJudge(f"no known deviation is called {unknown[0]}; there are: {sorted(self.suite.deviations)}")
        self.report.unsupported = self.suite.unsupported
        self._unchecked = {rule for rules in self.suite.unsupported.values() for rule in rules}
        self._causes = Causes(self.report, self.suite, implementation, waivers, strict)
        self._fail_fast, self._waivers = fail_fast, waivers
        self._losses: list[str] = []

    @property
    def stopped(self) -> bool:
        worn_out = self._losses.count("hang") >= MAX_HANGS or self._losses.count("crash") >= MAX_CRASHES
        return worn_out or (self._fail_fast and not self.report.ok)

    def run(self, *, search_seconds: float = 0, progress: Callable[[str], None] = lambda _: None) -> Report:
        for script in self.suite.scripts():
            if self.stopped:
                break
            progress(script.name)
            self.play(script)
        deadline = time.monotonic() + search_seconds
        for number in count():
            if self.stopped or (number and time.monotonic() > deadline):
                break
            progress(f"{SEARCH.name}, round {number + 1}")
            self.search(number)
        if not self.stopped and isinstance(self.suite, ManagerSuite):
            self._profile()
        self.report.stopped_early = self.stopped
        if not self.stopped:
            self.report.failures += self.bad_waivers()
            self._sum_up()
        return self.report

    def play(self, script: Script) -> CaseResult:
        result = CaseResult(script.name, [], "passed")
        with self._trial(script, result) as trial:
            trial.play(script.lines)
        if result.outcome == "passed" and (not trial.judge.exercised or self._unchecked.intersection(script.rules[:1])):
            result.outcome = "unsupported"
        self.report.cases.append(result)
        return result

    def search(self, round_number: int = 0) -> CaseResult:
        result = CaseResult(f"{SEARCH.name}-{round_number + 1}" if round_number else SEARCH.name, [], "passed")
        self.suite.search(lambda: self._trial(SEARCH, result), self.report.seed + (round_number << 32))
        self.report.cases.append(result)
        return result

    def bad_waivers(self) -> list[Witnessed]:
        """To be asked once the golden cases have run."""
        failures = []
        for rule in (waiver.rule for waiver in self._waivers):
            if rule not in rule_texts():
                hint = "".join(f"; did you mean {near}?" for near in get_close_matches(rule, rule_texts(), 1))
                failures.append(_of_the_run(rule, "waiver", f"the waiver names no rule{hint}"))
            elif rule in self.suite.rules | self.suite.deviations and rule not in self._causes.waivers_needed:
                failures.append(_of_the_run(rule, "waiver", "its golden cases all pass, so the waiver has to go"))
        return failures

    @contextmanager
    def _trial(self, script: Script, result: CaseResult) -> Iterator[Trial]:
        trial = self.suite.new_trial()
        trial.over = self.stopped
        yield trial
        trial.play(list(self.suite.closing(trial.lines)))
        self.report.exercised += trial.judge.exercised
        self.report.operations += len(trial.lines)
        self._losses += [answer.lost for answer in trial.answers if answer.lost]
        for failure in self._causes.file(trial, script):
            if failure not in result.failures:
                result.failures.append(failure)
            if self._fail_fast:
                break
        if trial.findings:
            result.outcome = "failed" if result.failures else "excused"

    def _profile(self) -> None:
        """Its sessions are judged like any others, so the profile cannot show a fault that the verdict misses."""
        result = CaseResult(PROFILE.name, [], "passed")

        def answers_to(lines: Sequence[Line]) -> list[Answer]:
            with self._trial(PROFILE, result) as trial:
                return list(trial.play(map(without_claim, lines)).answers)

        self.report.profile = measure_profile(answers_to, self.report.implementation.supports)
        self.report.cases.append(result)

    def _sum_up(self) -> None:
        report = self.report
        if report.ok:  # A failure can end every trace early, and would then be reported as many.
            for rule in sorted(self.suite.rules - self._unchecked - report.exercised.keys()):
                report.failures.append(
                    _of_the_run(rule, "unreached", "it is supported, but the run never exercised it")
                )
        if report.ok:
            seen = {one.finding.rule for one in report.known_deviations}
            report.fixed_deviations = sorted(report.implementation.known_deviations - seen)


def _of_the_run(rule: str, kind: Kind, message: str) -> Witnessed:
    return Witnessed(Finding(rule, kind, message), occurrences=1)
