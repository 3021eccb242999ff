"""Without trajspec: after a retry, AReaL's `concat` export trains the turn before it in both rows."""

import asyncio
from itertools import count

from areal.api import ModelResponse
from areal.experimental.openai import ArealOpenAI

END = 0


class Model:
    """Engine and tokenizer. It samples 10, then 11, then 12, each followed by the end token."""

    eos_token_id = pad_token_id = END
    replies = count(10)

    async def agenerate(self, request):
        return ModelResponse(request.input_ids, [next(self.replies), END], [-0.1, -0.2], [0, 0], tokenizer=self)

    def decode(self, tokens):
        return str(tokens[0])

    def apply_chat_template(self, messages, **_):
        return {"input_ids": [token for message in messages for token in (int(message["content"]), END)] + [9]}


async def trained_tokens():
    client = ArealOpenAI(engine=Model(), tokenizer=Model(), chat_template_type="concat", api_key="unused")
    history = [{"role": "user", "content": "1"}]
    await client.chat.completions.create(messages=history)
    history += [{"role": "assistant", "content": "10"}, {"role": "user", "content": "2"}]
    await client.chat.completions.create(messages=history)
    await client.chat.completions.create(messages=history)
    rows = [leaf.to_tensor_dict() for leaf in client.export_interactions("concat").values()]
    return [row["input_ids"][row["loss_mask"] == 1].tolist() for row in rows]


assert asyncio.run(trained_tokens()) == [[10, END, 11, END], [10, END, 12, END]]
