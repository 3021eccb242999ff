# mypy: disable-error-code="import-not-found"
"""SkyRL's `merge_stepwise_output`, which merges the steps of one linear trajectory by their tokens."""

from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("skyrl", "0.5.0")
    import skyrl.train.utils.trainer_utils  # noqa: F401  (the merge imports it late; a failure belongs to loading)
    from skyrl.train.generators.base import TrajectoryID
    from skyrl.train.generators.utils import merge_stepwise_output

    def to_rows(calls: list[PlainCall]) -> list[dict[str, Any]]:
        steps = {
            "prompt_token_ids": [call["prompt_ids"] for call in calls],
            "response_ids": [call["output_ids"] for call in calls],
            "rollout_logprobs": [call["output_log_probs"] for call in calls],
            "loss_masks": [[1] * len(call["output_ids"]) for call in calls],
            "stop_reasons": [call["finish_reason"] for call in calls],
            "rewards": [0.0] * len(calls),
            "trajectory_ids": [TrajectoryID("session", 0)] * len(calls),
            "is_last_step": [call is calls[-1] for call in calls],
        }
        merged = merge_stepwise_output(steps)
        columns = (merged[name] for name in ("prompt_token_ids", "response_ids", "loss_masks", "rollout_logprobs"))
        return [
            {"tokens": prompt + response, "loss_mask": mask, "rollout_log_probs": log_probs}
            for prompt, response, mask, log_probs in zip(*columns, strict=True)
        ]

    return FunctionAdapter(to_rows, name="skyrl", version=version, supports={"empty_turns", "odd_messages"})
