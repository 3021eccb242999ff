# mypy: disable-error-code="import-not-found"
"""Agent Lightning's path to verl: its server keeps the last call of each prompt, then `RolloutAdapter` merges them."""

from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("agentlightning", "1.0.2")
    from agentlightning.schemas import Event
    from agentlightning.server.routes.events import _dedupe_model_requests_by_prompt_token_ids as keep_last
    from agentlightning.verl.agl_rollout_manager import CompletedRollout, Triplet
    from agentlightning.verl.rollout_adapter import RolloutAdapter

    def to_rows(calls: list[PlainCall]) -> list[dict[str, Any]]:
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
            rollout_id="session", data_id="task", step=0, sample_idx_in_step=0, enqueue_time=0.0, triplets=triplets
        )
        room = max(len(call["prompt_ids"]) + len(call["output_ids"]) for call in calls)  # Nothing is cut.
        exporter = RolloutAdapter(
            max_prompt_length=room,
            max_response_length=room,
            device="cpu",
            pad_token_id=0,
            trace_aggregator_level="trajectory",
        )
        data, _ = exporter.get_train_data_batch([rollout])
        return [_unpad(row) for row in data.batch]

    return FunctionAdapter(to_rows, name="agentlightning", version=version, supports={"odd_messages"})


def _unpad(row: Any) -> dict[str, Any]:
    present = row["attention_mask"].bool()
    in_response = present[len(row["prompts"]) :]
    return {
        "tokens": row["input_ids"][present].tolist(),
        "loss_mask": row["response_mask"][in_response].tolist(),
        "rollout_log_probs": row["rollout_log_probs"][in_response].tolist(),
    }
