"""Reading a row of a batch for verl, in which the prompt and the response are each padded."""

from typing import Any


def unpadded(row: Any, response_mask: Any) -> dict[str, Any]:
    present = row["attention_mask"].bool()
    in_response = present[len(row["prompts"]) :]
    return {
        "tokens": row["input_ids"][present].tolist(),
        "loss_mask": response_mask[in_response].tolist(),
        "rollout_log_probs": row["rollout_log_probs"][in_response].tolist(),
    }
