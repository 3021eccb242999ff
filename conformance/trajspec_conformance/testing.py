"""The whole suite as pytest tests in a user's own repository."""

from collections.abc import Callable
from pathlib import Path

import pytest

from trajspec_conformance.adapters.protocol import Adapter, Level
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.cases.script import Script
from trajspec_conformance.check.report import Witnessed
from trajspec_conformance.check.run import SEARCH, Checker
from trajspec_conformance.check.waivers import read_waivers
from trajspec_conformance.render.files import DEFAULT_SAVE_FOLDER, save_traces
from trajspec_conformance.render.text import printable
from trajspec_conformance.render.witness import describe
from trajspec_conformance.wire.implementation import Implementation, InProcess, start

WAIVERS = Script("waivers-are-needed", (), ())


def conformance_tests(
    impl: str | Adapter | None = None,
    *,
    source: str | Path | None = None,
    module: str | None = None,
    command: str | None = None,
    level: Level | None = None,
    seed: int = 0,
    strict: bool = False,
    waivers: str | Path | None = None,
    time_limit: float | None = None,
    in_process: bool = False,
) -> Callable[..., None]:
    """A test for each case. Bind it to a name that starts with `test_`.

    The arguments are those of `trajspec check`. An adapter object, or `in_process`, runs under the debugger's eyes.
    """
    checkout = Path(source) if source else None
    implementation: Implementation
    if impl is None or (isinstance(impl, str) and not in_process):
        implementation = start(impl, command=command, source=checkout, module=module, time_limit=time_limit)
    else:
        implementation = InProcess(load_adapter(impl, checkout, module) if isinstance(impl, str) else impl)
    with implementation:  # Closed again, as pytest may collect these tests and run none.
        waived = read_waivers(Path(waivers)) if waivers else ()
        checker = Checker(implementation, level=level, seed=seed, strict=strict, waivers=waived)
    scripts = list(checker.suite.scripts())

    def fail_on(failures: list[Witnessed]) -> None:
        if failures:
            save_traces(failures, DEFAULT_SAVE_FOLDER, implementation.replay_options)
            exact = checker.report.level == "exact"
            screens = (f"{one.finding.rule}\n{describe(one, with_tree=exact)}" for one in failures)
            pytest.fail(printable("\n\n".join(screens)), pytrace=False)

    @pytest.mark.parametrize("case", [*scripts, SEARCH, *([WAIVERS] if waived else [])], ids=lambda case: case.name)
    def test_conformance(case: Script, request: pytest.FixtureRequest) -> None:
        request.config.add_cleanup(implementation.close)
        if checker.stopped:
            pytest.skip("not run: the implementation hung or crashed too often, as the failures above show")
        if case is WAIVERS:
            played = {result.name for result in checker.report.cases}
            for script in (one for one in scripts if one.name not in played):
                checker.play(script)
            return fail_on(checker.bad_waivers())
        result = checker.search() if case is SEARCH else checker.play(case)
        fail_on(result.failures)
        if result.outcome == "unsupported":
            pytest.skip("needs a capability that the implementation lacks")
        if result.outcome == "excused":
            pytest.xfail("shows a known deviation or a waived rule")
        return None

    return test_conformance
