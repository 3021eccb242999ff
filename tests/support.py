"""A check in this process, with the adapter under the debugger's eyes."""

from contextlib import contextmanager

from trajspec_conformance.check.run import Check, Options
from trajspec_conformance.wire.implementation import Implementation, InProcess
from trajspec_conformance.wiring import suite_for
from trajspec_conformance.worker import host_for


def in_process(adapter):
    return InProcess(host_for(adapter))


@contextmanager
def _running(adapter):
    with adapter if isinstance(adapter, Implementation) else in_process(adapter) as implementation:
        yield implementation


def check(adapter, level=None, **options):
    """The report of a run. Given `cases`, it still has to exercise every rule."""
    with _running(adapter) as implementation:
        return Check(implementation, suite_for(implementation, level), Options(**options)).report()


def check_only(adapter, cases, level=None, **options):
    """The report of some cases, which need not exercise any rule."""
    with _running(adapter) as implementation:
        suite = suite_for(implementation, level)
        suite.rules = frozenset()
        return Check(implementation, suite, Options(cases=list(cases), **options)).report()


def blamed(causes):
    return [cause.finding.rule for cause in causes]
