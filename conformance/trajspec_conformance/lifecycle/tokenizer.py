"""The tokenizer that a gateway is given: that of schedules, or the user's own."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, cast

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.characters import SPECIAL, decode, encode

CHAT_TEMPLATE = """
{%- set ns = namespace(last_query_index=-1) %}
{%- for message in messages %}
    {%- if message.role == "user" %}{%- set ns.last_query_index = loop.index0 %}{%- endif %}
{%- endfor %}
{%- for tool in tools or [] %}<t>{{ tool.function.name }}{%- endfor %}
{%- for message in messages %}
    {{- "<a>" if message.role == "assistant" else "<u>" }}
    {%- if loop.index0 > ns.last_query_index %}
        {%- if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{%- endif %}
    {%- endif %}
    {{- message.content or "" }}
    {%- for call in message.tool_calls or [] %}<tool_call><function={{ call.function.name }}>
        {%- for name, value in (call.function.arguments | as_object).items() -%}
            <parameter={{ name }}>{{ value }}</parameter>
        {%- endfor %}</function></tool_call>
    {%- endfor %}
{%- endfor %}
{%- if add_generation_prompt %}<a>{%- endif %}"""
"""Like Qwen's, it leaves out the reasoning before the user's last message."""


class Tokenizer:
    """The tokenizer of schedules, behind the methods of a Hugging Face tokenizer that a gateway calls."""

    chat_template = CHAT_TEMPLATE
    eos_token: str | None = None

    def apply_chat_template(
        self,
        conversation: Sequence[Mapping[str, object]],
        tools: Sequence[Mapping[str, Any]] | None = None,
        *,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        tokenize: bool = True,
        return_dict: bool = True,
        **variables: object,
    ) -> object:
        variables |= {"messages": conversation, "tools": tools, "add_generation_prompt": add_generation_prompt}
        tokens = encode(_compiled(chat_template or CHAT_TEMPLATE)(variables))
        if not tokenize:
            return decode(tokens)
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)} if return_dict else tokens

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        return encode(text)

    def decode(self, token_ids: Iterable[int], skip_special_tokens: bool = False) -> str:
        return decode(token for token in token_ids if not (skip_special_tokens and token in SPECIAL))


def load_tokenizer(name: str) -> Tokenizer:
    """`name` is a model on the Hugging Face Hub, a model's folder, or a file in one. None of its code is run."""
    try:
        from transformers import AutoTokenizer
    except ImportError:
        raise CannotJudge("--tokenizer needs the transformers package; run: pip install transformers") from None
    try:
        folder = Path(name).parent if Path(name).is_file() else name
        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise ValueError("it has no chat template")
        tokenizer.apply_chat_template([{"role": "user", "content": "Hello."}], add_generation_prompt=True)
    except Exception as error:  # The library raises errors of many kinds.
        raise CannotJudge(f"--tokenizer {name}: {error}") from None
    return cast("Tokenizer", tokenizer)


@cache
def _compiled(template: str) -> Callable[[Mapping[str, object]], str]:
    from jinja2.sandbox import SandboxedEnvironment

    environment = SandboxedEnvironment()
    environment.filters["as_object"] = lambda value: json.loads(value) if isinstance(value, str) else value
    return environment.from_string(template).render
