"""Adding the sessions of a run up to its report. Only the worst of them stay in memory."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from types import MappingProxyType

from attrs import define

from trajspec_conformance.audit.account import Account, Event, Problem, SkippedCall
from trajspec_conformance.audit.report import AuditReport, RewardGroup, Totals
from trajspec_conformance.manager.credit_laws import CREDIT_LAWS
from trajspec_conformance.manager.laws import LAWS


@define
class _Group:
    rollouts: int = 0
    rows: int = 0
    sum_by_rollout: float = 0
    sum_by_row: float = 0


class _Sessions:
    def __init__(self, keep: int) -> None:
        self._keep = keep
        self.totals, self.forecast = Totals(), Totals()
        self._judged: set[str] = set()
        self._lacking: Counter[str] = Counter()
        self._groups: defaultdict[int | str, _Group] = defaultdict(_Group)
        self._worst: list[tuple[tuple[int, ...], Account]] = []

    def add(self, account: Account) -> None:
        self.totals = self.totals.plus(account)
        if account.forecast:
            self.forecast = self.forecast.plus(account.forecast)
        self._judged.update(account.judged_laws)
        self._lacking.update(account.not_compared)
        self._lacking.update(law for law in CREDIT_LAWS if account.samples and law not in account.judged_laws)
        if account.group_index is not None and account.reward is not None and account.sample_rewards:
            group = self._groups[account.group_index]
            group.rollouts, group.sum_by_rollout = group.rollouts + 1, group.sum_by_rollout + account.reward
            group.rows, group.sum_by_row = group.rows + account.samples, group.sum_by_row + sum(account.sample_rewards)
        shown = account.forecast or account
        badness = bool(account.problems), account.lost.total(), shown.lost.total(), shown.samples, -self.totals.sessions
        (heapq.heappush if len(self._worst) < self._keep else heapq.heappushpop)(self._worst, (badness, account))

    def not_judged(self) -> dict[str, int]:
        return dict(self._lacking) | {law: self.totals.rollouts for law in LAWS if law not in self._judged}

    def reward_groups(self) -> tuple[RewardGroup, ...]:
        return tuple(
            RewardGroup(index, one.rollouts, one.rows, one.sum_by_rollout / one.rollouts, one.sum_by_row / one.rows)
            for index, one in self._groups.items()
        )

    def worst(self) -> tuple[Account, ...]:
        return tuple(account for _, account in sorted(self._worst, reverse=True))


def tally(events: Iterable[Event], *, keep: int, max_loss: float | None) -> AuditReport:
    """`keep` says how many of the worst sessions."""
    sessions = _Sessions(keep)
    problems: list[Problem] = []
    skipped_calls: list[SkippedCall] = []
    notes: list[str] = []
    for event in events:
        match event:
            case Problem():
                problems.append(event)
            case SkippedCall():
                skipped_calls.append(event)
            case str():
                notes.append(event)
            case Account():
                sessions.add(event)
    return AuditReport(
        totals=sessions.totals,
        forecast=sessions.forecast if sessions.forecast.sessions else None,
        max_loss=max_loss,
        not_judged=MappingProxyType(dict(sorted(sessions.not_judged().items()))),
        reward_groups=sessions.reward_groups(),
        problems=tuple(one for one in problems if not one.waived),
        waived=tuple(one for one in problems if one.waived),
        skipped_calls=tuple(skipped_calls),
        notes=tuple(notes),
        worst=sessions.worst(),
    )
