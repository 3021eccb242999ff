"""Without trajspec: miles serves the calls after a reply that was cut by length, and trains none of them."""

import asyncio
import json
import sys
from argparse import Namespace
from unittest.mock import MagicMock

for name in ("sglang.srt.entrypoints.openai", "sglang.srt.entrypoints.openai.protocol"):
    sys.modules[name] = MagicMock()  # For tool schemas and DeepSeek's template, neither of which is used here.

from miles.rollout.session.core import SessionCore  # noqa: E402
from miles.rollout.session.linear_trajectory import SessionRegistry  # noqa: E402
from miles.rollout.session.samples.codec import decode_samples_and_merge_input_sample  # noqa: E402
from miles.utils.chat_template_utils import get_tito_tokenizer  # noqa: E402
from miles.utils.types import Sample  # noqa: E402

END, OPEN_REPLY = 0, 9
ARGUMENTS = Namespace(save_debug_trajectory_data=None, sglang_speculative_algorithm=None)


class Model:
    """Engine and tokenizer, with a token per character. It samples 200 and then 201."""

    name_or_path, all_special_ids = "", (END,)

    def __init__(self, first_reason):
        self.replies = [(200, first_reason), (201, "stop")]

    async def do_proxy(self, *_, **__):
        token, reason = self.replies.pop(0)
        sampled = {"output_token_logprobs": [[-0.5, token, None]], "completion_tokens": 1}
        choice = {
            "message": {"role": "assistant", "content": chr(token)},
            "finish_reason": reason,
            "meta_info": sampled,
        }
        return {"status_code": 200, "headers": {}, "response_body": json.dumps({"choices": [choice]})}

    def apply_chat_template(self, messages, tokenize, add_generation_prompt, **_):
        text = "".join(one["content"] + chr(END) for one in messages) + chr(OPEN_REPLY) * add_generation_prompt
        return self.encode(text) if tokenize else text

    def encode(self, text, **_):
        return list(map(ord, text))

    def decode(self, tokens, **_):
        return "".join(map(chr, tokens))


async def trained_tokens(first_reason):
    model = Model(first_reason)
    server = SessionCore(model, SessionRegistry(ARGUMENTS, model, tito_tokenizer=get_tito_tokenizer(model)), ARGUMENTS)
    sid, history = json.loads((await server.create_session()).body)["session_id"], []
    for text in ("task", "go on"):
        history.append({"role": "user", "content": text})
        body = json.dumps({"messages": history}).encode()
        answer = await server.chat_completions(sid, method="POST", query="", headers={}, body=body)
        history.append(json.loads(answer.body)["choices"][0]["message"])
    collected = await server.collect_samples(sid, max_seq_len=None)
    (sample,) = decode_samples_and_merge_input_sample(collected.body, Sample()).samples
    return [token for token, on in zip(sample.tokens[-sample.response_length :], sample.loss_mask, strict=True) if on]


assert asyncio.run(trained_tokens("stop")) == [200, 201]
assert asyncio.run(trained_tokens("length")) == [200]
assert asyncio.run(trained_tokens("abort")) == [200]
