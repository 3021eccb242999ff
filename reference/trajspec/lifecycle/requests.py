"""A request's way through the gateway: admitted, generated, delivered, and only then recorded."""

from attrs import evolve

from trajspec.frozen import JsonObject
from trajspec.inputs import Call, TurnRecord
from trajspec.intake import record_turn
from trajspec.lifecycle.events import Abort, Arrive, Effect, Fail, Generate, Respond, StartGeneration
from trajspec.lifecycle.rules import Rule
from trajspec.lifecycle.state import Flight, Gateway, GatewaySession, Phase, Step
from trajspec.rules import applied

DEFAULT_SID = "default"
DEFAULT_SAMPLING = JsonObject(
    {"skip_special_tokens": False, "spaces_between_special_tokens": False, "no_stop_trim": True, "max_new_tokens": 4096}
)
EMPTY_REPLY = JsonObject({"role": "assistant", "content": ""})
BACKEND_PATIENCE = 900.0
"""Seconds without an answer, after which a generation fails as `silent`."""
FAILURES = {"error": (500, Rule.BACKEND_ERROR), "lost": (500, Rule.BACKEND_LOST), "silent": (504, Rule.BACKEND_SILENT)}


def arrive(gateway: Gateway, request: Arrive) -> Step:
    session = gateway.session(request.sid)
    if session.phase in (Phase.CLOSING, Phase.CLOSED):
        return Step(gateway, (Respond(request.id, 503),), {Rule.CLOSE_REFUSES})
    if gateway.max_turns_per_sid is not None and session.admitted >= gateway.max_turns_per_sid:
        return Step(gateway, (Respond(request.id, 429),), {Rule.CAP_REFUSES})

    gateway = gateway.with_session(request.sid, evolve(session, phase=Phase.OPEN, admitted=session.admitted + 1))
    if 0 < session.max_context_tokens <= len(request.prompt_ids):
        call = _call(request, TurnRecord(request.prompt_ids, (), "length"), EMPTY_REPLY)
        return Step(gateway.with_flight(Flight(request, call)), (), {Rule.BUDGET_EMPTY_TURN})

    routing_key = None if request.sid == DEFAULT_SID else request.sid
    start = StartGeneration(request.id, request.prompt_ids, _sampling_params(session, request), routing_key)
    return Step(gateway.with_flight(Flight(request)), (start,), _rules_of_start(session, request, start))


def generate(gateway: Gateway, flight: Flight, answer: Generate) -> Step:
    turn = TurnRecord(flight.request.prompt_ids, answer.output_ids, answer.finish_reason, answer.output_log_probs)
    answered = evolve(flight, call=_call(flight.request, turn, answer.reply))
    return Step(gateway.with_flight(answered), (), {Rule.REPLY_ABORT} if answer.finish_reason == "abort" else ())


def fail(gateway: Gateway, flight: Flight, failure: Fail) -> Step:
    status, rule = FAILURES[failure.how]
    effects = give_up(flight, status, abort=failure.how != "error")
    return Step(gateway.without(flight), effects, {rule})


def deliver(gateway: Gateway, flight: Flight, call: Call) -> Step:
    if flight.client_gone:
        return Step(gateway.without(flight), (), {Rule.DISCONNECT_UNDELIVERED})
    recorded = record_turn(gateway.manager, flight.request.sid, call)
    after = evolve(gateway.without(flight), manager=recorded.manager)
    return Step(
        after, (Respond(flight.request.id, 200, call),), {Rule.REPLY_OUTPUT, Rule.REPLY_RECORDED, *recorded.rules}
    )


def disconnect(gateway: Gateway, flight: Flight) -> Step:
    gone = evolve(flight, client_gone=True)
    if gateway.handler_cancellation:
        return Step(gateway.without(flight), give_up(gone, None), {Rule.DISCONNECT_CANCELS})
    return Step(gateway.with_flight(gone))


def give_up(flight: Flight, status: int | None, *, abort: bool = True) -> tuple[Effect, ...]:
    """Tell the backend if it may still be generating, and the client if it is still there."""
    to_backend = (Abort(flight.request.id),) if abort and flight.call is None else ()
    return to_backend if flight.client_gone else (*to_backend, Respond(flight.request.id, status))


def _sampling_params(session: GatewaySession, request: Arrive) -> JsonObject:
    defaults = {**DEFAULT_SAMPLING, **session.sampling_defaults}
    room = session.max_context_tokens - len(request.prompt_ids) if session.max_context_tokens else None
    limits = (defaults["max_new_tokens"], request.sampling.get("max_new_tokens"), room)
    least = min(limit for limit in limits if isinstance(limit, int))
    return JsonObject({**defaults, **request.sampling, "max_new_tokens": least})


def _rules_of_start(session: GatewaySession, request: Arrive, start: StartGeneration) -> frozenset[Rule]:
    """Only those that decided something."""
    given = {*session.sampling_defaults, *request.sampling}
    room = session.max_context_tokens - len(request.prompt_ids)
    conditions = {
        Rule.REQUEST_GENERATES: True,
        Rule.OPEN_IMPLICIT: session.phase is Phase.NEW,
        Rule.REQUEST_ROUTING_KEY: start.routing_key is not None,
        Rule.REQUEST_SAMPLING: bool(given - {"max_new_tokens"}),
        Rule.REQUEST_TOKEN_LIMIT: "max_new_tokens" in given,
        Rule.BUDGET_CLAMPS: session.max_context_tokens > 0 and start.sampling_params["max_new_tokens"] == room,
    }
    return applied(conditions)


def _call(request: Arrive, turn: TurnRecord, reply: JsonObject) -> Call:
    return Call(turn=turn, prompt_messages=request.messages, response_message=reply, metadata={"sid": request.sid})
