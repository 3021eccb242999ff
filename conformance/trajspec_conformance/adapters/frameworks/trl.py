# mypy: disable-error-code="import-not-found"
"""TRL's asynchronous GRPO trainer, which merges the calls of one linear conversation by their tokens.

`lossless_capture` is the setting of 1.16.0's loop for OpenEnv agents, which forks at every drift. 1.21.0 always does.
"""

from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require

ROLLOUT_ID = "unused"
"""TRL draws its own at random before the merge, and its trainer does not read it."""


def load() -> FunctionAdapter:
    version = require("trl", "1.16.0", "1.21.0")
    if version == "1.16.0":
        from trl.experimental.async_grpo import AsyncGRPOConfig
        from trl.experimental.async_grpo.async_rollout_worker import TurnRecord, _chain_to_sequences

        def merge(turns: list[Any], lossless: bool) -> Any:
            return _chain_to_sequences(turns, ROLLOUT_ID, 0 if lossless else AsyncGRPOConfig.fork_threshold_tokens)
    else:
        from trl.trainer.async_grpo_trainer import Rollout, TurnRecord, _chain_to_sequences

        def merge(turns: list[Any], lossless: bool) -> Any:
            return _chain_to_sequences(Rollout(completion=[], completion_ids=[], turns=turns, rollout_id=ROLLOUT_ID))

    def to_rows(calls: list[PlainCall], lossless_capture: bool = False) -> list[dict[str, Any]]:
        turns = [
            TurnRecord(
                call["prompt_ids"], call["output_ids"], call["output_log_probs"], call.get("output_mask") or None
            )
            for call in calls
        ]
        sequences, _ = merge(turns, lossless_capture)
        return [
            {"tokens": row.input_ids, "loss_mask": row.completion_mask, "rollout_log_probs": row.old_log_probs}
            for row in sequences
        ]

    supports = {"empty_turns", "odd_messages", "output_mask"}
    return FunctionAdapter(to_rows, name="trl", version=version, supports=supports)
