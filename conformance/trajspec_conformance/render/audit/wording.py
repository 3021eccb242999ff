"""The report in words, for the terminal and the page alike."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from trajspec import Rule
from trajspec_conformance.audit.account import Account, Evidence, Outcome, Problem, SkippedCall, Split, TurnAccount
from trajspec_conformance.audit.report import AuditReport, exported_per_trained, loss
from trajspec_conformance.words import counted

CAUSES = {
    "rewrite": "a later history restated the reply, and took its place",
    "realign": "the next prompt did not repeat the reply's tokens",
    "cut": "past max_sample_tokens",
    "dropped": "the session was dropped",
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
ENDINGS = {"unanswered": "with no recorded answer", "live": "still live at a reset or the end of the file"}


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


def verdict(report: AuditReport) -> str:
    totals = report.totals
    budget = "" if report.max_loss is None else f", {'over' if report.over_budget else 'within'} {report.max_loss:.1%}"
    figures = f"{totals.sampled:,} tokens sampled = {totals.trained:,} trained + {totals.lost.total():,} lost"
    found = counted(len(report.problems), "finding")
    return f"{counted(totals.sessions, 'session')}: {figures} ({loss(totals):.1%}{budget}); {found}"


def notes(report: AuditReport) -> Iterator[str]:
    totals = report.totals
    yield from report.notes
    if totals.lost_although_matched:
        yield f"{counted(totals.lost_although_matched, 'token')} lost from turns whose tokens matched exactly"
    for ending, how in ENDINGS.items():
        if totals.endings[ending]:
            sessions = counted(totals.endings[ending], "session")
            yield f"{sessions} {how}: exported by the reference, so no law was checked"
    if totals.differing_from_reference:
        differing = counted(totals.differing_from_reference, "session")
        yield f"in {differing} the recorded samples are not the reference's; the figures count the recorded ones"
    if totals.excess:
        yield f"{counted(totals.excess, 'more position')} under mask 1, which no sampled token accounts for"


def problem(one: Problem) -> str:
    session = "" if one.sid is None or one.kind == "data" else f"session {one.sid!r}: "
    return f"{one.file}:{one.line}: {one.rule}: {session}{one.message}"


def skipped(call: SkippedCall) -> str:
    return f"{call.file}:{call.line}: {call.reason}: {call.why} (session {call.sid!r}, {counted(call.tokens, 'token')})"


def what_if(report: AuditReport) -> Iterator[tuple[str, ...]]:
    totals = report.totals
    rows = {"this run": Outcome(totals.trained, totals.samples, totals.exported)}
    rows |= {f"threshold {threshold:,}": outcome for threshold, outcome in report.what_if.items()}
    rows["lower bound for training all"] = report.lower_bound or Outcome()
    yield "what if", "trained", "samples", "exported", "per trained"
    for name, one in rows.items():
        yield name, f"{one.trained:,}", f"{one.samples:,}", f"{one.exported:,}", ratio(exported_per_trained(one))


def explanations(account: Account) -> Iterator[Explanation]:
    """The largest loss first, and then the splits."""
    if account.ending == "dropped":
        yield Explanation("dropped", CAUSES["dropped"], [])
        return
    losses = sorted((turn for turn in account.turns if turn.lost), key=lambda turn: turn.trained - turn.sampled)
    yield from (_loss(turn, account) for turn in losses)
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
