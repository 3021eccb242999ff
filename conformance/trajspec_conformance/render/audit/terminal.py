"""The audit in a terminal: totals, causes, the worst sessions, and last the findings and the verdict."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from trajspec_conformance.audit.account import Account
from trajspec_conformance.audit.report import AuditReport, exported_per_trained
from trajspec_conformance.render.audit import wording
from trajspec_conformance.render.console import say
from trajspec_conformance.words import counted, elided

SESSIONS_SHOWN = 5
EXPLANATIONS_SHOWN = 2
LINES_SHOWN = 6


def show(report: AuditReport) -> None:
    totals, predicted = report.figures, "forecast " * report.is_forecast
    fates = {"sampled": totals.sampled, "trained": totals.trained, **dict(totals.lost.most_common())}
    ledger = _table(
        (fate, f"{count:,}", f"{count / (totals.sampled or 1):.1%}", wording.CAUSES.get(fate, ""))
        for fate, count in fates.items()
    )
    say("TOKENS", f"{predicted}of {counted(totals.turns, 'turn')} in {counted(totals.rollouts, 'session')}", ledger)
    per_rollout = f"{wording.ratio(totals.samples_per_rollout)} per rollout (at most {totals.most_samples:,})"
    per_trained = f"{wording.ratio(exported_per_trained(totals))} exported tokens per trained token"
    splits = _table(
        (cause, counted(count, "split"), wording.CAUSES[cause]) for cause, count in totals.splits.most_common()
    )
    say("SAMPLES", f"{predicted}{totals.samples:,}: {per_rollout}, {per_trained}", splits)
    if totals.lower_bound:
        say("WHAT IF", "at other thresholds", _table((*row, "") for row in wording.what_if(totals)))
    for session in report.worst[:SESSIONS_SHOWN]:
        account = session.forecast or session
        if account.lost or account.splits:
            verb = "would lose" if session.forecast else "lost"
            figures = f"{verb} {wording.lost_share(account)}"
            headline = f"{account.file}:{account.line}: {account.sid!r} {figures}, {counted(account.samples, 'sample')}"
            say("SESSION", headline, _details(account))
    if calls := report.skipped_calls:
        listed = elided([*map(wording.skipped, calls)], LINES_SHOWN)
        say("NOTE", f"{counted(len(calls), 'call')} ignored or rejected", listed)
    for note in wording.notes(report):
        say("NOTE", note)
    by_rule = defaultdict(list)
    for problem in (*report.waived, *report.problems):
        label = "WAIVED" if problem.waived else "KNOWN DEVIATION" if problem.kind == "deviation" else "FAIL"
        by_rule[label, problem.rule, problem.kind].append(wording.problem(problem))
    for (label, rule, kind), found in by_rule.items():
        say(label, f"{rule} ({kind}): {counted(len(found), 'finding')}", elided(found, LINES_SHOWN))
    say(report.verdict, wording.verdict(report))


def _details(account: Account) -> Iterator[str]:
    explanations = wording.explanations(account)
    for explanation in islice(explanations, EXPLANATIONS_SHOWN):
        yield explanation.sentence
        for diff in explanation.diffs:
            yield f"  {diff.place}"
            yield f"    was  {diff.same}▸{diff.was}".rstrip()
            yield f"    now  {diff.same}▸{diff.now}".rstrip()
    if more := sum(1 for _ in explanations):
        yield f"... and {more:,} more, which --html and --json show"


def _table(rows: Iterable[Sequence[str]]) -> list[str]:
    """Words in the first and last columns, and figures between."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), words]).rstrip()
        for name, *figures, words in table
    ]
