# mypy: disable-error-code="import-not-found"
"""Agent Lightning's path to verl: its server keeps the last call of each prompt, then `RolloutAdapter` merges them."""

from typing import Any, Literal

from trajspec_conformance.adapters.frameworks.identity import group_name, id_named, rollout_name
from trajspec_conformance.adapters.frameworks.verl_batch import unpadded
from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("agentlightning", "1.0.2")
    from agentlightning.schemas import Event
    from agentlightning.server.routes.events import _dedupe_model_requests_by_prompt_token_ids as keep_last
    from agentlightning.verl.agl_rollout_manager import CompletedRollout, Triplet
    from agentlightning.verl.rollout_adapter import RolloutAdapter

    def to_rows(
        calls: list[PlainCall],
        reward: float,
        base_sample: dict[str, Any],
        level: Literal["trajectory", "transition"] = "trajectory",
    ) -> list[dict[str, Any]]:
        events = [
            Event.model_construct(event_type="model_request", data={"prompt_token_ids": call["prompt_ids"], **call})
            for call in calls
        ]
        triplets = [
            Triplet(
                prompt={"token_ids": event.data["prompt_ids"]},
                response={"token_ids": event.data["output_ids"], "log_probs": event.data["output_log_probs"]},
            )
            for event in keep_last(events)
        ]
        rollout = CompletedRollout(
            rollout_id=rollout_name(base_sample),
            data_id=group_name(base_sample),
            final_reward=reward,
            step=0,
            sample_idx_in_step=0,
            enqueue_time=0.0,
            triplets=triplets,
        )
        room = max(len(call["prompt_ids"]) + len(call["output_ids"]) for call in calls)  # Nothing is cut.
        exporter = RolloutAdapter(
            max_prompt_length=room,
            max_response_length=room,
            device="cpu",
            pad_token_id=0,
            trace_aggregator_level=level,
        )
        data, _ = exporter.get_train_data_batch([rollout])
        ids = data.non_tensor_batch
        return [
            _row(row) | {"group_index": id_named(group), "rollout_id": id_named(name)}
            for row, group, name in zip(data.batch, ids["data_id_list"], ids["rollout_id_list"], strict=True)
        ]

    return FunctionAdapter(to_rows, name="agentlightning", version=version, supports={"branches", "odd_messages"})


def _row(row: Any) -> dict[str, Any]:
    # At level `transition` there is no mask of its own, and verl trains the whole response.
    mask = row.get("response_mask", row["attention_mask"][len(row["prompts"]) :].int())
    return unpadded(row, mask) | {"reward": row["token_level_scores"].sum().item()}
