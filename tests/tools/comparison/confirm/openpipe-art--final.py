"""Without trajspec: where two replies to a request begin alike, ART trains that once, with the first row's logprobs."""

import os
from datetime import UTC, datetime

os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}
QUESTION = {"role": "user", "content": "2+2?"}


def said(tokens):
    return {"role": "assistant", "content": str(tokens)}


def exchange(number, tokens, logprob, history=(QUESTION,), prompt=(1,)):
    choice = {"index": 0, "message": said(tokens), "finish_reason": "stop"}
    choice |= {"prompt_token_ids": list(prompt), "token_ids": tokens}
    content = [{"token": f"token_id:{token}", "logprob": logprob, "top_logprobs": []} for token in tokens]
    choice["logprobs"] = {"content": content}
    response = {"id": str(number), "object": "chat.completion", "created": number, "model": "m", "choices": [choice]}
    request = {"model": "m", "messages": list(history)}
    at = datetime.fromtimestamp(number, UTC)
    return {"start_time": at, "end_time": at, "request": request, "response": response}


def trained(*exchanges):
    from art.trajectories import TokenFlag, Trajectory

    tokenized = Trajectory(exchanges={"chat_completions": list(exchanges)}).tokenize(multi_history=True)
    rows = zip(tokenized.histories, tokenized.first_occurrence_masks(where=TokenFlag.SAMPLED), strict=True)
    return [(row.tokens[at], row.logprobs[at]) for row, mask in rows for at, is_on in enumerate(mask) if is_on]


first, second = exchange(1, [7, 10], -0.5), exchange(2, [7, 20], -1.5)
assert trained(first, exchange(2, [7, 10], -1.5)) == [(7, -0.5), (10, -0.5)]
assert trained(first, second) == [(7, -0.5), (10, -0.5), (20, -1.5)]
after_first = exchange(3, [30], -2.5, [QUESTION, said([7, 10]), QUESTION], [1, 7, 10, 2])
assert trained(first, second, after_first) == [(7, -1.5), (20, -1.5), (10, -0.5), (30, -2.5)]
