"""What tests in several folders share."""

import re
from contextlib import contextmanager

from trajspec_conformance.check.run import Check, Options
from trajspec_conformance.wire.implementation import Implementation, InProcess
from trajspec_conformance.wiring import suite_for
from trajspec_conformance.worker import host_for


def in_process(adapter):
    """Without its literals: the catalogue's would be those of all its faults."""
    return InProcess(host_for(adapter, without=["literals"]))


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


def broken_links(page):
    """The relative links of a Markdown page whose file or heading does not exist."""

    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / (name or page.name)
        return target.exists() and (not anchor or anchor in _anchors(target))

    return [link for link in re.findall(r"\]\((?!https?:)([^)]+)\)", _prose(page)) if not resolves(link)]


def _prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def _anchors(page):
    headings = re.findall(r"^#+ (.+)$", _prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
