"""The lifecycle's laws, and the manager's on what a gateway exports. They read a transcript and never ask the model."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from attrs import define, evolve, field

from trajspec import Tokens, TurnRecord
from trajspec_conformance.check.finding import Finding, Judgement, side_effects_of
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.lifecycle import turns
from trajspec_conformance.lifecycle.deviations import OVERLAP, UNDELIVERED
from trajspec_conformance.manager.deviations import EMPTY_SAMPLE, emptied_by_cut
from trajspec_conformance.manager.export_judge import ExportJudge
from trajspec_conformance.trace.answers import Answer, Row, Seen
from trajspec_conformance.trace.operations import GatewaySettings, Operation, RecordTurn, Reset
from trajspec_conformance.trace.schedule import (
    PARTIAL_OUTPUT,
    REFUSED_BY_ROUTER,
    Advance,
    Close,
    Converse,
    Disconnect,
    Finish,
    GatewayOperation,
    Generate,
    Open,
    Request,
)
from trajspec_conformance.wire.capabilities import Capabilities

DELIVERED_ONCE = "delivered-once"
NOTHING_AFTER_CLOSE = "nothing-after-close"
EXPORT_AFTER_WAIT = "export-after-wait"
FINISH_RETURNS = "finish-returns"
EXPORTED_ONCE = "exported-once"
LAWS = (DELIVERED_ONCE, NOTHING_AFTER_CLOSE, EXPORT_AFTER_WAIT, FINISH_RETURNS, EXPORTED_ONCE)
OF_LOSS = ("complete", "final")

GRACE_SECONDS = 10
"""How long past its timeout a call may take to tell the backend; and the timeout of one that names none."""


@define
class _Exchange:
    request: Request
    prompt: Tokens
    after_close: bool
    output: Generate | None = None
    gone: bool = False
    ended: bool = False

    def turn(self) -> RecordTurn:
        ids, logprobs = (self.output.output_ids, self.output.output_log_probs) if self.output else ((), ())
        turn = TurnRecord(self.prompt, ids, self.output.finish_reason if self.output else "length", logprobs)
        messages, reply = turns.history(self.request), turns.reply(self.request, turn.output_ids)
        return RecordTurn(sid=self.request.sid, turn=turn, prompt_messages=messages, response_message=reply)


@define
class _Session:
    budget: int | None = None
    answered: list[_Exchange] = field(factory=list)  # The delivered, and those that `UNDELIVERED` would record.
    first: Close | None = None
    deadline: float = 0
    overlapping: set[str] = field(factory=set)
    rows: list[Row] = field(factory=list)


class LawJudge:
    """`declared` is what the gateway says of itself, or None for a recording."""

    def __init__(self, declared: Capabilities | None = None) -> None:
        self.exercised: Counter[str] = Counter()
        self._of_exports = ExportJudge(declared, self.exercised)
        self._start(Reset())

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        self._follow(operation, answer)
        return Judgement(self._findings(operation, answer), not_compared=frozenset(self._of_exports.not_compared))

    def _findings(self, operation: Operation, answer: Answer | None) -> list[Finding]:
        if answer and answer.error is not None:
            return [Finding(FINISH_RETURNS, answer.halted or "crash", answer.error)]
        if isinstance(operation, Converse):
            return self._of_round_trip(answer)
        self._blind |= not isinstance(operation, (Reset, Open)) and (answer is None or answer.seen is None)
        if answer is None or self._blind:
            return []
        findings = side_effects_of(answer)
        # A client may learn of its reply a moment after the call that waited for it has returned.
        for seen in sorted(answer.seen or (), key=lambda one: one.event == "return"):
            findings += self._returned(seen) if seen.event == "return" else self._served(seen)
        for name, (_, deadline) in list(self._calls.items()):
            if deadline <= self._now:
                del self._calls[name]
                findings.append(Finding(FINISH_RETURNS, "law", f"call {name} has not returned, long after its timeout"))
        return findings

    def _of_round_trip(self, answer: Answer | None) -> list[Finding]:
        """What it loses is for the profile. What it trains has to have been sampled."""
        if answer is None or answer.samples is None:
            return []
        verdict = self._of_exports.of_tokens(turns.calls_of(answer.round_trips or ()), answer.samples, 0)
        return verdict.findings

    def _start(self, reset: Reset) -> None:
        self._cancels = (reset.gateway or GatewaySettings()).handler_cancellation
        self._now, self._blind = 0.0, False  # Blind once a recording has left an answer out.
        self._of_exports.reset(reset.manager)
        self._names: set[str] = set()
        self._exchanges: dict[str, _Exchange] = {}
        self._calls: dict[str, tuple[Close, float]] = {}
        self._sessions: defaultdict[str, _Session] = defaultdict(_Session)

    def _follow(self, line: Operation, answer: Answer | None) -> None:
        if isinstance(line, Reset):
            return self._start(line)
        if isinstance(line, (Request, Close)):
            if line.id in self._names:
                raise CannotJudge(f"id: {line.id!r} names an earlier request, finish or drop of the same schedule")
            self._names.add(line.id)
        assert isinstance(line, GatewayOperation)
        session = self._sessions[line.sid]
        match line:
            case Open() if session.budget is None and not (answer and answer.rejected):
                session.budget = line.max_context_tokens
            case Request():
                self._exchanges[line.id] = _Exchange(line, turns.prompt(line), after_close=session.first is not None)
                self.exercised[NOTHING_AFTER_CLOSE] += session.first is not None
            case Generate() if (exchange := self._exchanges.get(line.id)) and not (exchange.output or exchange.ended):
                exchange.output = line
                if exchange.gone and not (self._cancels or exchange.request.stream):
                    self._sessions[exchange.request.sid].answered.append(exchange)
            case Disconnect() if (exchange := self._exchanges.get(line.id)) and not exchange.ended:
                exchange.gone = True
            case Close():
                session.overlapping |= {line.id} if session.first and session.first.id in self._calls else set()
                session.first = session.first or line
                patience = GRACE_SECONDS + (GRACE_SECONDS if line.wait_timeout is None else line.wait_timeout)
                session.deadline = max(session.deadline, self._now + patience)
                self._calls[line.id] = line, session.deadline
            case Advance():
                self._now += line.seconds
        return None

    def _served(self, seen: Seen) -> Iterator[Finding]:
        if not (exchange := self._exchanges.get(seen.id)):
            return
        exchange.prompt = seen.input_ids or exchange.prompt
        is_stopped = seen.event == "abort" and seen.status != REFUSED_BY_ROUTER
        if is_stopped and not exchange.output:
            exchange.output = Generate(id=seen.id, **PARTIAL_OUTPUT)
        exchange.ended |= is_stopped or seen.event == "reply"
        if exchange.after_close and (seen.event == "generation" or seen.status == 200):
            yield Finding(NOTHING_AFTER_CLOSE, "law", f"request {seen.id} is served, though its session had closed")
        if seen.status == 200 and not seen.error:
            self._sessions[exchange.request.sid].answered.append(exchange)

    def _returned(self, seen: Seen) -> Iterator[Finding]:
        if seen.id not in self._calls:
            return
        call, _ = self._calls.pop(seen.id)
        session, is_first = self._sessions[call.sid], self._sessions[call.sid].first is call
        self.exercised.update([FINISH_RETURNS, EXPORT_AFTER_WAIT if is_first else EXPORTED_ONCE])
        if seen.error:
            yield Finding(FINISH_RETURNS, "crash", seen.error)
            return
        for name, one in self._exchanges.items():
            if is_first and one.request.sid == call.sid and not (one.ended or one.gone or one.after_close):
                yield Finding(EXPORT_AFTER_WAIT, "law", f"call {call.id} returns while request {name} is in flight")
        if seen.samples and not is_first:
            message = f"call {call.id} exports a session that an earlier call had closed"
            overlaps = call.id in session.overlapping
            yield Finding(OVERLAP, "deviation", message) if overlaps else Finding(EXPORTED_ONCE, "law", message)
        if seen.samples or (is_first and isinstance(call, Finish) and seen.samples == ()):
            yield from self._export(session, seen.samples, is_first=is_first)
        if seen.samples and isinstance(call, Finish):
            yield from self._of_exports.of_credit(call, seen.samples)

    def _export(self, session: _Session, samples: Sequence[Row], *, is_first: bool) -> Iterator[Finding]:
        cap, delivered = session.budget or 0, [one.turn() for one in session.answered if not one.gone]
        for row in samples:
            if emptied_by_cut(row, delivered, cap):
                yield Finding(EMPTY_SAMPLE, "deviation", "the budget left a sample without a trained token", actual=row)
            else:
                session.rows.append(row)
        if session.overlapping and (uncut := next((row for row in session.rows if 0 < cap < len(row.tokens)), None)):
            yield Finding(OVERLAP, "deviation", "the budget did not cut a sample", actual=uncut)
            cap = 0

        def broken(calls: list[RecordTurn]) -> list[Finding]:
            verdict = self._of_exports.of_tokens(calls, session.rows, cap)
            self.exercised[DELIVERED_ONCE] += 1
            found = [one for one in verdict.findings if is_first or one.rule not in OF_LOSS]
            split = bool(session.overlapping)
            return [
                evolve(one, rule=OVERLAP, kind="deviation") if split and one.rule in OF_LOSS else one for one in found
            ]

        findings = broken(delivered)
        if findings and len(delivered) < len(session.answered):
            remaining = broken([one.turn() for one in session.answered])
            if all(one.kind == "deviation" for one in remaining):
                findings = [evolve(findings[0], rule=UNDELIVERED, kind="deviation"), *remaining]
        yield from [evolve(one, rule=DELIVERED_ONCE) for one in findings if one.rule in ("faithful", "once")][:1]
        yield from findings
