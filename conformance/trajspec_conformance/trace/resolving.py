"""Making the lines of a file whole: calls that extend an earlier one or have no messages, and samples by reference."""

from collections.abc import Sequence
from itertools import pairwise

from attrs import define, evolve, field
from msgspec import UNSET

from trajspec import JsonObject, TurnRecord
from trajspec.samples import logprobs_over, mask_over
from trajspec_conformance.trace.answers import Row, RowExtends
from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.extends import EarlierCalls
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn

NOT_GIVEN = JsonObject({"role": "user", "content": "(not recorded)"})
"""With a numbered reply, it stands for the messages of a call that has none."""


@define
class _Session:
    earlier: EarlierCalls = field(factory=EarlierCalls)
    calls: list[RecordTurn] = field(factory=list)


class Resolver:
    """Follows one trace, in order."""

    def __init__(self) -> None:
        self._sessions = LiveSessions(_Session)

    def whole(self, operation: Operation) -> Operation:
        ended = self._sessions.end(operation)
        if isinstance(operation, RecordTurn):
            return _whole_call(operation, self._sessions[operation.key])
        answer = operation.expect
        if isinstance(operation, GetTrajectory) and answer and any(row.extends for row in answer.samples or ()):
            turns = [call.turn for session in ended for call in session.calls]
            rows = tuple(_whole_row(row, turns, at) for at, row in enumerate(answer.samples or ()))
            return evolve(operation, expect=evolve(answer, samples=rows))
        return operation


def _whole_call(call: RecordTurn, session: _Session) -> RecordTurn:
    if extends := call.extends:
        try:
            history, prompt = session.earlier.whole(
                call.prompt_messages,
                call.turn.prompt_ids,
                turn=extends.turn,
                messages=extends.messages,
                tokens=extends.tokens,
            )
        except ValueError as error:
            raise Malformed(str(error)) from None
        call = evolve(call, prompt_messages=history, turn=evolve(call.turn, prompt_ids=prompt), extends=None)
    if call.without_messages:
        before = [said for one in session.calls[-1:] for said in (*one.prompt_messages, one.response_message) if said]
        reply = {"role": "assistant", "content": f"(reply {len(session.calls) + 1})"}
        call = evolve(call, prompt_messages=(*before, NOT_GIVEN), response_message=reply, without_messages=False)
    session.earlier.add(call.prompt_messages, call.response_message, call.turn.prompt_ids, call.turn.output_ids)
    session.calls.append(call)
    return call


def _whole_row(row: Row, turns: Sequence[TurnRecord], number: int) -> Row:
    if not (extends := row.extends):
        return row
    if fault := _fault_of(extends, turns):
        raise Malformed(f"expect.samples[{number}].extends.{fault}")
    region, trained = range(extends.tokens - extends.response, extends.tokens), [turns[at - 1] for at in extends.trains]
    logprobs = row.rollout_log_probs
    return evolve(
        row,
        tokens=turns[extends.turn - 1].tokens[: extends.tokens] + row.tokens,
        loss_mask=mask_over(region, trained) + row.loss_mask,
        rollout_log_probs=logprobs_over(region, trained) + logprobs if isinstance(logprobs, tuple) else logprobs,
        extends=UNSET,
    )


def _fault_of(extends: RowExtends, turns: Sequence[TurnRecord]) -> str | None:
    for name, numbers in (("turn", [extends.turn]), ("trains", extends.trains)):
        if (highest := max(numbers, default=0)) > len(turns):
            return f"{name}: names call {highest}, but the session has {len(turns)} earlier calls"
    if extends.tokens > (available := len(turns[extends.turn - 1].tokens)):
        return f"tokens: is {extends.tokens}, but that call has {available}"
    if extends.response > extends.tokens:
        return f"response: is {extends.response}, which is more than its tokens"
    trained = [turns[at - 1] for at in extends.trains]
    bounds = [len(turn.prompt_ids) + count for turn in trained for count in (0, len(turn.output_ids))]
    in_order = all(one <= other for one, other in pairwise([extends.tokens - extends.response, *bounds]))
    if not in_order or any(len(turn.output_log_probs) not in (0, len(turn.output_ids)) for turn in trained):
        return "trains: expected valid calls whose outputs follow one another in the response"
    return None
