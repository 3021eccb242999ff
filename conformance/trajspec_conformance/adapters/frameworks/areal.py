# mypy: disable-error-code="import-not-found"
"""AReaL's OpenAI client, exported as its proxy does: a row per call, or with `export_style="concat"` per leaf."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal

from trajspec_conformance.adapters.frameworks.word_template import rendered
from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require

TEMPLATE_TYPES = {"individual": "hf", "concat": "concat"}
EOS, PAD = -1, -2
"""Ids that no call has, because an engine stops at either and so never gives one inside a reply."""
STOP_TOKENS = {151_645: EOS, 151_643: PAD}
"""Qwen's two. They act as stop tokens at the end of a reply."""


def load() -> FunctionAdapter:
    version = require("areal", "1.0.4")
    from areal.api.cli_args import AgentConfig
    from areal.experimental.openai import ArealOpenAI
    from areal.experimental.openai.cache import InteractionCache

    models = {style: _ReplayedModel(renders=style == "concat") for style in TEMPLATE_TYPES}
    clients = {
        style: ArealOpenAI(engine=model, tokenizer=model, chat_template_type=TEMPLATE_TYPES[style], api_key="unused")
        for style, model in models.items()
    }

    async def converse(calls: list[PlainCall], style: str, cache: Any) -> None:
        for call in calls:
            models[style].call = call
            await clients[style].chat.completions.create(
                messages=call["prompt_messages"], max_completion_tokens=len(call["output_ids"]), areal_cache=cache
            )

    def to_rows(
        calls: list[PlainCall], reward: float, export_style: Literal["individual", "concat"] = AgentConfig.export_style
    ) -> dict[str, Any]:
        cache = InteractionCache()  # Not the task's result, whose whole `repr` asyncio would build.
        asyncio.run(converse(calls, export_style, cache))
        cache.set_last_reward(reward)
        exported = cache.export_interactions(export_style, reward_discount=AgentConfig.turn_discount)
        return {
            "samples": [_row(interaction.to_tensor_dict()) for interaction in exported.values()],
            "served_prompts": [_with_qwen_ids(served.model_response.input_tokens) for served in cache.values()],
        }

    return FunctionAdapter(to_rows, name="areal", version=version, supports={"branches"}, time_limit=120)


def _row(tensors: dict[str, Any]) -> dict[str, Any]:
    return {
        "tokens": _with_qwen_ids(tensors["input_ids"][0].tolist()),
        "loss_mask": tensors["loss_mask"][0],
        "rollout_log_probs": tensors["logprobs"][0],
        "reward": tensors["rewards"].item(),
    }


def _with_qwen_ids(tokens: Iterable[int]) -> list[int]:
    outside = {inside: token for token, inside in STOP_TOKENS.items()}
    return [outside.get(token, token) for token in tokens]


class _ReplayedModel:
    """The inference engine, which answers as the current call did, and its tokenizer."""

    eos_token_id, pad_token_id = EOS, PAD
    call: PlainCall

    def __init__(self, *, renders: bool) -> None:
        self._renders = renders  # `concat` counts the end tokens of a prompt, and a call's own has none.

    async def agenerate(self, request: Any) -> Any:
        from areal.api import ModelResponse

        *body, last = self.call["output_ids"]
        # AReaL refuses a stop without a stop token.
        stopped = last in STOP_TOKENS and self.call["finish_reason"] not in ("length", "abort")
        return ModelResponse(
            input_tokens=request.input_ids,
            output_tokens=[*body, STOP_TOKENS[last]] if stopped else self.call["output_ids"],
            output_logprobs=self.call["output_log_probs"],
            output_versions=[0] * len(self.call["output_ids"]),
            stop_reason="stop" if stopped else "length",
            tokenizer=self,
        )

    def decode(self, _: list[int]) -> Any:
        return (self.call["response_message"] or {})["content"]

    def apply_chat_template(self, messages: list[dict[str, Any]], **_: Any) -> dict[str, list[int]]:
        return {"input_ids": rendered(messages, [EOS]) if self._renders else self.call["prompt_ids"]}
