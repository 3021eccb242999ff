"""Without trajspec: NeMo Gym masks a whole rollout, its scored call too, once a message changes or a reply drifts."""

import asyncio
import tempfile
from pathlib import Path

from nemo_gym.token_id_capture import CaptureContext, TokenCaptureStore, capture_tokens, set_token_sink
from nemo_gym.token_id_capture.consumer import trajectories_for_rollout
from nemo_gym.token_id_capture.lineage import FileLineageStore

QUESTION = {"role": "user", "content": "2+2?"}


def is_masked(echoed, token=10, opening=(QUESTION,)):
    echo = {"role": "assistant", "content": echoed}
    calls = (("first", [QUESTION], [1]), ("last", [*opening, echo, QUESTION], [1, token, 2]))
    with tempfile.TemporaryDirectory() as folder:
        stores = {"token_sink": TokenCaptureStore(folder), "lineage_store": FileLineageStore(folder)}
        for name, history, prompt in calls:
            reply = {"role": "assistant", "content": "4"}
            reply |= {"prompt_token_ids": prompt, "generation_token_ids": [10], "generation_log_probs": [-0.1]}
            set_token_sink(CaptureContext(rollout_id="r", model_call_id=name, **stores))
            asyncio.run(capture_tokens({"id": name, "choices": [{"message": reply}]}, history))
        return trajectories_for_rollout("r", [Path(folder)], explicit_terminal_call_id="last")["mask_sample"]


assert not is_masked("4")
assert is_masked("four")
assert is_masked("4", token=11)
assert is_masked("4", opening=[{"role": "user", "content": "2+2"}])
assert is_masked("4", opening=[])
