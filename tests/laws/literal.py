"""The laws about an export, read word for word and with no thought for speed."""

import re
from array import array
from itertools import compress, pairwise
from typing import NamedTuple

from tests.tools.include_lean import declarations

(_STOPPED_NORMALLY,) = (one.text for one in declarations() if one.name == "stopped_normally")
NOT_STOPPED_NORMALLY = re.findall(r'"(\w+)"', _STOPPED_NORMALLY)
"""Read from Lean, so that the judge is held to that list."""


class Step(NamedTuple):
    logprob: float | str | None  # First, as it is the cheapest to compare. None: sampled without one.
    through: object  # All tokens before the step, and its own.


class Pairing(NamedTuple):
    unsampled: list[Step]  # Trained, and never sampled.
    repeated: list[Step]  # Trained more often than sampled.
    untrained: list[Step]


def _float32(logprob):
    return "NaN" if logprob != logprob else array("f", [logprob])[0]


def sampled_steps(turn):
    tokens, start = turn.prompt_ids + turn.output_ids, len(turn.prompt_ids)
    logprobs = [*map(_float32, turn.output_log_probs)] or [None] * len(turn.output_ids)
    steps = [Step(logprob, tokens[: at + 1]) for at, logprob in enumerate(logprobs, start)]
    return list(compress(steps, turn.output_mask)) if turn.output_mask else steps


def trained_steps(sample):
    positions = enumerate(zip(sample.loss_mask, sample.rollout_log_probs, strict=True))
    start = len(sample.tokens) - len(sample.loss_mask)
    steps = [Step(_float32(logprob), sample.tokens[: start + at + 1]) for at, (mask, logprob) in positions if mask == 1]
    return [] if getattr(sample, "remove_sample", False) or sample.status == "aborted" else steps


def is_well_shaped(sample, cap=0):
    lengths = (
        0 <= sample.response_length == len(sample.loss_mask) == len(sample.rollout_log_probs) <= len(sample.tokens)
    )
    return lengths and all(mask in (0, 1) for mask in sample.loss_mask) and (cap == 0 or len(sample.tokens) <= cap)


def pair_steps(calls, samples):
    sampled = [step for call in calls for step in sampled_steps(call.turn)]
    spare, waiting = list(sampled), [step for sample in samples for step in trained_steps(sample)]
    for exactly in (True, False):
        unbacked = []
        for step in waiting:
            backer = step if exactly else Step(None, step.through)
            if backer in spare:
                spare.remove(backer)
            else:
                unbacked.append(step)
        waiting = unbacked
    ever = [step for step in waiting if step in sampled or Step(None, step.through) in sampled]
    return Pairing([step for step in waiting if step not in ever], ever, spare)


def is_clean_chain(calls, cap):
    for earlier, later in pairwise(calls):
        reply, tokens = earlier.response_message, earlier.turn.prompt_ids + earlier.turn.output_ids
        if reply is None or reply.get("role") != "assistant":
            return False
        history = (*earlier.prompt_messages, reply)
        if later.prompt_messages[: len(history)] != history or later.turn.prompt_ids[: len(tokens)] != tokens:
            return False
    return all(ends_well(call.turn, cap) for call in calls)


def ends_well(turn, cap):
    fits = cap == 0 or len(turn.prompt_ids) + len(turn.output_ids) <= cap
    return fits and turn.finish_reason.encode().lower().decode() not in NOT_STOPPED_NORMALLY


def leaves_last_turn_untrained(calls, samples, cap):
    if not (calls and ends_well(calls[-1].turn, cap)):
        return False
    return bool(pair_steps(calls[-1:], samples).untrained)
