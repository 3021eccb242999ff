"""Why a trained step was never sampled: its token, its context or one of its channels differs, and where."""

from collections.abc import Sequence

from msgspec import UNSET

from trajspec import Tokens, TurnRecord
from trajspec_conformance.manager.steps import Channels, Source
from trajspec_conformance.trace.plain import brief
from trajspec_conformance.trace.prefixes import common_prefix_length


def what_differs(sample: Source, position: int, turns: Sequence[TurnRecord], channels: Channels) -> str:
    if not turns:
        return "but the session has no turn"
    shared = [common_prefix_length(sample.tokens, turn.tokens) for turn in turns]
    token = _token_at(sample.tokens, position)

    def nearness(at: int) -> tuple[bool, bool, bool, int]:
        samples_there = len(turns[at].prompt_ids) <= position <= min(shared[at], len(turns[at].tokens) - 1)
        return samples_there, shared[at] > position, token in turns[at].output_ids, shared[at]

    nearest = max(range(len(turns)), key=nearness)
    turn, name, parted = turns[nearest], f"turn {nearest + 1}", shared[nearest]
    if parted > position and position < len(turn.prompt_ids):
        return f"but that token is from the prompt of {name}, and was never sampled"
    if parted > position and not turn.mask[position - len(turn.prompt_ids)]:
        return f"but the output_mask of {name} leaves that token out"
    if parted > position:
        return _in_a_channel(sample, position, Source.sampled(turn, channels), name, channels)
    if parted == len(turn.tokens):
        return f"but that token was never sampled: {name} ends before position {parted}"
    had = "served prompt" if parted < len(turn.prompt_ids) else "output"
    difference = f"position {parted} holds {_token_at(sample.tokens, parted)}"
    difference += f", where the {had} had {_token_at(turn.tokens, parted)} in {name}"
    return f"but {'the token' if parted == position else 'its context'} differs: {difference}"


def _in_a_channel(sample: Source, position: int, turn: Source, name: str, channels: Channels) -> str:
    pairs = enumerate(zip(sample.values_at(position), turn.values_at(position), strict=True))
    at, (found, wanted) = next((at, pair) for at, pair in pairs if pair[1] is not UNSET and pair[0] != pair[1])
    channel = f"channel {channels.names[at - 1]}" if at else "logprob"
    said = f"but its {channel} differs: it carries {'none' if found is UNSET else brief(found)}"
    said += f", where {name} had {brief(wanted)}"
    neighbours = (one for one in (position + 1, position - 1) if any(start <= one < end for start, end in turn.spans))
    shifted = next((one for one in neighbours if turn.values_at(one)[at] == found), None)
    return (
        said if shifted is None else f"{said}; that is the value of token {_token_at(turn.tokens, shifted)} beside it"
    )


def _token_at(tokens: Tokens, position: int) -> int:
    (token,) = tokens[position : position + 1]
    return token
