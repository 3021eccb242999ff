"""A chat template with a token per word, for a framework that builds prompts itself."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from zlib import crc32


def rendered(messages: Iterable[Mapping[str, Any]], end_of_message: Sequence[int] = ()) -> list[int]:
    """The messages, and then the token that opens a reply."""
    tokens: list[int] = []
    for message in messages:
        words = message["content"].encode(errors="surrogatepass").split()
        tokens += [*map(crc32, words), *end_of_message]
    return [*tokens, crc32(b"assistant")]
