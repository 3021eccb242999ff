"""The whole run, folded from its sessions. Only the worst of them stay in memory."""

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from attrs import asdict, define, field
from msgspec import to_builtins

from trajspec_conformance.audit.account import Account, Event, Outcome, Problem, SkippedCall, Split, TurnAccount
from trajspec_conformance.trace import Line


@define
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

    def add(self, account: Account) -> None:
        for name in ("sampled", "trained", "lost", "excess", "samples", "exported"):
            setattr(self, name, getattr(self, name) + getattr(account, name))
        self.sessions += 1
        self.turns += len(account.turns)
        self.lost_although_matched += sum(turn.sampled - turn.trained for turn in account.turns if turn.tokens_matched)
        self.most_samples = max(self.most_samples, account.samples)
        self.splits.update(split.cause for split in account.splits)
        self.endings[account.ending] += 1
        self.differing_from_reference += account.matches_reference is False

    @property
    def samples_per_rollout(self) -> float | None:
        rollouts = self.sessions - self.endings["dropped"]
        return self.samples / rollouts if rollouts else None


def loss(figures: Totals | Account) -> float:
    return figures.lost.total() / figures.sampled if figures.sampled else 0.0


def exported_per_trained(figures: Totals | Account | Outcome) -> float | None:
    return figures.exported / figures.trained if figures.trained else None


@define
class Report:
    keep: int  # How many of the worst sessions.
    max_loss: float | None = None
    decode: Callable[[Sequence[int]], str] | None = None
    spool: IO[str] | None = None  # Takes each session's JSON, until the totals are known.
    totals: Totals = field(factory=Totals)
    what_if: defaultdict[int, Outcome] = field(factory=lambda: defaultdict(Outcome))
    lower_bound: Outcome | None = None
    problems: list[Problem] = field(factory=list)
    skipped_calls: list[SkippedCall] = field(factory=list)
    notes: list[str] = field(factory=list)
    _worst: list[tuple[tuple[int, ...], Account]] = field(factory=list)

    def add(self, event: Event) -> None:
        match event:
            case Problem():
                self.problems.append(event)
            case SkippedCall():
                self.skipped_calls.append(event)
            case str():
                self.notes.append(event)
            case Account():
                self._add_session(event)

    def _add_session(self, account: Account) -> None:
        explained: list[TurnAccount | Split] = [*account.turns, *account.splits]
        for parted in (one.evidence.divergence for one in explained if one.evidence):
            if parted and self.decode:
                parted.text = {part: self.decode(getattr(parted, part)) for part in ("same", "was", "now")}
        if self.spool:
            self.spool.write((",\n" if self.totals.sessions else "\n") + json.dumps(_session_json(account)))
        self.totals.add(account)
        for threshold, outcome in account.what_if.items():
            self.what_if[threshold] += outcome
        if account.lower_bound:
            self.lower_bound = account.lower_bound + (self.lower_bound or Outcome())
        badness = bool(account.problems), account.lost.total(), account.samples, -self.totals.sessions
        (heapq.heappush if len(self._worst) < self.keep else heapq.heappushpop)(self._worst, (badness, account))

    @property
    def worst(self) -> list[Account]:
        return [account for _, account in sorted(self._worst, reverse=True)]

    @property
    def over_budget(self) -> bool:
        return self.max_loss is not None and loss(self.totals) > self.max_loss

    @property
    def ok(self) -> bool:
        return not self.problems and not self.over_budget

    def as_json(self) -> Iterator[str]:
        assert self.spool
        totals = to_builtins(self.totals) | _ratios(self.totals)
        head = {
            "ok": self.ok,
            "max_loss": self.max_loss,
            "totals": totals | {"samples_per_rollout": self.totals.samples_per_rollout},
            **_problems_json(self.problems),
            "skipped_calls": self.skipped_calls,
            "what_if": self.what_if,
            "lower_bound": self.lower_bound,
            "notes": self.notes,
        }
        yield json.dumps(to_builtins(head)).removesuffix("}") + ', "sessions": ['
        self.spool.seek(0)
        yield from self.spool
        yield "\n]}\n"


def _session_json(account: Account) -> Line:
    fields = asdict(account, recurse=False, filter=lambda one, _: one.name not in ("problems", "picture"))
    return dict(to_builtins(fields | _ratios(account) | _problems_json(account.problems)))


def _ratios(figures: Totals | Account) -> Line:
    return {"loss": loss(figures), "exported_per_trained": exported_per_trained(figures)}


def _problems_json(problems: Sequence[Problem]) -> Line:
    return {
        "violations": [{"law": one.rule} | asdict(one) for one in problems if one.kind not in ("deviation", "data")],
        "known_deviations": [one for one in problems if one.kind == "deviation"],
        "non_finite_logprobs": [one for one in problems if one.kind == "data"],
    }
