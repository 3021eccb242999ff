"""A replay's report in the terminal."""

from trajspec_conformance.check.replay import ReplayReport
from trajspec_conformance.render.cause import explain
from trajspec_conformance.render.console import say
from trajspec_conformance.words import counted, not_judged


def show(report: ReplayReport) -> None:
    for one in report.findings:
        say("FAIL", f"{one.path}:{one.line}: {one.finding.rule} ({one.finding.kind})", explain(one.finding))
    totals = f"{counted(report.judged, 'answer')} in {counted(report.files, 'file')}"
    if not report.exports:
        totals += ", no export judged"
    if report.skipped:
        skipped = f"{counted(report.skipped, 'line')} skipped"
        say("UNSUPPORTED", f"{skipped}, as the implementation lacks: {', '.join(report.lacking)}")
        totals += f", {skipped}"
    findings = "".join(f"; {rule}: {count}" for rule, count in report.counts.items())
    say("PASS" if report.ok else "FAIL", totals + (findings or not_judged(report.not_judged)))
