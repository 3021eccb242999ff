"""What the audit found in a whole run. It is built once, and every renderer draws from it."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from attrs import field, frozen

from trajspec_conformance.audit.account import UNRECORDED, Account, Outcome, Problem, SkippedCall
from trajspec_conformance.manager.export_laws import how_cut_short


@frozen(kw_only=True)
class Totals:
    """`sampled` is `trained` and `lost`, and covers the exports that were judged."""

    sessions: int = 0
    rollouts: int = 0  # The sessions that were judged.
    without_calls: int = 0
    turns: int = 0
    sampled: int = 0
    trained: int = 0
    lost: Counter[str] = field(factory=Counter)
    unjudged: int = 0
    dropped: int = 0
    lost_although_matched: int = 0
    ended_by_length: int = 0  # Sessions.
    aborted_turns: int = 0
    trained_from_aborted: int = 0
    excess: int = 0
    samples: int = 0
    exported: int = 0
    most_samples: int = 0
    splits: Counter[str] = field(factory=Counter)
    endings: Counter[str] = field(factory=Counter)
    differing_from_reference: int = 0
    what_if: Mapping[int, Outcome] = field(factory=dict)
    lower_bound: Outcome | None = None

    def plus(self, account: Account) -> "Totals":
        although_matched = sum(turn.sampled - turn.trained for turn in account.turns if turn.tokens_matched)
        cut_short = [(how_cut_short(turn.finish_reason), turn) for turn in account.turns]
        aborted = [turn for how, turn in cut_short if how == "aborted"]
        return Totals(
            sessions=self.sessions + 1,
            rollouts=self.rollouts + bool(account.turns or account.sampled or account.samples),
            without_calls=self.without_calls + (not account.calls and account.ending != UNRECORDED),
            turns=self.turns + len(account.turns),
            sampled=self.sampled + account.sampled,
            trained=self.trained + account.trained,
            lost=self.lost + account.lost,
            unjudged=self.unjudged + account.unjudged,
            dropped=self.dropped + account.dropped,
            lost_although_matched=self.lost_although_matched + although_matched,
            ended_by_length=self.ended_by_length + any(how == "truncated" for how, _ in cut_short[-1:]),
            aborted_turns=self.aborted_turns + len(aborted),
            trained_from_aborted=self.trained_from_aborted + sum(turn.trained for turn in aborted),
            excess=self.excess + account.excess,
            samples=self.samples + account.samples,
            exported=self.exported + account.exported,
            most_samples=max(self.most_samples, account.samples),
            splits=self.splits + Counter(split.cause for split in account.splits),
            endings=self.endings + Counter([account.ending]),
            differing_from_reference=self.differing_from_reference + (account.matches_reference is False),
            what_if={**self.what_if}
            | {at: one + self.what_if.get(at, Outcome()) for at, one in account.what_if.items()},
            lower_bound=account.lower_bound + (self.lower_bound or Outcome())
            if account.lower_bound
            else self.lower_bound,
        )

    @property
    def samples_per_rollout(self) -> float | None:
        return self.samples / self.rollouts if self.rollouts else None


def loss(figures: Totals | Account) -> float:
    return figures.lost.total() / figures.sampled if figures.sampled else 0.0


def exported_per_trained(figures: Totals | Account | Outcome) -> float | None:
    return figures.exported / figures.trained if figures.trained else None


@frozen
class RewardGroup:
    """The rollouts of one `group_index`. A trainer that takes the mean over rows gives the split ones more weight."""

    group_index: int | str
    rollouts: int
    rows: int
    mean_by_rollout: float
    mean_by_row: float


@frozen(kw_only=True)
class AuditReport:
    totals: Totals
    forecast: Totals | None  # Of the sessions that were not judged, if it was asked for.
    max_loss: float | None
    not_judged: Mapping[str, int]  # Each law or channel, and in how many of the judged exports.
    reward_groups: tuple[RewardGroup, ...]
    problems: tuple[Problem, ...]
    waived: tuple[Problem, ...]
    skipped_calls: tuple[SkippedCall, ...]
    notes: tuple[str, ...]
    worst: tuple[Account, ...]  # Only so many sessions are kept, the worst first.

    @property
    def is_forecast(self) -> bool:
        """Nothing was judged, and the main figures are the reference's prediction."""
        return bool(self.forecast and not self.totals.rollouts)

    @property
    def has_verdict(self) -> bool:
        """A gap in the recording is a reason why nothing was judged, and not a judgement."""
        return bool(self.totals.rollouts or self.forecast) or any(one.rule != UNRECORDED for one in self.problems)

    @property
    def figures(self) -> Totals:
        return self.forecast if self.forecast and self.is_forecast else self.totals

    @property
    def over_budget(self) -> bool:
        return self.max_loss is not None and loss(self.figures) > self.max_loss

    @property
    def verdict(self) -> Literal["PASS", "FAIL", "FORECAST"]:
        return "FAIL" if self.problems or self.over_budget else "FORECAST" if self.is_forecast else "PASS"
