"""A check's report as JSON, and as JUnit XML."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from attrs import asdict

from trajspec_conformance.check.report import CaseResult, Cause, Report
from trajspec_conformance.render.cause import OUTCOME_NOTES, describe, pointer
from trajspec_conformance.render.saved_traces import witness_lines
from trajspec_conformance.render.text import one_line, paragraph
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.plain import SPACED, dumps


def as_json(report: Report) -> str:
    declared = report.implementation
    document = {
        "ok": report.ok,
        "implementation": {"name": declared.name, "version": declared.version, "notes": declared.notes},
        "level": report.level,
        "seed": report.seed,
        "stopped_early": report.stopped_early,
        "cases": len(report.cases),
        "operations": report.operations,
        "failures": [_cause_json(one) for one in report.failures],
        "known_deviations": [_cause_json(one) for one in report.known_deviations],
        "fixed_deviations": report.fixed_deviations,
        "waived": [_cause_json(one) | {"reason": one.reason} for one in report.waived],
        "unsupported": [{"capability": name, "rules": rules} for name, rules in report.unsupported.items()],
        "not_judged": report.not_judged,
        "exercised": report.exercised,
        "profile": report.profile and asdict(report.profile),
        "notes": report.notes,
        "never_ran": None if report.never_ran is None else [asdict(one) for one in report.never_ran],
        "against": report.against,
    }
    return dumps(document, SPACED) + "\n"


def as_junit(report: Report, replays: Sequence[str | None]) -> str:
    """`replays` has the command for each failure. A cause fails in its first case, and the later ones point to that."""
    of_the_run = (
        CaseResult(f"{cause.finding.kind}/{cause.finding.rule}", "failed", (position,))
        for position, cause in enumerate(report.failures)
        if not cause.case
    )
    name = one_line(f"trajspec.{report.implementation.name}")
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=name, errors="0")
    shown_in: dict[int, str] = {}
    for case in (*report.cases, *of_the_run):
        element = ElementTree.SubElement(suite, "testcase", classname=name, name=one_line(case.name))
        if new := [at for at in case.failures if at not in shown_in]:
            shown_in.update(dict.fromkeys(new, case.name))
            rules = one_line(", ".join(report.failures[at].finding.rule for at in new))
            screens = (describe(report.failures[at], replays[at], with_tree=report.level == "exact") for at in new)
            ElementTree.SubElement(element, "failure", message=rules).text = "\n\n".join(map(paragraph, screens))
        elif case.failures:
            pointers = "; ".join(pointer(report.failures[at], shown_in[at]) for at in case.failures)
            ElementTree.SubElement(element, "skipped", message=pointers)
        elif case.outcome == "unsupported":
            ElementTree.SubElement(element, "skipped", message="unsupported")
        elif case.outcome == "excused":
            ElementTree.SubElement(element, "system-out").text = OUTCOME_NOTES["excused"]
    totals = Counter(element.tag for element in suite.iter())
    suite.attrib |= {"tests": str(len(suite)), "failures": str(totals["failure"]), "skipped": str(totals["skipped"])}
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _cause_json(cause: Cause) -> Line:
    finding = cause.finding
    said = {"rule": finding.rule, "kind": finding.kind, "message": finding.message, "laws": cause.laws}
    return said | {
        "needs": cause.needs,
        "case": cause.case,
        "occurrences": cause.occurrences,
        "trace": witness_lines(cause),
    }
