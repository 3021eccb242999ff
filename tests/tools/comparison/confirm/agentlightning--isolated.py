"""Without trajspec: Agent Lightning's export appends to the logprobs of the rollout that it was given."""

from agentlightning.verl.agl_rollout_manager import CompletedRollout, Triplet
from agentlightning.verl.rollout_adapter import RolloutAdapter

triplets = [
    Triplet(prompt={"token_ids": [1]}, response={"token_ids": [10], "log_probs": [-0.1]}),
    Triplet(prompt={"token_ids": [1, 10, 2]}, response={"token_ids": [20], "log_probs": [-0.2]}),
]
rollout = CompletedRollout(rollout_id="r", data_id="d", step=0, sample_idx_in_step=0, enqueue_time=0, triplets=triplets)
exporter = RolloutAdapter(
    max_prompt_length=4, max_response_length=4, device="cpu", pad_token_id=0, trace_aggregator_level="trajectory"
)

first, _ = exporter.get_train_data_batch([rollout])
assert rollout.triplets[0].response["log_probs"] == [-0.1, 0.0, -0.2]

second, _ = exporter.get_train_data_batch([rollout])
assert "rollout_log_probs" in first.batch
assert "rollout_log_probs" not in second.batch
