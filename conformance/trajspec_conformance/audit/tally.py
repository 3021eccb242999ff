"""Adding the sessions of a run up to its report. Only the worst of them stay in memory."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from types import MappingProxyType

from trajspec_conformance.audit.account import Account, Event, Outcome, Problem, SkippedCall
from trajspec_conformance.audit.report import AuditReport, Totals
from trajspec_conformance.errors import CannotJudge


def tally(events: Iterable[Event], *, keep: int, max_loss: float | None) -> AuditReport:
    """`keep` says how many of the worst sessions."""
    totals = Totals()
    what_if: defaultdict[int, Outcome] = defaultdict(Outcome)
    lower_bound: Outcome | None = None
    problems: list[Problem] = []
    skipped_calls: list[SkippedCall] = []
    notes: list[str] = []
    worst: list[tuple[tuple[int, ...], Account]] = []
    for event in events:
        match event:
            case Problem():
                problems.append(event)
            case SkippedCall():
                skipped_calls.append(event)
            case str():
                notes.append(event)
            case Account():
                totals = totals.plus(event)
                for threshold, outcome in event.what_if.items():
                    what_if[threshold] += outcome
                if event.lower_bound:
                    lower_bound = event.lower_bound + (lower_bound or Outcome())
                badness = bool(event.problems), event.lost.total(), event.samples, -totals.sessions
                (heapq.heappush if len(worst) < keep else heapq.heappushpop)(worst, (badness, event))
    if not totals.sessions and not problems:
        raise CannotJudge("; ".join(["nothing to audit: no session has a turn or a sample", *notes]))
    return AuditReport(
        totals=totals,
        max_loss=max_loss,
        what_if=MappingProxyType(dict(what_if)),
        lower_bound=lower_bound,
        problems=tuple(problems),
        skipped_calls=tuple(skipped_calls),
        notes=tuple(notes),
        worst=tuple(account for _, account in sorted(worst, reverse=True)),
    )
