"""A check's report in the terminal."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap

from trajspec_conformance.check.report import Branch, Profile, Report
from trajspec_conformance.render.cause import describe, headline
from trajspec_conformance.render.console import say
from trajspec_conformance.words import counted, elided, not_judged

MOST_BRANCHES = 12


def show(report: Report, replays: Sequence[str | None]) -> None:
    """`replays` has the command for each failure."""
    if report.profile:
        tokenizer = report.implementation.tokenizer
        say(
            "PROFILE",
            f"measured on made-up sessions{f', with {tokenizer}' if tokenizer else ''}",
            _profile(report.profile),
        )
    # After a failure these are a line each, so that the failure has the screen.
    for label, causes in (("KNOWN DEVIATION", report.known_deviations), ("WAIVED", report.waived)):
        for cause in causes:
            say(label, cause.finding.rule, describe(cause) if report.ok else ())
    for cause, replay in zip(report.failures, replays, strict=True):
        say("FAIL", headline(cause), describe(cause, replay, with_tree=report.level == "exact"))
    for name in report.fixed_deviations:
        say("FIXED", f"{name} no longer shows; it need not be excused")
    for note in (*report.implementation.notes, *report.notes):
        say("NOTE", note)
    if report.unsupported:
        rules = dict.fromkeys(rule for rules in report.unsupported.values() for rule in rules)
        say(
            "UNSUPPORTED",
            ", ".join(report.unsupported),
            wrap(f"not checked: {', '.join(rules)}", 100, break_on_hyphens=False) if rules else (),
        )
    if report.never_ran:
        say("NEVER RAN", "these branches of the implementation were not checked", _branches(report.never_ran))
    judged = f"at level {report.level}" if report.against is None else f"against {report.against}, laws and rules aside"
    name = f"{report.implementation.name} {report.implementation.version}".strip()
    say(
        "PASS" if report.ok else "FAIL", f"{name} {judged}: {', '.join(_totals(report))}{not_judged(report.not_judged)}"
    )


def _branches(branches: Sequence[Branch]) -> list[str]:
    """Their files are named from the current folder, if they lie in it."""
    here = f"{Path.cwd()}{os.sep}"
    return elided([f"{one.file.removeprefix(here)}:{one.line}: {one.text[:100]}" for one in branches], MOST_BRANCHES)


def _profile(profile: Profile) -> Iterator[str]:
    width = max(map(len, profile.behaviours)) + 2
    yield from (f"{name + ':':<{width}}{outcome}" for name, outcome in profile.behaviours.items())
    if profile.trained_share is not None:
        yield f"trains {profile.trained_share:.1%} of the tokens sampled"
    yield from (f"loses {loss.share:.1%}: {loss.cause}" for loss in profile.causes)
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
    if report.against is None:
        yield f"{len(report.exercised)} rules and laws exercised"
    if report.never_ran:
        yield f"{len(report.never_ran)} {'branch' if len(report.never_ran) == 1 else 'branches'} never ran"
    yield f"seed {report.seed}" + (" (stopped early)" if report.stopped_early else "")
