# mypy: disable-error-code="import-not-found"
"""OpenEnv's capture graph, read through `to_training_trace`, its contract with a trainer: a row per kept call.

Its server counts the tools of each request, and a conversation without any is dropped if another has some. A call
here has no list of tools. So every call offers one, or with `side_tools=false` only those of the main conversation,
which begin with the same message as the first call.
"""

from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("openenv", "0.10.0")
    from openenv.core.harness.capture.contract import to_training_trace
    from openenv.core.harness.capture.export import export_session
    from openenv.core.harness.capture.graph import TurnNode
    from openenv.core.harness.capture.sessions import Session

    def to_rows(calls: list[PlainCall], side_tools: bool = True) -> list[dict[str, Any]]:
        session = Session("session")
        for number, call in enumerate(calls):
            is_main = call["prompt_messages"][0] == calls[0]["prompt_messages"][0]
            node = TurnNode(
                node_id=f"call-{number}",
                prompt_ids=call["prompt_ids"],
                sampled_ids=call["output_ids"],
                sampled_logprobs=call["output_log_probs"],
                finish_reason=call["finish_reason"],
                n_tools=int(is_main or side_tools),
                request_messages=call["prompt_messages"],
                response_message=call["response_message"] or {},
            )
            session.graph.add_turn(node)
        return [
            {
                "tokens": turn.prompt_token_ids + turn.completion_token_ids,
                "loss_mask": turn.loss_mask,
                # The mask covers the prompt too; the logprobs only the completion.
                "rollout_log_probs": [0.0] * len(turn.prompt_token_ids) + turn.per_token_logps,
            }
            for turn in to_training_trace(session.graph, export_session(session)).turns
        ]

    return FunctionAdapter(to_rows, name="openenv", version=version, supports={"branches", "odd_messages"})
