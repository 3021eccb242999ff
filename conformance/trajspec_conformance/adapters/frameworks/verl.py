# mypy: disable-error-code="import-not-found"
"""verl's `ToolAgentLoop`, run by the worker of its default trainer, and read where that worker queues its rows.

The loop owns the conversation: it appends each reply and each tool result to the tokens that it has. So a session is
played to it as a tool loop, in which a tool's result is whatever the next prompt adds.
"""

import asyncio
import json
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from zlib import crc32

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require
from trajspec_conformance.wire.capabilities import ONLY_EXTENDING

TOOL = "go_on"


def load() -> FunctionAdapter:
    version = require("verl", "0.10.0")
    import transfer_queue
    from hydra import compose, initialize_config_module
    from verl.trainer.ppo.v1.agent_loop_tq import AgentLoopWorkerTQ

    with initialize_config_module("verl.trainer.config", version_base=None):
        config = compose("ppo_trainer")

    async def roll_out(session: _ReplayedSession, ids: dict[str, object]) -> list[Any]:
        # Its constructor loads a model's files and joins a Ray cluster.
        worker: Any = object.__new__(AgentLoopWorkerTQ.__ray_actor_class__)
        worker.config, worker.tools = config, [_tool()]
        worker.tokenizer = worker.llm_client = session
        worker.processor = worker.hf_model_type = worker.dataset_cls = None
        worker.distillation_enabled, worker.mm_processor_kwargs = False, {}
        worker.reward_loop_worker_handles = [SimpleNamespace(compute_score=SimpleNamespace(remote=session.score))]
        queued: list[Any] = []

        async def put(fields: Any, **_: object) -> None:
            queued.extend(fields)

        with patch.object(transfer_queue, "async_kv_batch_put", put):
            await worker._run_agent_loop(
                {},
                {"step": 0, "sample_index": 0, "rollout_n": 0, "validate": False},
                agent_name="tool_agent",
                trace=False,
                raw_prompt=[{"role": "user", "content": _text_before(0)}],
                global_steps=0,
                **ids,
            )
        return queued

    def to_rows(calls: list[PlainCall], reward: float, group_index: object, rollout_id: object) -> dict[str, Any]:
        room = len(calls[-1]["prompt_ids"]) + len(calls[-1]["output_ids"])  # Nothing is cut.
        config.data.max_prompt_length = config.data.max_response_length = room
        session = _ReplayedSession(calls, reward)
        rows = [
            {
                "tokens": row["input_ids"],
                "loss_mask": row["loss_mask"],
                "rollout_log_probs": row["rollout_log_probs"],
                "reward": row["rm_scores"].sum().item(),
                "group_index": row["uid"],
                "rollout_id": row["session_id"],
            }
            for row in asyncio.run(roll_out(session, {"uid": group_index, "session_id": rollout_id}))
        ]
        return {"samples": rows, "served_prompts": session.served}

    return FunctionAdapter(to_rows, name="verl", version=version, supports={ONLY_EXTENDING}, time_limit=120)


def _text_before(call: int) -> str:
    """It stands for the tokens that this call's prompt adds. It is short, since verl shortens a long tool result."""
    return f"before-call-{call}"


def _tool() -> Any:
    from verl.tools.function_tool import FunctionTool
    from verl.tools.schemas import OpenAIFunctionToolSchema

    parameters = {"type": "object", "properties": {"call": {"type": "integer"}}, "required": ["call"]}
    function = {"name": TOOL, "description": "", "parameters": parameters}
    return FunctionTool(TOOL, _text_before, OpenAIFunctionToolSchema(type="function", function=function))


class _ReplayedSession:
    """The inference engine, the tokenizer and the reward worker, which answer as the session's did."""

    def __init__(self, calls: Sequence[PlainCall], reward: float) -> None:
        self._calls, self._reward = calls, reward
        self.served: list[list[int]] = []
        starts = [0, *(len(call["prompt_ids"]) + len(call["output_ids"]) for call in calls)]
        self._tokens = {_text_before(at): call["prompt_ids"][starts[at] :] for at, call in enumerate(calls)}

    async def generate(self, prompt_ids: list[int], **_: object) -> Any:
        from verl.workers.rollout.replica import TokenOutput

        call = self._calls[len(self.served)]
        self.served.append(list(prompt_ids))
        return TokenOutput(
            token_ids=call["output_ids"], log_probs=call["output_log_probs"], stop_reason=call["finish_reason"]
        )

    def decode(self, _: list[int]) -> str:
        """Of the latest reply. Each but the last calls the tool."""
        if (following := len(self.served)) == len(self._calls):
            return "done"
        return f"<tool_call>{json.dumps({'name': TOOL, 'arguments': {'call': following}})}</tool_call>"

    def apply_chat_template(self, messages: list[dict[str, Any]], **_: object) -> list[int]:
        """A session's tokens include its template's. Any other message is one that verl renders only to cut it off."""
        texts = (message["content"] for message in messages)
        return [token for text in texts for token in self._tokens.get(text, [crc32(text.encode())])]

    async def score(self, _: object) -> dict[str, Any]:
        return {"reward_score": self._reward, "reward_extra_info": {}}
