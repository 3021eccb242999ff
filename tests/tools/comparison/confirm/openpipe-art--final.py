"""Without trajspec: ART trains a reply that was sampled twice once, with the logprobs of the first time."""

import os
from datetime import UTC, datetime

os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}


def exchange(number, logprob):
    choice = {"index": 0, "message": {"role": "assistant", "content": "4"}, "finish_reason": "stop"}
    choice |= {"prompt_token_ids": [1], "token_ids": [10]}
    choice["logprobs"] = {"content": [{"token": "token_id:10", "logprob": logprob, "top_logprobs": []}]}
    response = {"id": str(number), "object": "chat.completion", "created": number, "model": "m", "choices": [choice]}
    request = {"model": "m", "messages": [{"role": "user", "content": "2+2?"}]}
    at = datetime.fromtimestamp(number, UTC)
    return {"start_time": at, "end_time": at, "request": request, "response": response}


def trained_logprobs(*exchanges):
    from art.trajectories import TokenFlag, Trajectory

    tokenized = Trajectory(exchanges={"chat_completions": list(exchanges)}).tokenize(multi_history=True)
    rows = zip(tokenized.histories, tokenized.first_occurrence_masks(where=TokenFlag.SAMPLED), strict=True)
    return [history.logprobs[at] for history, mask in rows for at, is_trained in enumerate(mask) if is_trained]


assert trained_logprobs(exchange(1, -0.5), exchange(2, -1.5)) == [-0.5]
