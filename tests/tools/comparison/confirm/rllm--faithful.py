"""Without trajspec: at its default limits, rLLM trains a reply after only the last 2,048 tokens of its prompt.

It also takes a token of the conversation for padding, if that has the same id.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import rllm

ROOT = Path(rllm.__file__).parents[1]
sys.path.insert(0, str(ROOT / "rllm-model-gateway" / "src"))

from omegaconf import OmegaConf  # noqa: E402
from rllm.engine.agentflow_engine import enrich_episode_with_traces  # noqa: E402
from rllm.trainer.verl.verl_backend import VerlBackend  # noqa: E402
from rllm.types import Episode  # noqa: E402
from rllm_model_gateway.models import TraceRecord  # noqa: E402

TASK, TOOL_RESULT = [1, 2, 3], list(range(100, 3100))


def context_of_last_reply(echoed, pad=0, **limits):
    """The first reply is 10 11. The second prompt has it as `echoed`, and a long tool result after it."""
    calls = [(TASK, [10, 11]), (TASK + echoed + TOOL_RESULT, [20])]
    traces = [
        TraceRecord(trace_id="", session_id="task:0", prompt_token_ids=prompt, completion_token_ids=reply)
        for prompt, reply in calls
    ]
    backend = SimpleNamespace(
        config=OmegaConf.merge(OmegaConf.load(ROOT / "rllm/trainer/config/rllm/base.yaml"), {"data": limits}),
        rollout_engine=SimpleNamespace(tokenizer=SimpleNamespace(pad_token_id=pad)),
    )
    state = SimpleNamespace(episodes=[enrich_episode_with_traces(Episode(), traces, "task:0", {})], metrics={})
    row = VerlBackend.transform_to_backend_batch(backend, state).batch[-1]
    assert row["responses"][row["response_mask"] == 1][-1] == 20
    return row["input_ids"][row["attention_mask"]].tolist()[:-1]


assert context_of_last_reply([10, 11]) == [*TASK, 10, 11, *TOOL_RESULT]
assert context_of_last_reply([12]) == TOOL_RESULT[-2048:]
assert context_of_last_reply([12], max_prompt_length=4096) == [*TASK, 12, *TOOL_RESULT]
assert context_of_last_reply([10, 11], pad=11) == [*TASK, 10, *TOOL_RESULT]
