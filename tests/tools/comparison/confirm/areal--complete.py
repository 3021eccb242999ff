"""Without trajspec: AReaL's client raises an error at a reply that is only a stop token, with either template type."""

import asyncio

from areal.api import ModelResponse
from areal.experimental.openai import ArealOpenAI

END, PAD = 7, 8


class Model:
    """Engine and tokenizer."""

    eos_token_id, pad_token_id = END, PAD

    def __init__(self, reply):
        self.reply = reply

    async def agenerate(self, request):
        size = len(self.reply)
        return ModelResponse(request.input_ids, self.reply, [-0.5] * size, [0] * size, "stop", tokenizer=self)

    def decode(self, tokens):
        return str(tokens)

    def apply_chat_template(self, messages, **_):
        return {"input_ids": [1, END, 9]}


def refusal(reply, template_type):
    model = Model(reply)
    client = ArealOpenAI(engine=model, tokenizer=model, chat_template_type=template_type, api_key="unused")
    try:
        asyncio.run(client.chat.completions.create(messages=[{"role": "user", "content": "1"}]))
    except ValueError as error:
        return str(error)
    return ""


for template_type in ("hf", "concat"):
    assert not refusal([10, END], template_type)
    assert refusal([END], template_type).startswith("All output_tokens are EOS or PAD")
