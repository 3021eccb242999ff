"""Ways to make a trace plainer, one thing at a time. What a failure cannot do without says whose fault it is."""

from collections.abc import Callable, Sequence
from itertools import count

from attrs import evolve, frozen

from trajspec import BaseSample, JsonObject, Rule, Tokens
from trajspec.state import DEFAULT_THRESHOLD
from trajspec_conformance.trace.builders import BASE_SAMPLE, SID, logprobs_for, message
from trajspec_conformance.trace.editing import changed, without, without_in_turn
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn, Reset, SessionOperation

Vary = Callable[[Sequence[Operation]], list[Operation]]


@frozen
class Variation:
    needs: str  # What a failure needs, if this variation makes it go away.
    vary: Vary
    rule: str | None = None  # The rule that is then at fault, where that follows.
    capability: str | None = None  # The one that stands for this input.


def _leaving_out(name: str) -> Vary:
    return lambda operations: [without(operation, name) for operation in operations]


def _thresholds(change: Callable[[int | None], int | None]) -> Vary:
    def varied(reset: Reset) -> Reset:
        other = change(reset.fork_threshold_tokens)
        return reset if other == reset.fork_threshold_tokens else changed(reset, fork_threshold_tokens=other)

    return lambda operations: [varied(one) if isinstance(one, Reset) else one for one in operations]


def _calls(change: Callable[[RecordTurn], RecordTurn]) -> Vary:
    return lambda operations: [change(one) if isinstance(one, RecordTurn) else one for one in operations]


def _well_formed(call: RecordTurn) -> RecordTurn:
    return evolve(call, turn=evolve(call.turn, ill_formed=False), spelled_out=call.spelled_out - {"turn.ill_formed"})


def _usual_logprobs(call: RecordTurn) -> RecordTurn:
    usual = {"output_log_probs": logprobs_for(len(call.turn.prompt_ids), call.turn.output_ids)}
    return call if call.miscounts_logprobs else changed(call, turn=usual)


def _usual_base_sample(operations: Sequence[Operation]) -> list[Operation]:
    def varied(request: GetTrajectory) -> GetTrajectory:
        others = frozenset(name for name in request.spelled_out if not name.startswith("base_sample"))
        return changed(evolve(request, base_sample=BaseSample(), spelled_out=others), base_sample=BASE_SAMPLE)

    return [varied(one) if isinstance(one, GetTrajectory) else one for one in operations]


def with_messages(operations: Sequence[Operation], change: Callable[[JsonObject], JsonObject]) -> list[Operation]:
    """Equal messages stay equal, and get one spelling."""
    results: dict[JsonObject, JsonObject] = {}

    def once(said: JsonObject) -> JsonObject:
        return results[said] if said in results else results.setdefault(said, change(said))

    def varied(call: RecordTurn) -> RecordTurn:
        history, reply = tuple(map(once, call.prompt_messages)), call.response_message
        return evolve(call, prompt_messages=history, response_message=None if reply is None else once(reply))

    return _calls(varied)(operations)


def _plain_messages(operations: Sequence[Operation]) -> list[Operation]:
    numbers = count(1)

    def plain(said: JsonObject) -> JsonObject:
        kept: dict[str, object] = {"role": said.get("role")} | ({"tool_calls": [{}]} if said.get("tool_calls") else {})
        return JsonObject(message("", f"m{next(numbers)}") | kept)

    return with_messages(operations, plain)


def _plain_token_ids(operations: Sequence[Operation]) -> list[Operation]:
    ids: dict[int, int] = {}

    def renamed(tokens: Tokens) -> list[int]:
        return [ids.setdefault(token, len(ids) + 11) for token in tokens]

    def varied(call: RecordTurn) -> RecordTurn:
        prompt, output = renamed(call.turn.prompt_ids), renamed(call.turn.output_ids)
        return evolve(call, turn=evolve(call.turn, prompt_ids=prompt, output_ids=output))

    return _calls(varied)(operations)


def _plain_session_ids(operations: Sequence[Operation]) -> list[Operation]:
    sids = dict.fromkeys(one.sid for one in operations if isinstance(one, SessionOperation))
    plain = {sid: f"t{number}" if number else SID for number, sid in enumerate(sids)}
    return [evolve(one, sid=plain[one.sid]) if isinstance(one, SessionOperation) else one for one in operations]


SPELLING = Variation("two spellings of one message", lambda all_: with_messages(all_, lambda it: it), Rule.MATCH_EQUAL)
WORDING = Variation("what the messages say", _plain_messages)
DEFAULT = Variation(
    "the default threshold",
    _thresholds(lambda given: DEFAULT_THRESHOLD if given is None else given),
    Rule.THRESHOLD_DEFAULT,
)
VARIATIONS = [
    Variation("max_sample_tokens", _leaving_out("max_sample_tokens"), Rule.CUT_TRUNCATES, "cut"),
    Variation("reward", _leaving_out("reward"), Rule.EXPORT_REWARD, "reward"),
    Variation("extra_metadata", _leaving_out("extra_metadata"), Rule.EXPORT_METADATA, "metadata"),
    Variation("a turn's metadata", _leaving_out("metadata"), Rule.INTAKE_METADATA),
    Variation(
        "output_mask", _calls(lambda call: without_in_turn(call, "output_mask")), Rule.EXPORT_LAYOUT, "output_mask"
    ),
    Variation("channels", _calls(lambda call: without_in_turn(call, "channels")), Rule.EXPORT_LOGPROBS, "channels"),
    Variation("ill_formed", _calls(_well_formed), Rule.FLAG_ILL_FORMED),
    Variation("this base sample", _usual_base_sample, Rule.EXPORT_INHERITED),
    Variation("these logprobs", _calls(_usual_logprobs), Rule.EXPORT_LOGPROBS),
    Variation("a negative threshold", _thresholds(lambda given: given and max(given, 0)), Rule.THRESHOLD_NEGATIVE),
    DEFAULT,
    Variation("this threshold", _leaving_out("fork_threshold_tokens")),
    Variation("finish_reason", _calls(lambda call: evolve(call, turn=evolve(call.turn, finish_reason="stop")))),
    SPELLING,
    WORDING,
    Variation("these token ids", _plain_token_ids),
    Variation("these session ids", _plain_session_ids),
]
