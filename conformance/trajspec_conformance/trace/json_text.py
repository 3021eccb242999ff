"""JSON as bytes. msgspec is several times as fast on numbers, and `json` knows NaN and lone surrogates."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from trajspec_conformance.trace.plain import dumps, nearer_to_json


def parse(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return json.loads(text.decode(errors="surrogatepass"))


def as_ascii(line: object) -> bytes:
    """Of the model's own values. msgspec writes null for NaN, and escapes nothing that it need not."""
    with suppress(UnicodeEncodeError):
        if (text := msgspec.json.encode(line, enc_hook=nearer_to_json)).isascii() and b"null" not in text:
            return text
    return dumps(line).encode()
