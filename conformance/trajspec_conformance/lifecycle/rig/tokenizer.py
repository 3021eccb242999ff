"""The tokenizer that a gateway is given."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trajspec_conformance.trace.characters import SPECIAL, decode, render


class Tokenizer:
    """The tokenizer of schedules, behind the two methods of a Hugging Face tokenizer that a gateway calls."""

    def apply_chat_template(
        self,
        conversation: Sequence[Mapping[str, object]],
        tools: Sequence[Mapping[str, Any]] | None = None,
        *,
        add_generation_prompt: bool = False,
        tokenize: bool = True,
        return_dict: bool = True,
    ) -> object:
        tokens = render(conversation, (tool["function"]["name"] for tool in tools or ()))
        tokens = tokens if add_generation_prompt else tokens[:-1]
        if not tokenize:
            return decode(tokens)
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)} if return_dict else tokens

    def decode(self, token_ids: Iterable[int], skip_special_tokens: bool = False) -> str:
        return decode(token for token in token_ids if not (skip_special_tokens and token in SPECIAL))
