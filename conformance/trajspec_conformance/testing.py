"""The check as pytest tests in a user's own repository.

It is the very run of `trajspec check`. Each test lets that run go on as far as its own case, and reports that case. The
last test reports what only the whole run can show. A cause fails in full in the first test that meets it, and the later
ones are skipped with a pointer to that test.
"""

import atexit
import gc
import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import chdir
from typing import Unpack

import pytest
from attrs import evolve

from trajspec_conformance.check.garbage import rare_garbage_scans
from trajspec_conformance.check.report import Cause
from trajspec_conformance.check.run import Check
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.invocation import Arguments, Invocation, invoke
from trajspec_conformance.manager.protocol import Adapter
from trajspec_conformance.render.cause import OUTCOME_NOTES, pointer
from trajspec_conformance.render.text import one_line, paragraph
from trajspec_conformance.trace.case import Case
from trajspec_conformance.words import not_judged

WHOLE_RUN = Case("whole-run")


def conformance_tests(impl: str | Adapter | None = None, **arguments: Unpack[Arguments]) -> Callable[..., None]:
    """A test for each case. Bind it to a name that starts with `test_`."""
    invocation = invoke(impl, arguments)
    cases = list(invocation.suite.cases())
    atexit.register(gc.freeze)  # Or the interpreter scans every object once more on its way out.
    tests = _Tests(invocation, cases)

    @pytest.mark.parametrize("case", [*cases, WHOLE_RUN], ids=lambda case: case.name)
    def test_conformance(case: Case, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> None:
        # A fixture may have left the folder that adapters and sources are named from.
        with chdir(invocation.target.folder), rare_garbage_scans():
            tests.run(case, request, tmp_path_factory)

    return test_conformance


class _Tests:
    def __init__(self, invocation: Invocation, cases: Sequence[Case]) -> None:
        self._invocation, self._implementation, self._cases = invocation, invocation.implementation, cases
        self._check: Check | None = None
        self._positions: dict[int, int] = {}  # Of each case that is played, by its `id`.
        self._broke_off: str | None = None  # The test in which the run raised.

    def run(self, case: Case, request: pytest.FixtureRequest, temporary: pytest.TempPathFactory) -> None:
        if self._broke_off not in (None, case.name):
            pytest.skip(f"not run: the check broke off in {self._broke_off}")
        if self._broke_off:
            pytest.fail("the check has broken off", pytrace=False)
        self._broke_off = case.name
        try:
            failures, note = self._outcome(self._check or self._start(request), case, request)
        except CannotJudge as error:
            raise pytest.fail.Exception(paragraph([f"cannot judge: {error}"]), pytrace=False) from None
        self._broke_off = None

        first_tests = [_first_test_of(cause, case.name, request, temporary) for cause in failures]
        if new := [cause for cause, test in zip(failures, first_tests, strict=True) if test == case.name]:
            pytest.fail("\n\n".join(map(self._invocation.in_full, new)), pytrace=False)
        if failures:
            pytest.skip("; ".join(map(pointer, failures, first_tests)))
        if note == OUTCOME_NOTES["excused"]:
            raise pytest.xfail.Exception(note, pytrace=False)
        if note:
            pytest.skip(note)

    def _start(self, request: pytest.FixtureRequest) -> Check:
        """Cases that were deselected are left out, unless the whole run is to be judged."""
        request.config.add_cleanup(self._implementation.close)
        siblings = (item for item in request.session.items if getattr(item, "function", None) is request.function)
        selected = {id(item.callspec.params["case"]) for item in siblings if isinstance(item, pytest.Function)}
        cases = [case for case in self._cases if selected & {id(case), id(WHOLE_RUN)}]
        self._positions = {id(case): position for position, case in enumerate(cases)}
        self._check = Check(self._implementation, self._invocation.suite, evolve(self._invocation.options, cases=cases))
        return self._check

    def _outcome(self, check: Check, case: Case, request: pytest.FixtureRequest) -> tuple[Sequence[Cause], str | None]:
        if case is WHOLE_RUN:
            report = check.report()
            self._implementation.close()
            if report.not_judged and (terminal := request.config.pluginmanager.get_plugin("terminalreporter")):
                line = one_line(f"trajspec: {report.implementation.name}{not_judged(report.not_judged)}")
                request.config.add_cleanup(lambda: terminal.write_line(line))
            return report.failures, None
        result = check.result(self._positions[id(case)])
        if result is None:
            # Under pytest-xdist no other test may get to hear of the failures that stopped this process's run.
            return check.failures, None
        return [check.failures[position] for position in result.failures], OUTCOME_NOTES.get(result.outcome)


def _first_test_of(cause: Cause, test: str, request: pytest.FixtureRequest, temporary: pytest.TempPathFactory) -> str:
    """Which test shows this cause in full. The first to ask does, and a link on disk tells pytest-xdist's workers."""
    folder = temporary.getbasetemp().parent if hasattr(request.config, "workerinput") else temporary.getbasetemp()
    identity = request.node.nodeid.partition("[")[0], cause.finding.rule, cause.finding.kind, cause.case
    link = folder / f"trajspec-{hashlib.sha256(repr(identity).encode()).hexdigest()}"
    try:
        link.symlink_to(test)
    except FileExistsError:
        return os.readlink(link)  # noqa: PTH115 - the name of a test, and not a path
    return test
