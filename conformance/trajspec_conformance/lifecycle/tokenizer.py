"""The tokenizer of every schedule: a token for each character, and four special ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

SPECIAL = {1: "<u>", 2: "<a>", 3: "<t>", 4: "<e>"}
_IDS = {text: token for token, text in SPECIAL.items()}
_PIECE = re.compile("|".join([*_IDS, "."]), re.DOTALL)


def encode(text: str) -> list[int]:
    return [_IDS.get(piece) or ord(piece) for piece in _PIECE.findall(text)]


def decode(tokens: Iterable[int]) -> str:
    return "".join(SPECIAL.get(token) or chr(token) for token in tokens)


def render(messages: Iterable[Mapping[str, object]], tools: Iterable[str] = ()) -> list[int]:
    """`<t>` and each tool's name, `<u>` or `<a>` and each message's content, and the `<a>` of the reply to come."""
    turns = (f"<{'a' if message['role'] == 'assistant' else 'u'}>{message['content']}" for message in messages)
    return encode("".join([*(f"<t>{name}" for name in tools), *turns, "<a>"]))


class Tokenizer:
    """The same, behind the two methods of a Hugging Face tokenizer that a gateway calls."""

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
