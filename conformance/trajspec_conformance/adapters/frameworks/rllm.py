# mypy: disable-error-code="import-not-found"
"""rLLM's path from its gateway's traces, through `AgentFlowEngine`, to a batch of its default backend, verl."""

import asyncio
import sys
from types import SimpleNamespace
from typing import Any

from trajspec_conformance.adapters.frameworks.identity import group_name, id_named, rollout_name
from trajspec_conformance.adapters.frameworks.verl_batch import unpadded
from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require, require_checkout

PAD = 2**40  # No session has this token. rLLM takes any token with the id of the padding for padding.


def load() -> FunctionAdapter:
    root = require_checkout("rllm", "github.com/rllm-org/rllm")
    require("verl", "0.8.0")
    sys.path.insert(0, str(root / "rllm-model-gateway" / "src"))  # A package of its own in the same repository.
    from omegaconf import OmegaConf
    from rllm.engine.agentflow_engine import AgentFlowEngine, TaskContext
    from rllm.eval.types import EvalOutput
    from rllm.trainer.verl.verl_backend import VerlBackend
    from rllm.types import Episode, Task, Trajectory
    from rllm_model_gateway.data_process import build_trace_record

    default_prompt_length = OmegaConf.load(root / "rllm/trainer/config/rllm/base.yaml").data.max_prompt_length
    # Their constructors start a gateway and a Ray cluster.
    engine: Any = object.__new__(AgentFlowEngine)
    backend: Any = object.__new__(VerlBackend)
    engine.executor = None
    backend.rollout_engine = SimpleNamespace(tokenizer=SimpleNamespace(pad_token_id=PAD))

    def to_rows(calls: list[PlainCall], reward: float, base_sample: dict[str, Any]) -> list[dict[str, Any]]:
        # rLLM names a rollout "task:number", and groups by the task.
        uid = f"{_escaped(group_name(base_sample))}:{_escaped(rollout_name(base_sample))}"
        traces = [build_trace_record(uid, {"messages": call["prompt_messages"]}, _response(call), 0) for call in calls]
        evaluator = SimpleNamespace(evaluate=lambda *_: EvalOutput(reward=reward, is_correct=False))
        of_agent = Episode(trajectories=[Trajectory(name="agent")])
        task = Task(id=uid, instruction="")
        episode = asyncio.run(engine._finish_episode(of_agent, traces, uid, task, TaskContext(evaluator)))
        # As a user would set them: the task's own prompt fits its limit, and the session fits the context.
        limits = {
            "max_prompt_length": max(default_prompt_length, len(calls[0]["prompt_ids"])),
            "max_response_length": max(len(call["prompt_ids"]) + len(call["output_ids"]) for call in calls),
        }
        backend.config = OmegaConf.create({"data": limits})
        data = backend.transform_to_backend_batch(SimpleNamespace(episodes=[episode], metrics={}))
        return [_row(data[at]) for at in range(len(data))]

    return FunctionAdapter(to_rows, name="rllm", supports={"branches"}, time_limit=120)


def _response(call: PlainCall) -> dict[str, Any]:
    """As vLLM's chat endpoint gives it when asked for token ids."""
    choice = {
        "message": call["response_message"],
        "token_ids": call["output_ids"],
        "logprobs": {"content": [{"logprob": one} for one in call["output_log_probs"]]},
        "finish_reason": call["finish_reason"],
    }
    return {"prompt_token_ids": call["prompt_ids"], "choices": [choice]}


def _row(item: Any) -> dict[str, Any]:
    row, names = item.batch, item.non_tensor_batch
    return unpadded(row, row["response_mask"]) | {
        "reward": row["traj_rewards"].sum().item(),
        "group_index": _as_id(names["trajectory_ids"].partition("_")[0]),
        "rollout_id": _as_id(names["episode_ids"].partition(":")[2]),
    }


def _escaped(name: str) -> str:
    """Without the characters that rLLM joins names with."""
    return name.encode().hex()


def _as_id(name: str) -> object:
    return id_named(bytes.fromhex(name).decode())
