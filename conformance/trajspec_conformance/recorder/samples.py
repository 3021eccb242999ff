"""Writing an export's samples by reference to the calls of their session.

A sample is first described by the calls that it seems to be made of. The description is used only if it gives back the
very lists of the sample. Whatever it cannot give is written in full, so a faulty sample is recorded with its fault.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trajspec import Tokens, TurnRecord
from trajspec.samples import logprobs_over, mask_over
from trajspec_conformance.recorder.values import channels_of, field_of, fields_of, listed, logprobs, tokens_of
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.plain import snapshot
from trajspec_conformance.trace.prefixes import common_prefix_length
from trajspec_conformance.wire.capabilities import SAMPLE_FIELDS

NAMES = {
    "tokens": ("tokens", "token_ids"),
    "loss_mask": ("loss_mask",),
    "rollout_log_probs": ("rollout_log_probs", "logprobs"),
}
"""Those that samples are known to use."""


def export_answer(result: Any, turns: Sequence[TurnRecord], unsaid: set[str]) -> Line:
    """`unsaid` are the fields that the request could not hold, and that its samples so must not claim."""
    answer = fields_of(result, ["samples", "served_prompts"]) if isinstance(result, Mapping) else {"samples": result}
    if answer.get("served_prompts") is not None:
        answer["served_prompts"] = list(map(tokens_of, listed(answer["served_prompts"])))
    sequences = [turn.tokens for turn in turns]
    return answer | {"samples": [_row(sample, turns, sequences, unsaid) for sample in listed(answer["samples"])]}


def _row(sample: Any, turns: Sequence[TurnRecord], sequences: Sequence[Tokens], unsaid: set[str]) -> Line:
    for name in ("tokens", "loss_mask"):
        if not fields_of(sample, NAMES[name]):
            raise TypeError(f"a sample has no {' or '.join(NAMES[name])}")
    row: Line = snapshot(fields_of(sample, sorted(SAMPLE_FIELDS - unsaid))) | channels_of(sample)
    row |= {"remove_sample": True} if field_of(sample, "remove_sample") else {}
    ids, mask, given = (field_of(sample, *names) for names in NAMES.values())
    return row | _lists(tokens_of(ids), listed(mask), None if given is None else listed(given), turns, sequences)


def _lists(
    tokens: Tokens, mask: list[Any], given: list[Any] | None, turns: Sequence[TurnRecord], sequences: Sequence[Tokens]
) -> Line:
    """`given` are the sample's logprobs."""
    call, shared = _longest_beginning(tokens, sequences)
    extends = {"turn": call, "tokens": shared}
    if shared == len(tokens) >= len(mask) > 0:
        region = range(shared - len(mask), shared)
        trains = list(_calls_trained(region, mask, given, sequences[call - 1], turns))
        if _gives(region, [turns[number - 1] for number in trains], mask, given):
            described = {**extends, "response": len(region), "trains": trains}
            return {"extends": described, "tokens": [], "loss_mask": [], "rollout_log_probs": given and []}
    in_full = {"tokens": tokens[shared:], "loss_mask": mask, "rollout_log_probs": given and logprobs(given)}
    return {"extends": extends, **in_full} if shared else in_full


def _gives(region: range, turns: Sequence[TurnRecord], mask: list[Any], given: list[Any] | None) -> bool:
    return mask_over(region, turns) == tuple(mask) and (given is None or logprobs_over(region, turns) == tuple(given))


def _longest_beginning(tokens: Tokens, sequences: Sequence[Tokens]) -> tuple[int, int]:
    """The number of the call that shares the most tokens with a sample, and how many."""
    best, length = (0, 0), len(tokens)
    for at in sorted(range(len(sequences)), key=lambda at: abs(len(sequences[at]) - length)):
        if (shared := common_prefix_length(sequences[at], tokens)) > best[1]:
            best = at + 1, shared
        if shared == length:
            break
    return best


def _calls_trained(
    region: range, mask: list[Any], given: list[Any] | None, tokens: Tokens, turns: Sequence[TurnRecord]
) -> Iterator[int]:
    """Those whose output stands in the region with its own mask and logprobs, from left to right."""
    free_from = region.start
    for at in sorted(range(len(turns)), key=lambda at: len(turns[at].prompt_ids)):
        turn, start = turns[at], len(turns[at].prompt_ids)
        own = range(start, min(start + len(turn.output_ids), region.stop))
        there = slice(own.start - region.start, own.stop - region.start)
        if start < free_from or 1 not in mask[there] or len(turn.output_log_probs) not in (0, len(turn.output_ids)):
            continue
        is_alike = _gives(own, [turn], mask[there], given and given[there])
        if is_alike and turn.tokens[: region.stop].is_prefix_of(tokens):
            free_from = start + len(turn.output_ids)
            yield at + 1
