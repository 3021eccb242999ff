"""The stateful machines, for a user's own Hypothesis tests."""

from collections.abc import Callable
from contextlib import chdir
from typing import Any, Unpack

from attrs import evolve
from hypothesis import note

from trajspec_conformance.check.causes import Causes
from trajspec_conformance.check.dice import Dice
from trajspec_conformance.check.excuses import Excuses
from trajspec_conformance.check.machine import dice_of
from trajspec_conformance.check.suite import SEARCH
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.check.witness import Sighting
from trajspec_conformance.invocation import Arguments, Invocation, invoke
from trajspec_conformance.manager.protocol import Adapter
from trajspec_conformance.render.text import one_line
from trajspec_conformance.trace.case import Case
from trajspec_conformance.wire.implementation import InProcess


def state_machine(impl: str | Adapter | None = None, **arguments: Unpack[Arguments]) -> type[Any]:
    """A `RuleBasedStateMachine` for a manager or for a gateway. Bind its `TestCase` to a name, or subclass it."""
    if arguments.get("max_loss") is not None:
        raise TypeError("max_loss is held against the profile, which only conformance_tests and the command measure")
    invocation = invoke(impl, arguments)
    machine = invocation.suite.machine()

    class Machine(machine.kind):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            super().__init__(_Asserting(invocation), *machine.arguments())

    Machine.__name__ = Machine.__qualname__ = machine.kind.__name__
    return Machine


class _Asserting:
    """Referees one run. A finding fails it at once, and Hypothesis does the shrinking."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation, self._trial = invocation, invocation.suite.new_trial()
        self._excuses = self._new_excuses()
        self._judged, self._has_failed = 0, False

    def open_trial(self) -> Trial:
        return self._trial

    def dice(self, roll: int) -> Dice:
        return dice_of(roll)

    def after_step(self, play_pending: Callable[[], None]) -> None:
        play_pending()
        self._require_right_answers()

    def close_trial(self) -> None:
        try:
            if not self._has_failed:
                self._trial.play(list(self._invocation.suite.closing(self._trial.operations)))
                self._require_right_answers()
        finally:
            if isinstance(self._invocation.implementation, InProcess):
                self._invocation.implementation.close()  # Or a gateway would go on listening in the user's process.

    def __repr__(self) -> str:
        """The failure as `check` would show it. Hypothesis asks for this only of the run that it reports."""
        causes = Causes(
            self._invocation.implementation, self._invocation.suite, self._new_excuses(), doubts_hangs=False
        )
        first = next(causes.group(self._case, self._trial.steps))
        with chdir(self._invocation.target.folder):
            return self._invocation.in_full(causes.failures[first])

    @property
    def _case(self) -> Case:
        return evolve(SEARCH, rules=tuple(sorted(self._trial.about)))

    def _new_excuses(self) -> Excuses:
        implementation, options = self._invocation.implementation, self._invocation.options
        declared = implementation.capabilities.known_deviations
        return Excuses(self._invocation.suite, declared, options.waivers, strict=options.strict)

    def _require_right_answers(self) -> None:
        steps, start = self._trial.steps, self._judged
        self._judged = len(steps)
        for position in range(start, len(steps)):
            for finding in steps[position].findings:
                if not self._excuses.excuse(Sighting(self._case, steps, position, finding)):
                    self._has_failed = True
                    note(self)
                    raise AssertionError(one_line(f"{finding.rule} ({finding.kind}): {finding.message}"))
