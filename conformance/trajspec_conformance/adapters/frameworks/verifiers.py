# mypy: disable-error-code="import-not-found"
"""The message graph of verifiers, read as its trainer prime-rl reads it.

`Trace.branches` repeats a shared turn in every branch. prime-rl (`iter_trainable_branches`) then trains each node in
the first branch that holds it. prime-rl is not a dependency of verifiers, so `_read_branches` takes that one step.
"""

from collections.abc import Iterator
from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("verifiers", "0.4.0")
    from verifiers.v1.dialects.chat import parse_message
    from verifiers.v1.graph import prepare_turn
    from verifiers.v1.trace import Trace
    from verifiers.v1.types import Response, TurnTokens

    def to_rows(calls: list[PlainCall]) -> list[dict[str, Any]]:
        trace = Trace.model_construct()  # The task and the agent, which validation asks for, play no part here.
        for call in calls:
            tokens = TurnTokens.model_construct(
                prompt_ids=call["prompt_ids"],
                completion_ids=call["output_ids"],
                completion_logprobs=call["output_log_probs"],
            )
            response = Response.model_construct(message=parse_message(call["response_message"]), tokens=tokens)
            prepare_turn(trace, [parse_message(message) for message in call["prompt_messages"]]).commit(response)
        return [row for row in _read_branches(trace) if any(row["loss_mask"])]

    supports = {"branches", "empty_turns", "missing_logprobs"}
    # Its server answers a lone surrogate with an error, so such a call is never sampled.
    return FunctionAdapter(
        to_rows, name="verifiers", version=version, supports=supports, without={"loose_json"}, time_limit=120
    )


def _read_branches(trace: Any) -> Iterator[dict[str, Any]]:
    read: set[int] = set()
    for branch in trace.branches:
        mask = [int(sampled and id(node) not in read) for node in branch.nodes for sampled in node.mask]
        read.update(map(id, branch.nodes))
        yield {"tokens": branch.token_ids, "loss_mask": mask, "rollout_log_probs": branch.logprobs}
