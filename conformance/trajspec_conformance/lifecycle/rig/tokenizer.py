"""The tokenizer that a gateway is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from trajspec_conformance.trace.characters import SPECIAL, decode, encode, render

CHAT_TEMPLATE = """
{%- set ns = namespace(last_query_index=-1) %}
{%- for message in messages %}
    {%- if message.role == "user" %}{%- set ns.last_query_index = loop.index0 %}{%- endif %}
{%- endfor %}
{%- for tool in tools or [] %}<t>{{ tool.function.name }}{%- endfor %}
{%- for message in messages %}
    {{- "<a>" if message.role == "assistant" else "<u>" }}
    {%- if loop.index0 > ns.last_query_index %}{{ message.reasoning_content or "" }}{%- endif %}
    {{- message.content }}
{%- endfor %}
{%- if add_generation_prompt %}<a>{%- endif %}"""
"""What `render` does, for a gateway that edits the template. Like Qwen's, it leaves out earlier reasoning."""


class Tokenizer:
    """The tokenizer of schedules, behind the two methods of a Hugging Face tokenizer that a gateway calls."""

    chat_template = CHAT_TEMPLATE

    def apply_chat_template(
        self,
        conversation: Sequence[Mapping[str, object]],
        tools: Sequence[Mapping[str, Any]] | None = None,
        *,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        tokenize: bool = True,
        return_dict: bool = True,
    ) -> object:
        if chat_template is None:
            tokens = render(conversation, (tool["function"]["name"] for tool in tools or ()))
            tokens = tokens if add_generation_prompt else tokens[:-1]
        else:
            variables = {"messages": conversation, "tools": tools, "add_generation_prompt": add_generation_prompt}
            tokens = encode(_compiled(chat_template)(variables))
        if not tokenize:
            return decode(tokens)
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)} if return_dict else tokens

    def decode(self, token_ids: Iterable[int], skip_special_tokens: bool = False) -> str:
        return decode(token for token in token_ids if not (skip_special_tokens and token in SPECIAL))


@cache
def _compiled(template: str) -> Callable[[Mapping[str, object]], str]:
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment().from_string(template).render
