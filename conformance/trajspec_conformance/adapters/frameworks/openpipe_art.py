# mypy: disable-error-code="import-not-found"
"""ART's trajectory of recorded exchanges, with the first-occurrence masks that its trainers apply.

With `messages_and_choices`, the other form of a trajectory, as the local backend assembles it. That needs torch.
"""

import os
from datetime import UTC, datetime
from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("openpipe-art", "0.5.23")
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or the import downloads a price list.
    os.environ["HF_HUB_OFFLINE"] = "1"  # Or a call without tokens has it look for a tokenizer on the hub.
    import art.trajectories  # noqa: F401  (a failure belongs to loading)

    def to_rows(calls: list[PlainCall], reward: float, messages_and_choices: bool = False) -> list[dict[str, Any]]:
        return _from_choices(calls, reward) if messages_and_choices else _from_exchanges(calls)

    return FunctionAdapter(to_rows, name="openpipe-art", version=version, supports={"branches"}, time_limit=600)


def _from_exchanges(calls: list[PlainCall]) -> list[dict[str, Any]]:
    from art.trajectories import TokenFlag, Trajectory

    exchanges = [_exchange(number, call) for number, call in enumerate(calls)]
    tokenized = Trajectory(exchanges={"chat_completions": exchanges}).tokenize(multi_history=True)
    masks = tokenized.first_occurrence_masks(where=TokenFlag.SAMPLED)
    return [
        {"tokens": history.tokens, "loss_mask": list(map(int, mask)), "rollout_log_probs": history.logprobs}
        for history, mask in zip(tokenized.histories, masks, strict=True)
        if any(mask)
    ]


def _from_choices(calls: list[PlainCall], reward: float) -> list[dict[str, Any]]:
    from art.preprocessing.tokenize import assemble_vllm_training_sequences
    from art.trajectories import LegacyHistory, Trajectory
    from openai.types.chat.chat_completion import Choice

    # It reads only the choices, and splits rows by their tokens alone.
    history = LegacyHistory(messages_and_choices=[Choice(**_choice(call)) for call in calls])
    results = assemble_vllm_training_sequences(
        tokenizer=None,
        histories=[history],
        advantage=reward,  # The two are equal where the group's mean is 0, and rewards are not scaled.
        allow_training_without_logprobs=False,
        trajectory=Trajectory(),
    )
    return [
        {
            "tokens": row.token_ids,
            "loss_mask": row.assistant_mask,
            "rollout_log_probs": row.logprobs,
            "reward": row.advantage,
        }
        for row in results
    ]


def _choice(call: PlainCall) -> dict[str, Any]:
    """The reply as a server that returns token ids gives it."""
    sampled = zip(call["output_ids"], call["output_log_probs"], strict=True)
    content = [{"token": f"token_id:{token}", "logprob": log_prob, "top_logprobs": []} for token, log_prob in sampled]
    return {
        "index": 0,
        "message": call["response_message"],
        "finish_reason": "stop",  # An exchange cut by "length" is rendered anew, which takes the model's tokenizer.
        "prompt_token_ids": call["prompt_ids"],
        "token_ids": call["output_ids"],
        "logprobs": {"content": content},
    }


def _exchange(number: int, call: PlainCall) -> dict[str, Any]:
    response = {"id": f"call-{number}", "object": "chat.completion", "created": number, "model": "policy"}
    return {
        "start_time": datetime.fromtimestamp(2 * number, UTC),
        "end_time": datetime.fromtimestamp(2 * number + 1, UTC),
        "request": {"model": "policy", "messages": call["prompt_messages"]},
        "response": {**response, "choices": [_choice(call)]},
    }
