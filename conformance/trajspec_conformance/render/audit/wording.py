"""The report in words, for the terminal and the page alike."""

import json
from collections.abc import Iterator
from math import isclose
from typing import NamedTuple

from trajspec import Rule
from trajspec_conformance.audit.account import (
    UNRECORDED,
    Account,
    Evidence,
    Outcome,
    Problem,
    SkippedCall,
    Split,
    TurnAccount,
)
from trajspec_conformance.audit.report import AuditReport, Totals, exported_per_trained, loss
from trajspec_conformance.words import counted, not_judged

CAUSES = {
    "rewrite": "a later history restated the reply, and took its place",
    "realign": "the next prompt did not repeat the reply's tokens",
    "cut": "past max_sample_tokens",
    "masked": "the turn's output_mask leaves them out",
    "truncated": "the turn or its session ended by length, and was left untrained",
    "aborted": "the turn or its session was aborted, and was left untrained",
    "removed": "their sample is marked as not to be trained",
    "rejected": "the manager refused the call",
    "ignored": "the call had an empty history",
    "unexplained": "the rules do not account for it",
    Rule.MATCH_RETRY: "the same history was answered again",
    Rule.MATCH_DIFFERENT: "the history has a different message",
    Rule.REWRITE_LONG: "a long reply was restated",
    Rule.REWRITE_AMBIGUOUS: "one of several replies was restated",
    Rule.REWRITE_CONTINUED: "a reply was restated after the session had gone on from it",
    Rule.REWRITE_OFF: "a reply was restated, and merging is off",
    Rule.DRIFT_EARLY: "the prompt diverged before the previous reply",
    Rule.DRIFT_LONG_REPLY: "the prompt diverged inside the previous reply, and the new reply is long",
}
UNJUDGED = {
    "live": "still live at a reset or the end of the file",
    "unanswered": "whose export has no recorded samples",
    "failed": "whose export raised",
    "unreadable": "whose samples break the law shape",
    "unrecorded": "that the recorder could not write in full",
}


class Diff(NamedTuple):
    place: str
    same: str
    was: str
    now: str


class Explanation(NamedTuple):
    cause: str
    sentence: str
    diffs: list[Diff]


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}"


def lost_share(figures: Totals | Account) -> str:
    return f"{figures.lost.total():,} of {counted(figures.sampled, 'token')} ({loss(figures):.1%})"


def verdict(report: AuditReport) -> str:
    totals, figures = report.totals, report.figures
    budget = "" if report.max_loss is None else f", {'over' if report.over_budget else 'within'} {report.max_loss:.1%}"
    ledger = f"{figures.sampled:,} tokens sampled = {figures.trained:,} trained + {figures.lost.total():,} lost"
    sessions = counted(totals.sessions, "session")
    sessions += f", {totals.without_calls:,} with no call" if totals.without_calls else ""
    parts = [f"{ledger} ({loss(figures):.1%}{budget})", counted(len(report.problems), "finding")]
    parts += [f"{len(report.waived):,} waived"] * bool(report.waived)
    if report.is_forecast:
        return f"{sessions}, as the reference would export them: {'; '.join(parts)}; no export and no law was judged"
    parts += [
        f"{counted(count, 'token')} {how}"
        for how, count in (("unjudged", totals.unjudged), ("dropped", totals.dropped))
        if count
    ]
    laws = [
        law if count == totals.rollouts else f"{law} (in {counted(count, 'export')})"
        for law, count in report.not_judged.items()
    ]
    return f"{sessions}: {'; '.join(parts)}{not_judged(laws)}"


def why_nothing_was_judged(report: AuditReport) -> str:
    totals = report.totals
    gaps = [problem(one) for one in report.problems if one.rule == UNRECORDED]
    reasons = [
        *_set_apart(totals),
        *[f"{counted(totals.without_calls, 'session')} with no call"] * bool(totals.without_calls),
    ]
    hint = ["--forecast gives the reference's prediction"] * bool(totals.endings["live"] + totals.endings["unanswered"])
    return "; ".join(["nothing to audit: no export was judged", *reasons, *gaps[:1], *report.notes, *hint])


