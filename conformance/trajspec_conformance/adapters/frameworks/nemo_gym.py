# mypy: disable-error-code="import-not-found"
"""NeMo Gym's token capture, which delivers one chain: the one that ends in the scored call, here the last.

With `supply_prefix_token_ids`, Gym asks the engine to begin a prompt with the tokens of the call that it continues.
"""

from collections.abc import Sequence
from typing import Any

from trajspec_conformance.adapters.frameworks.word_template import rendered
from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("nemo-gym", "0.7.0")
    from nemo_gym.token_id_capture.consumer import _assemble
    from nemo_gym.token_id_capture.lineage import RolloutLineage, stamp_continuation
    from nemo_gym.token_id_capture.records import TokenEntry, stamp_lineage

    def to_rows(calls: list[PlainCall], supply_prefix_token_ids: bool = False) -> dict[str, Any]:
        lineage, entries = RolloutLineage(), []
        for number, call in enumerate(calls):
            parent = lineage.resolve(call["prompt_messages"])
            prompt = call["prompt_ids"]
            if supply_prefix_token_ids and parent.match:
                prompt = _continued(parent.match.cumulative_token_ids, call["prompt_messages"])
            entry = TokenEntry(
                rollout_id="session",
                model_call_id=f"call-{number:06}",
                prompt_token_ids=prompt,
                generation_token_ids=call["output_ids"],
                generation_log_probs=call["output_log_probs"],
                output_items=[call["response_message"]],
                created_at=number,
            )
            stamp_continuation(entry, call["prompt_messages"])
            stamp_lineage(entry, parent.match and parent.match.model_call_id, parent_resolution=parent.status)
            lineage.add_entry(entry)
            entries.append(entry)
        built = _assemble("session", entries, "prefix_merging", "", explicit_terminal_call_id=entry.model_call_id)
        rows = [] if built["mask_sample"] else [_join(built["rebuilt_response"]["output"])]
        return {"samples": rows, "served_prompts": [entry.prompt_token_ids for entry in entries]}

    return FunctionAdapter(to_rows, name="nemo-gym", version=version, supports={"branches"}, time_limit=60)


def _continued(prefix: Sequence[int], messages: list[dict[str, Any]]) -> list[int]:
    """What an engine that honours the prefix serves: it renders only what follows the last reply."""
    last_reply = max(at for at, message in enumerate(messages) if message["role"] == "assistant")
    return [*prefix, *rendered(messages[last_reply + 1 :])]


def _join(items: list[dict[str, Any]]) -> dict[str, Any]:
    """One row from the delivered items, each of which repeats all the tokens before it as its prompt."""
    row: dict[str, Any] = {"tokens": [], "loss_mask": [], "rollout_log_probs": []}
    for item in items:
        context, output = item["prompt_token_ids"][len(row["tokens"]) :], item["generation_token_ids"]
        row["tokens"] += context + output
        row["loss_mask"] += [0] * len(context) + [1] * len(output)
        row["rollout_log_probs"] += [0.0] * len(context) + item["generation_log_probs"]
    return row
