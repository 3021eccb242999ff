"""Variations that change nothing specified, and changes of policy that are safe to train on."""

import logging
from array import array
from types import MappingProxyType

from tests.faults.catalogue import DIVIDES_REWARD, gate, logprobs, nodes
from tests.faults.wrappers import Variant, around, exports, samples
from trajspec_conformance import FunctionAdapter


def rejects_with_its_own_error(original, sid, **call):
    try:
        original(sid, **call)
    except ValueError as error:
        raise LookupError("no") from error


def chatters(original, sid, **call):
    print('{"rejected": true}')
    logging.getLogger("variant").warning("recording")
    original(sid, **call)


def hides_its_tree(_, sid):
    raise AttributeError("_trees")


UNSPECIFIED = {
    "own_error_type": around("record_turn", rejects_with_its_own_error),
    "prints_and_logs": around("record_turn", chatters),
    "extra_metadata_keys": samples(lambda row, _: {"metadata": row["metadata"] | {"turns": id(row), "at": object()}}),
    "extra_node_keys": nodes(lambda node: {"metadata": node["metadata"] | {"seen": 1}, "depth": 0}),
    "other_containers": samples(
        lambda row, _: {
            "tokens": array("i", row["tokens"]),
            "loss_mask": [*map(bool, row["loss_mask"])] if row["reward"] else bytearray(row["loss_mask"]),
            "rollout_log_probs": array("f", row["rollout_log_probs"]),
            "metadata": MappingProxyType(row["metadata"]),
        }
    ),
    "generator_of_samples": exports(lambda rows, _: iter(rows)),
}
everything_unspecified = Variant(*UNSPECIFIED.values(), tree=True)
hidden_internals = Variant(around("tree", hides_its_tree), tree=True)


def row_per_call(calls):
    return [
        {
            "tokens": call["prompt_ids"] + call["output_ids"],
            "loss_mask": [1] * len(call["output_ids"]),
            "rollout_log_probs": call["output_log_probs"][:] or [0.0] * len(call["output_ids"]),
        }
        for call in calls
    ]


def retries_dropped(calls):
    latest = {repr(call["prompt_messages"]): call for call in calls}
    return row_per_call(latest.values())


def builds_its_own_prompts(calls):
    """Whatever the client renders, the model is served all that went before and one separator."""
    tokens, mask, logprobs, served = [], [], [], []
    for call in calls:
        served.append([*tokens, 5])
        tokens = served[-1] + call["output_ids"]
        mask, logprobs = [*mask, 0, *[1] * len(call["output_ids"])], [*logprobs, 0.0, *call["output_log_probs"]]
    return {"samples": [{"tokens": tokens, "loss_mask": mask, "rollout_log_probs": logprobs}], "served_prompts": served}


def masks_truncated_turns(calls, reward, base_sample):
    ids = {"group_index": base_sample["group_index"], "rollout_id": base_sample["rollout_id"]}
    ids["rollout_id"] = base_sample["index"] if ids["rollout_id"] is None else ids["rollout_id"]
    rows = row_per_call(call for call in calls if call["finish_reason"] != "length")
    return [row | ids | {"reward": reward} for row in rows]


def without_logprobs(calls):
    return [{name: row[name] for name in ("tokens", "loss_mask")} for row in row_per_call(calls)]


SAFE_POLICIES = {
    "masks_truncated_turns": FunctionAdapter(masks_truncated_turns, name="masks"),
    "without_logprobs": FunctionAdapter(without_logprobs, name="bare"),
    "divided_reward": Variant(DIVIDES_REWARD),
    "another_realign_gate": Variant(gate(lambda earlier, _: len(earlier.output_ids))),
    "logprobs_under_mask_zero": Variant(logprobs(lambda value, mask: value if mask else -1.0)),
    "row_per_call": FunctionAdapter(row_per_call, name="row", supports={"branches", "empty_turns", "missing_logprobs"}),
    "retries_dropped": FunctionAdapter(retries_dropped, name="retries"),
    "builds_its_own_prompts": FunctionAdapter(builds_its_own_prompts, name="served"),
}
