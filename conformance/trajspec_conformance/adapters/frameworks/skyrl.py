# mypy: disable-error-code="import-not-found"
"""SkyRL's `merge_stepwise_output`, which merges the steps of one linear trajectory by their tokens."""

from typing import Any

from trajspec_conformance.adapters.frameworks.identity import group_name, id_named, rollout_name
from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("skyrl", "0.5.0")
    import skyrl.train.utils.trainer_utils  # noqa: F401  (the merge imports it late; a failure belongs to loading)
    from skyrl.train.generators.base import TrajectoryID
    from skyrl.train.generators.utils import merge_stepwise_output

    def to_rows(calls: list[PlainCall], reward: float, base_sample: dict[str, Any]) -> list[dict[str, Any]]:
        steps = {
            "prompt_token_ids": [call["prompt_ids"] for call in calls],
            "response_ids": [call["output_ids"] for call in calls],
            "rollout_logprobs": [call["output_log_probs"] for call in calls],
            "loss_masks": [call.get("output_mask") or [1] * len(call["output_ids"]) for call in calls],
            "stop_reasons": [call["finish_reason"] for call in calls],
            "rewards": _rewards(calls, float(reward)),
            "trajectory_ids": [TrajectoryID(group_name(base_sample), rollout_name(base_sample))] * len(calls),
            "is_last_step": [call is calls[-1] for call in calls],
        }
        merged = merge_stepwise_output(steps)
        return [
            {
                "tokens": merged["prompt_token_ids"][row] + merged["response_ids"][row],
                "loss_mask": merged["loss_masks"][row],
                "rollout_log_probs": merged["rollout_logprobs"][row],
                "reward": sum(earned) if isinstance(earned, list) else earned,
                "group_index": id_named(merged["trajectory_ids"][row].instance_id),
                "rollout_id": id_named(merged["trajectory_ids"][row].repetition_id),
            }
            for row, earned in enumerate(merged["rewards"])
        ]

    supports = {"empty_turns", "odd_messages", "output_mask"}
    return FunctionAdapter(to_rows, name="skyrl", version=version, supports=supports)


def _rewards(calls: list[PlainCall], reward: float) -> list[float] | list[list[float]]:
    """On the last token, as SkyRL's own generator gives it. Without one, in the other form: a number for each step."""
    if not calls[-1]["output_ids"]:
        return [reward if call is calls[-1] else 0.0 for call in calls]
    per_token = [[0.0] * len(call["output_ids"]) for call in calls]
    per_token[-1][-1] = reward
    return per_token
