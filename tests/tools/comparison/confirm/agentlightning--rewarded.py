"""Without trajspec: Agent Lightning's batch holds each reward rounded to bfloat16, at either level."""

from agentlightning.verl.agl_rollout_manager import CompletedRollout, Triplet
from agentlightning.verl.rollout_adapter import RolloutAdapter


def in_batch(reward, level):
    triplet = Triplet(prompt={"token_ids": [1]}, response={"token_ids": [10], "log_probs": [-0.1]})
    identity = {"rollout_id": "r", "data_id": "d", "step": 0, "sample_idx_in_step": 0, "enqueue_time": 0}
    exporter = RolloutAdapter(
        max_prompt_length=4, max_response_length=4, device="cpu", pad_token_id=0, trace_aggregator_level=level
    )
    data, _ = exporter.get_train_data_batch([CompletedRollout(triplets=[triplet], final_reward=reward, **identity)])
    return data.batch["token_level_scores"].sum().item()


for level in ("trajectory", "transition"):
    assert [in_batch(reward, level) for reward in (1, 256, 0.1, 1000, 1001)] == [1, 256, 0.10009765625, 1000, 1000]
    assert abs(in_batch(1e30, level) / 1e30 - 1) > 1e-4
