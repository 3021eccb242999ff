"""The laws about an export, read word for word and with no thought for speed.

Only `len`, slices, iteration and `==` touch tokens, and nothing is hashed, so they may be symbolic.
"""

from array import array
from itertools import pairwise
from typing import NamedTuple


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
    return [Step(logprob, tokens[: at + 1]) for at, logprob in enumerate(logprobs, start)]


def trained_steps(sample):
    positions = enumerate(zip(sample.loss_mask, sample.rollout_log_probs, strict=True))
    start = len(sample.tokens) - len(sample.loss_mask)
    return [Step(_float32(logprob), sample.tokens[: start + at + 1]) for at, (mask, logprob) in positions if mask == 1]


def is_well_shaped(sample):
    lengths = (
        0 <= sample.response_length == len(sample.loss_mask) == len(sample.rollout_log_probs) <= len(sample.tokens)
    )
    return lengths and all(mask in (0, 1) for mask in sample.loss_mask)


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
    return cap == 0 or all(len(call.turn.prompt_ids) + len(call.turn.output_ids) <= cap for call in calls)
