"""A check's report in the terminal."""

from collections.abc import Iterator
from textwrap import fill, indent

from rich.console import Console
from rich.text import Text

from trajspec_conformance.check.report import Report
from trajspec_conformance.profile import Profile
from trajspec_conformance.render.text import counted, printable
from trajspec_conformance.render.witness import describe

STYLES = {"FAIL": "bold red", "PASS": "bold green"}


def say(label: str, headline: str, details: str = "", *, stderr: bool = False) -> None:
    """Nothing here is read as markup, and nothing is wrapped: a command must stay one line."""
    text = Text.assemble((label, STYLES.get(label, "bold yellow")), " ", (printable(headline), "bold"))
    body = f"\n{indent(printable(details), '  ')}\n" if details else ""
    Console(stderr=stderr, soft_wrap=True).print(text + Text(body))


def show_report(report: Report) -> None:
    # After a failure the rest is a line each, so that the failure has the screen.
    if report.profile:
        say("PROFILE", "measured on made-up sessions", "\n".join(_profile(report.profile)))
    for shown in report.known_deviations:
        say("KNOWN DEVIATION", shown.finding.rule, describe(shown, with_tree=False) if report.ok else "")
    for shown in report.waived:
        say("WAIVED", shown.finding.rule, describe(shown, with_tree=False) if report.ok else "")
    for shown in report.failures:
        say("FAIL", f"{shown.finding.rule} ({shown.finding.kind})", describe(shown, with_tree=report.level == "exact"))
    for name in report.fixed_deviations:
        say("FIXED", f"{name} no longer shows; it need not be excused")
    for note in report.implementation.notes:
        say("NOTE", note)
    if report.unsupported:
        rules = dict.fromkeys(rule for rules in report.unsupported.values() for rule in rules)
        say(
            "UNSUPPORTED",
            ", ".join(report.unsupported),
            fill(f"not checked: {', '.join(rules)}", 100, break_on_hyphens=False) if rules else "",
        )
    name = f"{report.implementation.name} {report.implementation.version}".strip()
    say("PASS" if report.ok else "FAIL", f"{name} at level {report.level}: {', '.join(_totals(report))}")


def _profile(profile: Profile) -> Iterator[str]:
    yield from (f"{name + ':':<11}{outcome}" for name, outcome in profile.behaviours.items())
    if profile.trained_share is not None:
        yield f"trains {profile.trained_share:.1%} of the tokens sampled"
    if profile.exported_per_trained is not None:
        yield f"exports {profile.exported_per_trained:.2f} tokens for each that it trains"


def _totals(report: Report) -> Iterator[str]:
    yield counted(len(report.failures), "failure")
    if report.known_deviations:
        yield counted(len(report.known_deviations), "known deviation")
    if report.waived:
        yield f"{len(report.waived)} waived"
    yield counted(len(report.cases), "case")
    yield counted(report.operations, "operation")
    yield f"{len(report.exercised)} rules and laws exercised"
    yield f"seed {report.seed}" + (" (stopped early)" if report.stopped_early else "")
