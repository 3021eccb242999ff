"""Why a turn of a round trip went untrained.

A turn is in danger once a later prompt no longer begins with its tokens. So that prompt is searched for each part of
what the model said. A part that is missing or has moved is the gateway's doing if the client got it that way, and
otherwise the prompt's: the chat template, or the way in which the gateway hands the history to it.
"""

from collections.abc import Sequence

from trajspec_conformance.trace.answers import RoundTrip, ToolCall
from trajspec_conformance.trace.schedule import Utterance

STRIPS_REASONING = "the prompt leaves out earlier reasoning"
END_OF_REASONING = "</think>"
END_TOKEN_CHARACTERS = 4


def cause_of_loss(turns: Sequence[Utterance], trips: Sequence[RoundTrip], at: int) -> str:
    said, trip, later_trips = turns[at], trips[at], trips[at + 1 :]
    tokens = trip.prompt_ids + trip.output_ids
    later = next((one for one in later_trips if not tokens.is_prefix_of(one.prompt_ids)), None)
    if later is None:
        return (
            "the reply comes back with the same tokens, yet is not trained"
            if later_trips
            else "the last reply is not trained"
        )
    if later.prompt.startswith(trip.prompt + trip.output):
        return "the same text comes back as other tokens"
    # This comes first, since nothing that the gateway did better would then save the turn.
    if any(_path_in(call) not in later.prompt for call in trip.tool_calls):
        return "the prompt leaves out a tool call"
    takes_it_for_text = any(one.reasoning and one.reasoning in got.text for one, got in zip(turns, trips, strict=True))
    if takes_it_for_text and said.reasoning not in trip.text:
        return f"the gateway drops {_its_text(said)}"
    return _what_is_missing(said, trip, later.prompt) or _what_has_moved(said, trip, later.prompt)


def _what_is_missing(said: Utterance, trip: RoundTrip, prompt: str) -> str | None:
    received = trip.reasoning + trip.text
    if said.reasoning not in prompt:
        return STRIPS_REASONING if said.reasoning in received else "the gateway drops reasoning"
    if said.text not in prompt:
        what = _its_text(said)
        return f"the prompt leaves out {what}" if said.text in received else f"the gateway drops {what}"
    if 0 < len(trip.tool_calls) < len(said.tool_calls):
        return "the gateway drops some of the tool calls of a reply"
    if trip.tool_calls and trip.tool_calls != said.tool_calls:  # The order of arguments plays no part.
        return "the gateway changes a tool call"
    if not trip.tool_calls and any(_path_in(call) not in trip.text for call in said.tool_calls):
        return "the gateway drops the tool calls of a reply"
    return None


def _what_has_moved(said: Utterance, trip: RoundTrip, prompt: str) -> str:
    for wanted, got in zip(said.tool_calls, trip.tool_calls, strict=False):
        if list(got.arguments) != list(wanted.arguments):
            return "the gateway sorts or reorders the arguments of a tool call"
    if not prompt.startswith(trip.prompt):
        return "the prompt changes before the reply"
    if trip.text and trip.tool_calls and trip.output.endswith(trip.text[-END_TOKEN_CHARACTERS:]):
        return "the gateway leaves the end token in the text before a tool call"
    echoed = prompt[len(trip.prompt) :]
    if END_OF_REASONING in trip.output and END_OF_REASONING not in echoed[: len(trip.output)]:
        return STRIPS_REASONING  # Which may be empty.
    if _without_spaces(echoed).startswith(_without_spaces(trip.output)):
        return "the reply comes back with other white space"
    if sorted(echoed[: len(trip.output)]) == sorted(trip.output):
        return "the prompt has the parts of a reply in another order"
    return "the prompt spells a reply otherwise than the model did"


def _its_text(said: Utterance) -> str:
    return "the text before a tool call" if said.tool_calls else "the text of a reply"


def _path_in(call: ToolCall) -> str:
    """No way of quoting changes it, and no two calls of a session share it."""
    return str(call.arguments.get("path", ""))


def _without_spaces(text: str) -> str:
    return "".join(text.split())
