# mypy: disable-error-code="import-not-found"
"""ART's trajectory of recorded exchanges, with the first-occurrence masks that its trainers apply."""

import os
from datetime import UTC, datetime
from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("openpipe-art", "0.5.23")
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or the import downloads a price list.
    os.environ["HF_HUB_OFFLINE"] = "1"  # Or a call without tokens has it look for a tokenizer on the hub.
    from art.trajectories import TokenFlag, Trajectory

    def to_rows(calls: list[PlainCall]) -> list[dict[str, Any]]:
        exchanges = [_exchange(number, call) for number, call in enumerate(calls)]
        tokenized = Trajectory(exchanges={"chat_completions": exchanges}).tokenize(multi_history=True)
        masks = tokenized.first_occurrence_masks(where=TokenFlag.SAMPLED)
        return [
            {"tokens": history.tokens, "loss_mask": list(map(int, mask)), "rollout_log_probs": history.logprobs}
            for history, mask in zip(tokenized.histories, masks, strict=True)
            if any(mask)
        ]

    return FunctionAdapter(to_rows, name="openpipe-art", version=version, supports={"branches"}, time_limit=600)


def _exchange(number: int, call: PlainCall) -> dict[str, Any]:
    """The call as a Chat Completions request and the response of a server that returns token ids."""
    sampled = zip(call["output_ids"], call["output_log_probs"], strict=True)
    content = [{"token": f"token_id:{token}", "logprob": log_prob, "top_logprobs": []} for token, log_prob in sampled]
    choice = {
        "index": 0,
        "message": call["response_message"],
        "finish_reason": "stop",  # ART renders a reply cut by "length" anew, which takes the model's tokenizer.
        "prompt_token_ids": call["prompt_ids"],
        "token_ids": call["output_ids"],
        "logprobs": {"content": content},
    }
    response = {"id": f"call-{number}", "object": "chat.completion", "created": number, "model": "policy"}
    return {
        "start_time": datetime.fromtimestamp(2 * number, UTC),
        "end_time": datetime.fromtimestamp(2 * number + 1, UTC),
        "request": {"model": "policy", "messages": call["prompt_messages"]},
        "response": {**response, "choices": [choice]},
    }
