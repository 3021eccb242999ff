# mypy: disable-error-code="import-not-found"
"""miles's session server in its default, linear version, then its conversion of samples to training data.

The server builds each prompt itself, from the tokens of the call it continues, and takes back one turn for a retry.
"""

import asyncio
import json
from argparse import Namespace
from typing import Any
from zlib import crc32

from attrs import evolve

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require_checkout
from trajspec_conformance.adapters.stand_ins import standing_in
from trajspec_conformance.manager.export_laws import BROKEN_OFF, RAN_OUT

ARGUMENTS = Namespace(
    advantage_estimator="grpo",
    reward_key=None,
    rewards_normalization=False,  # It needs the other rollouts of the group. The raw reward is read.
    save_debug_trajectory_data=None,
    sglang_speculative_algorithm=None,
    use_dynamic_global_batch_size=False,
)
SGLANG_REASONS = dict.fromkeys(RAN_OUT, "length") | dict.fromkeys(BROKEN_OFF, "abort") | {"tool_calls": "tool_calls"}
"""miles runs on SGLang alone, which ends a reply in one of these ways, or with "stop"."""


def load() -> FunctionAdapter:
    require_checkout("miles", "github.com/radixark/miles")
    with standing_in("sglang") as notes:  # It serves tool schemas and DeepSeek's template.
        from miles.ray.rollout.train_data_conversion import convert_samples_to_train_data
        from miles.rollout.session.core import SessionCore
        from miles.rollout.session.linear_trajectory import SessionRegistry
        from miles.rollout.session.samples.codec import decode_samples_and_merge_input_sample
        from miles.utils.chat_template_utils import get_tito_tokenizer
        from miles.utils.types import Sample

    tokenizer = _WordTokenizer()
    registry = SessionRegistry(ARGUMENTS, tokenizer, tito_tokenizer=get_tito_tokenizer(tokenizer))

    async def converse(calls: list[PlainCall], engine: _ReplayedEngine, cap: int) -> bytes:
        server = SessionCore(engine, registry, ARGUMENTS)
        sid = json.loads((await server.create_session()).body)["session_id"]
        try:
            for call in calls:
                body = json.dumps({"messages": call["prompt_messages"]}).encode()
                await server.chat_completions(sid, method="POST", query="", headers={}, body=body)
            collected = await server.collect_samples(sid, max_seq_len=cap if cap > 0 else None)
        finally:
            await server.delete_session(sid)
        if collected.status_code != 200:  # miles's own client raises too.
            raise RuntimeError(f"status {collected.status_code}: {collected.body.decode()}")
        return bytes(collected.body)

    def to_rows(
        calls: list[PlainCall],
        reward: float,
        index: object,
        group_index: object,
        rollout_id: object,
        max_sample_tokens: int,
    ) -> dict[str, Any]:
        engine = _ReplayedEngine(calls)
        base = Sample(index=index, group_index=group_index, rollout_id=rollout_id, reward=reward)
        collected = asyncio.run(converse(calls, engine, max_sample_tokens))
        samples = decode_samples_and_merge_input_sample(collected, base).samples
        data = convert_samples_to_train_data(ARGUMENTS, samples, {}, None, None) if samples else {}
        rows = [
            {
                "tokens": data["tokens"][at],
                "response_length": data["response_lengths"][at],
                "loss_mask": data["loss_masks"][at],
                "rollout_log_probs": data["rollout_log_probs"][at],
                "reward": data["raw_reward"][at],
                "rollout_id": data["rollout_ids"][at],
                "group_index": sample.group_index,
            }
            for at, sample in enumerate(samples)
        ]
        return {"samples": rows, "served_prompts": engine.served}

    adapter = FunctionAdapter(to_rows, name="miles", supports=(), time_limit=120)
    adapter.capabilities = evolve(adapter.capabilities, notes=tuple(notes))
    return adapter


class _ReplayedEngine:
    """SGLang's chat endpoint, which answers as the session's calls did."""

    def __init__(self, calls: list[PlainCall]) -> None:
        self._calls = calls
        self.served: list[list[int]] = []

    async def do_proxy(self, *_: object, body: bytes, **__: object) -> dict[str, Any]:
        call = self._calls[len(self.served)]
        self.served.append(json.loads(body)["input_ids"])
        sampled = [[*pair, None] for pair in zip(call["output_log_probs"], call["output_ids"], strict=True)]
        choice = {
            "message": call["response_message"],
            "finish_reason": SGLANG_REASONS.get(call["finish_reason"].lower(), "stop"),
            "meta_info": {"output_token_logprobs": sampled, "completion_tokens": len(sampled)},
        }
        return {"status_code": 200, "headers": {}, "response_body": json.dumps({"choices": [choice]}).encode()}


class _WordTokenizer:
    """A token per word, and a template that puts each message between its role and an end token."""

    name_or_path = ""
    all_special_ids = (crc32(b"<end>"),)

    def apply_chat_template(
        self, messages: list[dict[str, Any]], *, tokenize: bool, add_generation_prompt: bool, **_: object
    ) -> str | list[int]:
        text = "".join(f"<{message['role']}> {message['content']} <end> " for message in messages)
        text += "<assistant> " * add_generation_prompt
        return self.encode(text) if tokenize else text

    def encode(self, text: str, **_: object) -> list[int]:
        return [crc32(word.encode(errors="surrogatepass")) for word in text.split()]

    def decode(self, tokens: list[int], **_: object) -> str:
        """For a sample's `response` and for diagnostics. No token is made from it."""
        return "".join(f"{token} " for token in tokens)
