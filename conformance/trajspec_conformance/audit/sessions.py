"""From the lines of one session to its account. Only here are they read in full, and held to the laws."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from attrs import evolve, frozen

import trajspec
from trajspec_conformance.audit.account import UNRECORDED, Account, Ending, Event, Options, Problem, SkippedCall
from trajspec_conformance.audit.bundles import Bundle, operation_at
from trajspec_conformance.audit.ledger import Calls, forecast, settle
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.manager.bad_data import in_samples, in_turn
from trajspec_conformance.manager.credit_laws import is_finite, stated_reward
from trajspec_conformance.manager.laws import Ended, LawJudge, accepted
from trajspec_conformance.manager.steps import LOGPROBS
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.expansion import WHEN_SHARED, Expansion
from trajspec_conformance.trace.operations import DropSession, GetTrajectory, Operation, RecordTurn, Unrecorded
from trajspec_conformance.trace.reader import refusal
from trajspec_conformance.trace.resolving import Resolver


@frozen
class Audited:
    """What came of a bundle, and what is needed to fit it to those of other files."""

    events: Sequence[Event] = ()
    refusal: str | None = None  # Where a line refers to a call that the bundle does not have.
    exported_copies: frozenset[bytes] = frozenset()  # The calls that a forked process took over, and then exported.
    live_calls: frozenset[bytes] = frozenset()  # Of a session that was never exported, those that are no copies.
    may_lack_its_beginning: bool = False


def audit_bundle(bundle: Bundle, options: Options) -> Audited:
    expansion, resolver, session = Expansion(WHEN_SHARED), Resolver(), _Session(bundle, options)
    lines = [(path, number, operation_at(path, number, text)) for path, number, text in bundle.lines]
    for path, number, operation in lines:
        try:
            expansion.count(operation)
        except Malformed as error:
            raise refusal(path, number, error) from None
    for path, number, operation in lines:
        try:
            whole = resolver.whole(operation)
        except Malformed as error:
            return Audited(refusal=str(refusal(path, number, error)), may_lack_its_beginning=True)
        session.follow(path, number, whole)
    calls = [operation for _, _, operation in lines if isinstance(operation, RecordTurn)]
    is_a_bare_export = session.ending == "exported" and not calls and not bundle.reset.spelled_out
    copies, own = [call for call in calls if call.copied], [call for call in calls if not call.copied]
    return Audited(
        events=list(session.events()),
        may_lack_its_beginning=session.is_unfaithful or is_a_bare_export,
        exported_copies=frozenset(map(_fingerprint, copies if session.ending in ("exported", "unreadable") else ())),
        live_calls=frozenset(map(_fingerprint, own if session.ending == "live" else ())),
    )


class _Session:
    def __init__(self, bundle: Bundle, options: Options) -> None:
        self._bundle, self._options, self._sid = bundle, options, bundle.key[1]
        self._judge = LawJudge()
        self._judge.judge(bundle.reset, None)
        self._turns: list[RecordTurn] = []
        self._turn_lines: list[int] = []
        self._skipped: list[SkippedCall] = []
        self._problems: list[Problem] = []
        self.ending: Ending = "live"
        self._not_compared = frozenset[str]()
        self._request: GetTrajectory | None = None

    def follow(self, path: Path, number: int, operation: Operation) -> None:
        judgement = self._judge.judge(operation, operation.expect)
        findings, turn, self._not_compared = list(judgement.findings), None, judgement.not_compared
        match operation:
            case RecordTurn() if accepted(operation, operation.expect):
                self._turns.append(operation)
                self._turn_lines.append(number)
                findings += in_turn(operation, turn := len(self._turns))
            case RecordTurn():
                self._skipped.append(_skipped(path, number, operation))
            case GetTrajectory():
                self._request, self.ending = operation, _ending_of(operation, self._judge.ended)
                findings += self._in_samples()
            case DropSession() if self._judge.ended and self.ending == "live":
                self.ending = "dropped"
            case Unrecorded():
                self.ending = UNRECORDED
                findings.append(Finding(UNRECORDED, "data", f"session {self._sid!r}: {operation.in_words}"))
        sid, waived = getattr(operation, "sid", None), self._options.waived
        self._problems += (
            Problem(one.rule, one.kind, one.message, str(path), number, sid, turn, one.rule in waived)
            for one in findings
        )

    @property
    def is_unfaithful(self) -> bool:
        return any(problem.rule == "faithful" for problem in self._problems)

    def events(self) -> Iterator[Event]:
        yield from self._skipped
        yield from self._problems
        if any(not call.copied for call in self._turns) or self._skipped or self._request or self.ending == UNRECORDED:
            yield self._account()

    def _in_samples(self) -> Iterable[Finding]:
        if not (ended := self._judge.ended) or ended.untrained is None:
            return ()
        turns = [call.turn for call in ended.calls]
        trained = [turn.mask.count(1) - ended.untrained[at] for at, turn in enumerate(turns)]
        return in_samples(self._sid, turns, trained, self._rows)

    @property
    def _rows(self) -> Sequence[Row]:
        return (self._request and self._request.expect and self._request.expect.samples) or ()

    def _account(self) -> Account:
        path, number, _ = self._bundle.lines[0]
        account = Account(
            file=str(path),
            line=self._turn_lines[0] if self._turn_lines else number,
            sid=self._sid,
            ending=self.ending,
            threshold=trajspec.threshold(trajspec.Manager(self._bundle.reset.fork_threshold_tokens)),
            calls=len(self._turns) + len(self._skipped),
            judged_laws=list(+self._judge.exercised),
        )
        calls, request, ended = Calls(self._turns, self._turn_lines, self._skipped), self._request, self._judge.ended
        copied = sum(len(call.turn.output_ids) for call in self._turns if call.copied)  # Their first file counts them.
        if self.ending == "exported" and request and ended:
            account = self._judged(account, evolve(calls, turns=ended.calls), request)
        elif self.ending == "dropped":
            account.dropped = calls.sampled - copied
        else:
            if self._options.forecast and self.ending in ("live", "unanswered") and account.calls:
                account.forecast = forecast(account, calls, request.max_sample_tokens if request else 0, self._options)
            account.unjudged = calls.sampled - copied * (self.ending != "unreadable")
        account.problems = self._problems
        return account

    def _judged(self, blank: Account, calls: Calls, request: GetTrajectory) -> Account:
        rows, reward = self._rows, stated_reward(request)
        is_faithful = not (self.is_unfaithful or any(problem.rule == "once" for problem in self._problems))
        lacks_logprobs = rows and not any(call.turn.output_log_probs for call in calls.turns)
        rewards = [row.reward for row in rows if is_finite(row.reward)]
        return evolve(
            settle(blank, calls, request.max_sample_tokens, rows, self._options, is_faithful=is_faithful),
            not_compared=sorted({*self._not_compared, LOGPROBS} if lacks_logprobs else self._not_compared),
            group_index=request.base_sample.group_index,
            reward=reward if is_finite(reward) else None,
            sample_rewards=rewards if len(rewards) == len(rows) else (),
        )


def _ending_of(request: GetTrajectory, ended: Ended | None) -> Ending:
    if ended is None:
        return "failed"  # Unless another export follows.
    if request.expect is None or request.expect.samples is None:
        return "unanswered"
    return "unreadable" if ended.untrained is None else "exported"


def _skipped(path: Path, number: int, call: RecordTurn) -> SkippedCall:
    place = str(path), number, call.sid, len(call.turn.output_ids)
    if not call.prompt_messages:
        return SkippedCall("ignored", "its history is empty", *place)
    miscounted = f"output_log_probs has length {len(call.turn.output_log_probs)}"
    return SkippedCall("rejected", "the manager raised" if call.valid else miscounted, *place)


def _fingerprint(call: RecordTurn) -> bytes:
    """Of the call as it was written."""
    return sha256(repr((call.sid, call.extends, call.turn)).encode()).digest()
