# mypy: disable-error-code="import-not-found"
"""TRL's asynchronous GRPO trainer, which merges the calls of one linear conversation by their tokens."""

from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("trl", "1.16.0", "1.21.0")
    if version == "1.16.0":
        from trl.experimental.async_grpo import AsyncGRPOConfig
        from trl.experimental.async_grpo.async_rollout_worker import TurnRecord, _chain_to_sequences

        def merge(turns: list[Any]) -> Any:
            return _chain_to_sequences(turns, "session", AsyncGRPOConfig.fork_threshold_tokens)
    else:
        from trl.trainer.async_grpo_trainer import Rollout, TurnRecord, _chain_to_sequences

        def merge(turns: list[Any]) -> Any:
            return _chain_to_sequences(Rollout(completion=[], completion_ids=[], turns=turns))

    def to_rows(calls: list[PlainCall]) -> list[dict[str, Any]]:
        sequences, _ = merge([TurnRecord(c["prompt_ids"], c["output_ids"], c["output_log_probs"]) for c in calls])
        return [
            {"tokens": row.input_ids, "loss_mask": row.completion_mask, "rollout_log_probs": row.old_log_probs}
            for row in sequences
        ]

    return FunctionAdapter(to_rows, name="trl", version=version, supports={"empty_turns", "odd_messages"})