def notes(report: AuditReport) -> Iterator[str]:
    totals = report.totals
    yield from report.notes
    yield from _set_apart(totals)
    if totals.lost_although_matched:
        yield f"{counted(totals.lost_although_matched, 'token')} lost from turns whose tokens matched exactly"
    if totals.ended_by_length:
        yield f"{counted(totals.ended_by_length, 'session')} ended by length"
    if totals.aborted_turns:
        share = f"{totals.trained_from_aborted:,} of {totals.trained:,} trained tokens come from an aborted turn"
        yield f"{counted(totals.aborted_turns, 'turn')} aborted: {share}"
    if totals.differing_from_reference:
        differing = counted(totals.differing_from_reference, "session")
        yield f"in {differing} the recorded samples are not the reference's; the figures count the recorded ones"
    if totals.excess:
        yield f"{counted(totals.excess, 'more position')} under mask 1, which no sampled token accounts for"
    if skewed := [
        one for one in report.reward_groups if not isclose(one.mean_by_rollout, one.mean_by_row, abs_tol=1e-9)
    ]:
        most = max(skewed, key=lambda one: abs(one.mean_by_rollout - one.mean_by_row))
        means = f"the mean reward is {most.mean_by_rollout:.4g} by rollout, and {most.mean_by_row:.4g} by row"
        yield f"splits shift the mean reward of {counted(len(skewed), 'group')}; in group {most.group_index!r} {means}"
    if report.forecast and not report.is_forecast:
        sessions = counted(report.forecast.sessions, "unjudged session")
        yield f"forecast for {sessions}: the reference would lose {lost_share(report.forecast)}"


def _set_apart(totals: Totals) -> Iterator[str]:
    for ending, how in UNJUDGED.items():
        if totals.endings[ending]:
            yield f"{counted(totals.endings[ending], 'session')} {how}: unjudged"
    if totals.endings["dropped"]:
        yield f"{counted(totals.endings['dropped'], 'session')} dropped: no part of the loss"


def problem(one: Problem) -> str:
    session = "" if one.sid is None or one.kind == "data" else f"session {one.sid!r}: "
    return f"{one.file}:{one.line}: {one.rule}: {session}{one.message}"


def skipped(call: SkippedCall) -> str:
    return f"{call.file}:{call.line}: {call.reason}: {call.why} (session {call.sid!r}, {counted(call.tokens, 'token')})"


def what_if(totals: Totals) -> Iterator[tuple[str, ...]]:
    rows = {"this run": Outcome(totals.trained, totals.samples, totals.exported)}
    rows |= {f"threshold {threshold:,}": outcome for threshold, outcome in totals.what_if.items()}
    rows["lower bound for training all"] = totals.lower_bound or Outcome()
    yield "what if", "trained", "samples", "exported", "per trained"
    for name, one in rows.items():
        yield name, f"{one.trained:,}", f"{one.samples:,}", f"{one.exported:,}", ratio(exported_per_trained(one))


def explanations(account: Account) -> Iterator[Explanation]:
    """The largest loss first, and then the splits."""
    losses = sorted((turn for turn in account.turns if turn.lost), key=lambda turn: turn.trained - turn.sampled)
    yield from (_loss(turn, account) for turn in losses)
    for cause in (one for one in ("rejected", "ignored") if one in account.lost):
        yield Explanation(cause, f"{counted(account.lost[cause], 'token')} lost: {CAUSES[cause]}", [])
    yield from map(_split, account.splits)


def _loss(turn: TurnAccount, account: Account) -> Explanation:
    causes = " and ".join(f"{cause} ({n:,})" if len(turn.lost) > 1 else cause for cause, n in turn.lost.items())
    amount = f"{turn.sampled - turn.trained:,} of {counted(turn.sampled, 'token')}"
    sentence = f"turn {turn.turn} (line {turn.line}) lost {amount}: {causes}"
    sentence += f", caused by turn {turn.caused_by}" if turn.caused_by else ""
    sentence += f", past max_sample_tokens {account.max_sample_tokens:,}" if "cut" in turn.lost else ""
    sentence += ", although its tokens matched exactly" if turn.tokens_matched else ""
    return Explanation(next(iter(turn.lost)), sentence, list(_diffs(turn.evidence or Evidence())))


def _split(split: Split) -> Explanation:
    turns = f", turn {split.turn} against turn {split.other_turn}" if split.turn else ""
    sentence = f"sample {split.sample} split off: {CAUSES[split.cause]} ({split.cause}{turns})"
    return Explanation("split", sentence, list(_diffs(split.evidence or Evidence())))


def _diffs(evidence: Evidence) -> Iterator[Diff]:
    for one in evidence.fields:
        was, now = ("(absent)" if text is None else text for text in (one.was, one.now))
        yield Diff(f"field {_one_line(one.field)}", one.same, was, now)
    if parted := evidence.divergence:
        same, was, now = ("".join(f"{token} " for token in ids) for ids in (parted.same, parted.was, parted.now))
        if parted.text:
            # Other ids can spell the same text, so the first of each side is named too.
            place = f"token {parted.position:,} (id {parted.was[0]}, now {parted.now[0] if parted.now else 'none'})"
            same, was, now = map(_one_line, parted.text.values())
        else:
            place = f"token {parted.position:,}"
        yield Diff(place, same, was, now or "(the prompt ends)")


def _one_line(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
