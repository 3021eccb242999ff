"""A whole check, from the first case to the report. The command and pytest both drive a `Check`."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import count
from types import MappingProxyType

from attrs import define, evolve, field, frozen

from trajspec_conformance.check.causes import Causes
from trajspec_conformance.check.excuses import Excuses
from trajspec_conformance.check.finding import NONDETERMINISTIC, Finding
from trajspec_conformance.check.garbage import rare_garbage_scans
from trajspec_conformance.check.report import Branch, CaseResult, Cause, Profile, Report
from trajspec_conformance.check.suite import PROFILE, SEARCH, Suite, Sweep
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.check.waivers import Waiver
from trajspec_conformance.check.witness import HangDidNotRecur
from trajspec_conformance.errors import CannotJudge, require_share
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.decoding import convert
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.implementation import Implementation

MAX_HALTS = {"hang": 2, "crash": 10}
"""A hang costs the time limit and a dead process a restart, so a run ends after a few."""
BATCH_OPERATIONS = 100
"""The short traces of a sweep are sent together, so that the implementation works while its answers are judged."""


@frozen(kw_only=True)
class Options:
    seed: int = 0
    strict: bool = False
    fail_fast: bool = False
    waivers: Sequence[Waiver] = ()
    search_seconds: float = 0
    max_loss: float | None = None  # Of the tokens in the sessions of the profile.
    cases: Sequence[Case] | None = None  # In place of the suite's.
    progress: Callable[[str], None] = lambda _: None


class Check:
    """Plays the cases in order, and only as far as it is asked to.

    If a hang cannot be brought back, the run starts again in a fresh process. In that second run any hang counts. A run
    that has already failed goes on instead, since what it found might not show a second time.
    """

    def __init__(self, implementation: Implementation, suite: Suite, options: Options) -> None:
        self._implementation, self._suite, self._options = implementation, suite, options
        require_share(options.max_loss)
        if options.max_loss is not None and "round_trip" in suite.unsupported:
            raise CannotJudge("--max-loss is held against the round trip, which this gateway does not support")
        self._run = _Run(implementation, suite, options, unconfirmed_hang=None)

    @property
    def failures(self) -> Sequence[Cause]:
        """Those found so far."""
        return self._run.causes.failures

    def result(self, position: int) -> CaseResult | None:
        """Of the case at that position. None if the run stopped before it."""
        while len(self._run.results) <= position:
            if not self._advance():
                return None
        return self._run.results[position]

    def report(self) -> Report:
        while self._advance():
            pass
        return self._run.report()

    def _advance(self) -> bool:
        try:
            return self._run.play_next()
        except HangDidNotRecur as hang:
            self._implementation.close()
            self._run = _Run(self._implementation, self._suite, self._options, unconfirmed_hang=str(hang))
            return True


@define
class _Tally:
    """Of one case, which may take many trials."""

    failures: dict[int, None] = field(factory=dict)
    has_findings: bool = False
    exercised: bool = False


class _Run:
    def __init__(
        self, implementation: Implementation, suite: Suite, options: Options, unconfirmed_hang: str | None
    ) -> None:
        self._implementation, self._suite, self._options = implementation, suite, options
        self._declared = implementation.capabilities
        self._notes = [] if unconfirmed_hang is None else [f"the run was started again after {unconfirmed_hang}"]
        waivers = options.waivers if implementation.against is None else ()
        self._notes += ["waivers excuse no difference between two versions"] * (len(options.waivers) > len(waivers))
        self._excuses = Excuses(suite, self._declared.known_deviations, waivers, strict=options.strict)
        self.causes = Causes(implementation, suite, self._excuses, doubts_hangs=unconfirmed_hang is None)
        # To measure slows the implementation down, which may be what made it hang.
        if unconfirmed_hang is None and (suite.is_cheap_to_measure or options.search_seconds):
            implementation.inspect("measure")
        self.results: list[CaseResult] = []
        self._pending = self._cases()
        self._unchecked = {rule for rules in suite.unsupported.values() for rule in rules}
        self._exercised: Counter[str] = Counter()
        self._not_compared: set[str] = set()
        self._halts: Counter[str] = Counter()
        self._operations = 0
        self._profile: Profile | None = None

    def play_next(self) -> bool:
        if self._stopped or (pending := next(self._pending, None)) is None:
            return False
        case, round_number = pending
        name = f"{case.name}-{round_number + 1}" if round_number else case.name
        self._options.progress(name)
        tally = _Tally()
        if case is SEARCH:
            from trajspec_conformance.check.machine import search

            seed = self._options.seed + (round_number << 32)
            with nullcontext() if round_number else rare_garbage_scans():  # Hypothesis begins with a whole scan.
                search(self._suite.machine(), lambda: self._trial(case, tally), seed)
        elif isinstance(case, Sweep):
            self._sweep(case, tally)
        elif case is PROFILE:
            self._profile = self._suite.profile(lambda: self._trial(case, tally))
        else:
            with self._trial(case, tally) as trial:
                trial.play(case.operations)

        if tally.has_findings:
            self.results.append(CaseResult(name, "failed" if tally.failures else "excused", tuple(tally.failures)))
        else:
            supported = tally.exercised and not self._unchecked.intersection(case.rules[:1])
            self.results.append(CaseResult(name, "passed" if supported else "unsupported"))
        return True

    def report(self) -> Report:
        self.causes.forget_history()
        failures = [*self.causes.failures]
        if not self._stopped:
            failures += (Cause(finding=finding) for finding in self._excuses.bad_waivers())
            failures += (Cause(finding=finding) for finding in self._past_the_loss_budget(failures))
        if not failures:  # A failure can end every trace early, and would then be reported as many.
            failures += (Cause(finding=finding) for finding in self._unreached())
        unjudged = self._suite.laws_of_fields - self._exercised.keys()
        unmeasured = self._profile.not_checked if self._profile else ()
        fixed = self._declared.known_deviations - self._excuses.known_deviations.keys()
        return Report(
            implementation=self._declared,
            level=self._suite.level,
            seed=self._options.seed,
            failures=tuple(failures),
            known_deviations=tuple(self._excuses.known_deviations.values()),
            fixed_deviations=() if failures else tuple(sorted(fixed)),
            waived=tuple(self._excuses.waived.values()),
            unsupported=MappingProxyType(dict(self._suite.unsupported)),
            not_judged=() if self._stopped else (*sorted(unjudged | self._not_compared), *unmeasured),
            exercised=MappingProxyType(dict(sorted(self._exercised.items()))),
            cases=tuple(self.results),
            operations=self._operations,
            stopped_early=self._stopped,
            profile=self._profile,
            notes=(*self._notes, *self._suite.notes()),
            never_ran=None if failures else self._never_ran(),
            against=self._implementation.against,
        )

    @property
    def _stopped(self) -> bool:
        worn_out = any(self._halts[how] >= most for how, most in MAX_HALTS.items())
        unsteady = any(cause.finding.kind == NONDETERMINISTIC for cause in self.causes.failures)
        return bool(self.causes.failures) and (worn_out or unsteady or self._options.fail_fast)

    def _sweep(self, sweep: Sweep, tally: _Tally) -> None:
        for batch in _batches(sweep.traces()):
            if self._stopped:
                return
            with self._trial(sweep, tally) as trial:
                trial.play(operation for trace in batch for operation in trace)
            for trace in batch if trial.over and batch[1:] else ():  # An error in one must not cost the others.
                with self._trial(sweep, tally) as trial:
                    trial.play(trace)

    def _never_ran(self) -> tuple[Branch, ...] | None:
        listed = self._implementation.inspect("never_ran").get("never_ran")
        return None if listed is None else convert(listed, tuple[Branch, ...])

    def _cases(self) -> Iterator[tuple[Case, int]]:
        """Each with the number of its round. Only the search has more than one."""
        for case in self._suite.cases() if self._options.cases is None else self._options.cases:
            deadline = time.monotonic() + (self._options.search_seconds if case is SEARCH else 0)
            for round_number in count():
                yield case, round_number
                if time.monotonic() >= deadline:
                    break

    @contextmanager
    def _trial(self, case: Case, tally: _Tally) -> Iterator[Trial]:
        trial = self._suite.new_trial()
        trial.over = self._stopped
        yield trial
        trial.play(list(self._suite.closing(trial.operations)))
        self._exercised += trial.judge.exercised
        self._operations += len(trial.steps)
        self._halts.update(step.answer.halted for step in trial.steps if step.answer.halted)
        self._not_compared.update(*(step.not_compared for step in trial.steps))
        tally.exercised |= any(trial.judge.exercised.values())
        tally.has_findings |= any(step.findings for step in trial.steps)
        self._suite.notice(trial.operations)
        about = evolve(case, rules=(*case.rules, *sorted(trial.about))) if trial.about else case
        try:
            for position in self.causes.group(about, trial.steps):
                tally.failures[position] = None
                if self._options.fail_fast:
                    break
        except HangDidNotRecur as hang:
            if not self.causes.failures:
                raise
            self._notes.append(f"{case.name} was not judged to its end, because of {hang}")

    def _past_the_loss_budget(self, failures: Sequence[Cause]) -> list[Finding]:
        budget, trained = self._options.max_loss, self._profile.trained_share if self._profile else None
        if budget is None or (failures if trained is None else round(1 - trained, 9) <= budget):
            return []
        lost = "give no sound answer" if trained is None else f"lose {1 - trained:.1%} of their tokens"
        return [Finding("max-loss", "loss", f"the sessions of the profile {lost}, and {budget:.1%} may be lost")]

    def _unreached(self) -> Iterator[Finding]:
        for rule in sorted(self._suite.rules - self._suite.laws_of_fields - self._unchecked - self._exercised.keys()):
            yield Finding(rule, "unreached", "it is supported, but the run never exercised it")


def _batches(traces: Iterable[Sequence[Operation]]) -> Iterator[list[Sequence[Operation]]]:
    batch: list[Sequence[Operation]] = []
    for trace in traces:
        batch.append(trace)
        if sum(map(len, batch)) >= BATCH_OPERATIONS:
            yield batch
            batch = []
    yield from [batch] * bool(batch)
