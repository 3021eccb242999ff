"""Without trajspec: AReaL's `concat` export trains the end token where the model sampled the pad token."""

import asyncio

from areal.api import ModelResponse
from areal.experimental.openai import ArealOpenAI

END, PAD = 7, 8


class Model:
    """Engine and tokenizer. It always samples 10 and then the pad token."""

    eos_token_id, pad_token_id = END, PAD

    async def agenerate(self, request):
        assert PAD in request.gconfig.stop_token_ids
        return ModelResponse(request.input_ids, [10, PAD], [-0.5, -4.0], [0, 0], stop_reason="stop", tokenizer=self)

    def decode(self, tokens):
        return str(tokens[0])

    def apply_chat_template(self, messages, **_):
        return {"input_ids": [token for message in messages for token in (int(message["content"]), END)] + [9]}


async def trained():
    client = ArealOpenAI(engine=Model(), tokenizer=Model(), chat_template_type="concat", api_key="unused")
    history = [{"role": "user", "content": "1"}]
    await client.chat.completions.create(messages=history)
    history += [{"role": "assistant", "content": "10"}, {"role": "user", "content": "2"}]
    await client.chat.completions.create(messages=history)
    (row,) = (leaf.to_tensor_dict() for leaf in client.export_interactions("concat").values())
    return [row[name][row["loss_mask"] == 1].tolist() for name in ("input_ids", "logprobs")]


assert asyncio.run(trained()) == [[10, END, 10, PAD], [-0.5, -4.0, -0.5, -4.0]]
