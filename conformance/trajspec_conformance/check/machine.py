"""Running a machine the same way everywhere: seeded, with no deadline, health check or database."""

from collections.abc import Callable
from contextlib import ExitStack

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from trajspec_conformance.check.suite import OpenTrial


class TrialMachine(RuleBasedStateMachine):
    """Findings stay in the trial and are shrunk as a trace, so the search can go on past a waived or known one."""

    def __init__(self, open_trial: OpenTrial) -> None:
        super().__init__()
        self._exit = ExitStack()
        self.trial = self._exit.enter_context(open_trial())

    def teardown(self) -> None:
        self._exit.close()


def run_machine(build: Callable[[], TrialMachine], seed: int, *, runs: int, steps: int) -> None:
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=runs,
        stateful_step_count=steps,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    run_state_machine_as_test(hypothesis.seed(seed)(build), settings=settings)  # type: ignore[arg-type]
