"""A check's report as files: JSON, JUnit XML, and a trace for each failure."""

import hashlib
import json
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from attrs import asdict

from trajspec_conformance.check.report import CaseResult, Report, Witnessed
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.render.text import printable
from trajspec_conformance.render.witness import describe
from trajspec_conformance.trace import Line

DEFAULT_SAVE_FOLDER = Path(".trajspec")


def write(path: Path, text: str | Iterable[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as file:
            file.writelines([text] if isinstance(text, str) else text)
    except OSError as error:
        raise CannotJudge(f"cannot write {path}: {error.strerror}") from None


def as_json_lines(lines: Iterable[Line]) -> str:
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def save_traces(failures: Sequence[Witnessed], folder: Path, replay_options: Sequence[str]) -> None:
    """Named by content, so that no run overwrites another's."""
    for failure in (one for one in failures if one.trace):
        text = as_json_lines(failure.trace)
        path = folder / f"{failure.finding.rule}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.jsonl"
        write(path, text)
        failure.replay = shlex.join(["trajspec", "replay", str(path), *replay_options])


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
        "failures": [_witnessed(one) for one in report.failures],
        "known_deviations": [_witnessed(one) for one in report.known_deviations],
        "fixed_deviations": report.fixed_deviations,
        "waived": [_witnessed(one) | {"reason": one.reason} for one in report.waived],
        "unsupported": [{"capability": name, "rules": rules} for name, rules in report.unsupported.items()],
        "exercised": dict(sorted(report.exercised.items())),
        "profile": report.profile and asdict(report.profile),
    }
    return json.dumps(document) + "\n"


def _witnessed(one: Witnessed) -> Line:
    said = {"rule": one.finding.rule, "kind": one.finding.kind, "message": one.finding.message, "laws": one.laws}
    return said | {"case": one.case, "occurrences": one.occurrences, "trace": one.trace}


def as_junit(report: Report) -> str:
    of_the_run = (
        CaseResult(f"{one.finding.kind}/{one.finding.rule}", [one], "failed") for one in report.failures if not one.case
    )
    cases = [*report.cases, *of_the_run]
    outcomes = [case.outcome for case in cases]
    totals = {"tests": len(cases), "failures": outcomes.count("failed"), "skipped": outcomes.count("unsupported")}
    name = printable(f"trajspec.{report.implementation.name}")
    suite = ElementTree.Element("testsuite", {key: str(total) for key, total in totals.items()}, name=name, errors="0")
    screens = {id(one): printable(describe(one, with_tree=report.level == "exact")) for one in report.failures}
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(case.name))
        if case.failures:
            rules = printable(", ".join(one.finding.rule for one in case.failures))
            failure = ElementTree.SubElement(element, "failure", message=rules)
            failure.text = "\n\n".join(screens[id(one)] for one in case.failures)
        elif case.outcome == "unsupported":
            ElementTree.SubElement(element, "skipped", message="unsupported")
        elif case.outcome == "excused":
            ElementTree.SubElement(element, "system-out").text = "shows a known deviation or a waived rule"
    root = ElementTree.Element("testsuites")
    root.append(suite)
    return ElementTree.tostring(root, encoding="unicode") + "\n"
