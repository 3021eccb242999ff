# mypy: disable-error-code="import-not-found"
"""AReaL's OpenAI client in `concat` mode. It builds each prompt itself, from the tokens of the call it continues."""

import asyncio
from typing import Any
from zlib import crc32

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("areal", "1.0.4")
    from areal.experimental.openai import ArealOpenAI
    from areal.experimental.openai.cache import InteractionCache

    model = _ReplayedModel()
    client = ArealOpenAI(engine=model, tokenizer=model, chat_template_type="concat", api_key="unused")

    async def converse(calls: list[PlainCall]) -> dict[str, Any]:
        cache = InteractionCache()
        for call in calls:
            model.call = call
            await client.chat.completions.create(
                messages=call["prompt_messages"], max_completion_tokens=len(call["output_ids"]), areal_cache=cache
            )
        leaves = [leaf.to_tensor_dict() for leaf in cache.export_interactions("concat").values()]
        rows = [
            {
                "tokens": leaf["input_ids"][0],
                "loss_mask": leaf["loss_mask"][0],
                "rollout_log_probs": leaf["logprobs"][0],
            }
            for leaf in leaves
        ]
        return {"samples": rows, "served_prompts": [served.model_response.input_tokens for served in cache.values()]}

    return FunctionAdapter(
        lambda calls: asyncio.run(converse(calls)), name="areal", version=version, supports={"branches"}, time_limit=120
    )


class _ReplayedModel:
    """The inference engine, which answers as the current call did, and a tokenizer with a token per word."""

    eos_token_id = pad_token_id = 2**32
    call: PlainCall

    async def agenerate(self, request: Any) -> Any:
        from areal.api import ModelResponse

        return ModelResponse(
            input_tokens=request.input_ids,
            output_tokens=self.call["output_ids"],
            output_logprobs=self.call["output_log_probs"],
            output_versions=[0] * len(self.call["output_ids"]),
            stop_reason="length",  # AReaL wants any other reply to end with this tokenizer's end token.
            tokenizer=self,
        )

    def decode(self, _: list[int]) -> Any:
        return (self.call["response_message"] or {})["content"]

    def apply_chat_template(self, messages: list[dict[str, Any]], **_: Any) -> dict[str, list[int]]:
        tokens = []
        for message in messages:
            tokens += [crc32(word.encode()) for word in message["content"].split()] + [self.eos_token_id]
        return {"input_ids": [*tokens, crc32(b"assistant")]}
