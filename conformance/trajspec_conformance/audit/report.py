"""What the audit found in a whole run. It is built once, and every renderer draws from it."""

from collections import Counter
from collections.abc import Mapping

from attrs import field, frozen

from trajspec_conformance.audit.account import Account, Outcome, Problem, SkippedCall


@frozen
class Totals:
    sessions: int = 0
    turns: int = 0
    sampled: int = 0
    trained: int = 0
    lost: Counter[str] = field(factory=Counter)
    lost_although_matched: int = 0
    excess: int = 0
    samples: int = 0
    exported: int = 0
    most_samples: int = 0
    splits: Counter[str] = field(factory=Counter)
    endings: Counter[str] = field(factory=Counter)
    differing_from_reference: int = 0

    def plus(self, account: Account) -> "Totals":
        although_matched = sum(turn.sampled - turn.trained for turn in account.turns if turn.tokens_matched)
        return Totals(
            sessions=self.sessions + 1,
            turns=self.turns + len(account.turns),
            sampled=self.sampled + account.sampled,
            trained=self.trained + account.trained,
            lost=self.lost + account.lost,
            lost_although_matched=self.lost_although_matched + although_matched,
            excess=self.excess + account.excess,
            samples=self.samples + account.samples,
            exported=self.exported + account.exported,
            most_samples=max(self.most_samples, account.samples),
            splits=self.splits + Counter(split.cause for split in account.splits),
            endings=self.endings + Counter([account.ending]),
            differing_from_reference=self.differing_from_reference + (account.matches_reference is False),
        )

    @property
    def samples_per_rollout(self) -> float | None:
        rollouts = self.sessions - self.endings["dropped"]
        return self.samples / rollouts if rollouts else None


def loss(figures: Totals | Account) -> float:
    return figures.lost.total() / figures.sampled if figures.sampled else 0.0


def exported_per_trained(figures: Totals | Account | Outcome) -> float | None:
    return figures.exported / figures.trained if figures.trained else None


@frozen(kw_only=True)
class AuditReport:
    totals: Totals
    max_loss: float | None
    what_if: Mapping[int, Outcome]
    lower_bound: Outcome | None
    problems: tuple[Problem, ...]
    skipped_calls: tuple[SkippedCall, ...]
    notes: tuple[str, ...]
    worst: tuple[Account, ...]  # Only so many sessions are kept, the worst first.

    @property
    def over_budget(self) -> bool:
        return self.max_loss is not None and loss(self.totals) > self.max_loss

    @property
    def ok(self) -> bool:
        return not self.problems and not self.over_budget
