"""Without trajspec: NeMo Gym masks a rollout of one call whose prompt has a few-shot assistant message."""

import asyncio
import tempfile
from pathlib import Path

from nemo_gym.token_id_capture import CaptureContext, TokenCaptureStore, capture_tokens, set_token_sink
from nemo_gym.token_id_capture.consumer import trajectories_for_rollout
from nemo_gym.token_id_capture.lineage import FileLineageStore


def is_masked(history):
    reply = {"role": "assistant", "content": "4"}
    reply |= {"prompt_token_ids": [1, 2], "generation_token_ids": [10], "generation_log_probs": [-0.1]}
    with tempfile.TemporaryDirectory() as folder:
        stores = {"token_sink": TokenCaptureStore(folder), "lineage_store": FileLineageStore(folder)}
        set_token_sink(CaptureContext(rollout_id="r", model_call_id="c", **stores))
        asyncio.run(capture_tokens({"id": "c", "choices": [{"message": reply}]}, history))
        return trajectories_for_rollout("r", [Path(folder)], explicit_terminal_call_id="c")["mask_sample"]


question = [{"role": "user", "content": "2+2?"}]
example = [{"role": "user", "content": "1+1?"}, {"role": "assistant", "content": "2"}]
assert not is_masked(question)
assert is_masked(example + question)
