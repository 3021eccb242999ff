"""What the machines of both subjects share, and how `check` runs one."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from typing import Protocol

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, run_state_machine_as_test

from trajspec_conformance.check.dice import Dice, Usage
from trajspec_conformance.check.suite import Machine, OpenTrial
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.trace.operations import Operation

BASE, BOLDEST = 96, 4
"""Hypothesis mixes the integers of whatever modules are loaded into its draws, but none below 100. So with digits in
this base a seed gives the same rolls under the command and under pytest."""

_digits = st.sampled_from(range(BASE))
rolls = st.builds(
    lambda boldness, high, low: (boldness * BASE + high) * BASE + low,
    st.sampled_from(range(BOLDEST + 1)),
    _digits,
    _digits,
)
"""The one draw of a step. A smaller roll gives smaller and plainer details."""


class Referee(Protocol):
    """Whoever runs a machine: `check`, or Hypothesis in a user's own tests."""

    def open_trial(self) -> Trial: ...

    def dice(self, roll: int) -> Dice: ...

    def after_step(self, play_pending: Callable[[], None]) -> None: ...

    def close_trial(self) -> None: ...


class TrialMachine(RuleBasedStateMachine):
    def __init__(self, referee: Referee) -> None:
        super().__init__()
        self.referee, self.trial = referee, referee.open_trial()
        self._pending: list[Operation] = []

    def play(self, *operations: Operation) -> None:
        """They are sent to the implementation, and its answers are judged."""
        self._pending += operations

    @invariant()
    def every_answer_is_right(self) -> None:
        self.referee.after_step(self.play_pending)

    def play_pending(self) -> None:
        pending, self._pending = self._pending, []
        self.trial.play(pending)

    def teardown(self) -> None:
        self.play_pending()
        self.referee.close_trial()


def dice_of(roll: int) -> Dice:
    """They depend on the roll alone, so that Hypothesis can shrink a run and play it again."""
    return Dice(roll, roll // BASE**2 / BOLDEST)


class _Searching:
    """Findings stay in the trial and are shrunk as a trace, so the search can go on past a waived or known one.

    No run is played twice. So the dice can remember, from run to run, which options have had their turn.
    """

    def __init__(self, open_trial: OpenTrial, seed: int) -> None:
        self._open_trial, self._salts = open_trial, count(seed << 20)
        self._exit = ExitStack()
        self._usage: Usage = {}

    def open_trial(self) -> Trial:
        return self._exit.enter_context(self._open_trial())

    def dice(self, roll: int) -> Dice:
        return Dice(next(self._salts) << 20 | roll, usage=self._usage)

    def after_step(self, play_pending: Callable[[], None]) -> None:
        """A whole run is sent at once, which is quicker."""

    def close_trial(self) -> None:
        self._exit.close()


def search(machine: Machine, open_trial: OpenTrial, seed: int) -> None:
    """One round."""
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=machine.runs,
        stateful_step_count=machine.steps,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    arguments = _Searching(open_trial, seed), *machine.arguments()
    with warnings.catch_warnings():
        # Hypothesis asks the garbage collector who holds its own generator, and `rare_garbage_scans` hides the holder.
        warnings.filterwarnings("ignore", "It looks like `register_random`", module="hypothesis")
        run_state_machine_as_test(hypothesis.seed(seed)(lambda: machine.kind(*arguments)), settings=settings)  # type: ignore[arg-type]
