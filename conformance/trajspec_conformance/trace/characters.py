"""The tokenizer of every schedule: a token for each character, and four special ones."""

import re
from collections.abc import Iterable, Mapping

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
