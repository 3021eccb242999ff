"""What every case is made of: a header, lines of words with `name=JSON` fields, and samples with a bar and brackets."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import attrs

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.builders import SID
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.decoding import decode_operation
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.trace.plain import brief

ROLES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}
SHORT_NAMES = {"threshold": "fork_threshold_tokens", "cap": "max_sample_tokens", "logprobs": "output_log_probs"}
OMITTED = "omitted"

_FIELD = re.compile(r"(?:^|\s+)(\w+)=")
_SHORTENED = {name: short for short, name in SHORT_NAMES.items()}

LineReader = Callable[[str, list[Line]], None]
"""Takes a line of text into the lines of its case so far."""


def read_cases(text: str, new_reader: Callable[[], LineReader]) -> list[Case]:
    blocks = re.split(r"^(?=case )", text, flags=re.MULTILINE)[1:]
    return [_read_case(block.strip(), new_reader()) for block in blocks]


def split_fields(text: str) -> tuple[str, Line]:
    """The words of a line, and the fields after them. One that is `omitted` has the value `...`."""
    fields: Line = {}
    match = _FIELD.search(text)
    words = text[: match.start()] if match else text
    while match:
        name, end = SHORT_NAMES.get(match[1], match[1]), match.end()
        if text.startswith(OMITTED, end):
            fields[name], end = ..., end + len(OMITTED)
        else:
            fields[name], end = json.JSONDecoder().raw_decode(text, end)
        if not (match := _FIELD.match(text, end)) and text[end:].strip():
            raise ValueError(f"cannot read {text[end:]!r}")
    return words.strip(), fields


def join_fields(words: Iterable[str], fields: Line) -> str:
    """The reverse of `split_fields`, less what goes without saying, and with long values shortened."""
    shown = {name: value for name, value in fields.items() if name != "version" and (name, value) != ("sid", SID)}
    written = (
        f"{_SHORTENED.get(name, name)}={OMITTED if value is ... else brief(value)}" for name, value in shown.items()
    )
    return " ".join([*words, *written])


def read_sample(words: str, tokens_of: Callable[[str], Iterable[int]]) -> tuple[list[int], list[int]]:
    """The tokens and the mask. The response region follows the bar, and is trained inside brackets."""
    prompt, response = words.split("|")
    tokens, mask = list(tokens_of(prompt)), []
    for position, stretch in enumerate(re.split(r"[][]", response)):
        ids = list(tokens_of(stretch))
        tokens += ids
        mask += [position % 2] * len(ids)
    return tokens, mask


def repeated(word: str) -> Iterator[str]:
    """`x*3` is x, three times."""
    one, star, times = word.partition("*")
    return iter([one] * (int(times) if star else 1))


def take(fields: Line, *names: str) -> Line:
    return {name: fields.pop(name) for name in names if name in fields}


def _read_case(block: str, read_line: LineReader) -> Case:
    header, *body = (line for line in block.splitlines() if line.strip() and not line.lstrip().startswith("//"))
    _, name, *rules = header.split()
    lines: list[Line] = []
    texts_of: dict[int, list[str]] = {}  # By the number of the line that they make up.
    starts_with_reset = next(text for text in body if not text.startswith("let ")).startswith("reset")
    for text in body if starts_with_reset else ["reset", *body]:
        with _naming(name, [text]):
            read_line(text, lines)
        texts_of.setdefault(len(lines), []).append(text)
    operations = []
    for number, line in enumerate(lines, 1):
        with _naming(name, texts_of[number]):
            operations.append(_decoded(line))
    return Case(name, tuple(rules), tuple(operations), block)


@contextmanager
def _naming(case: str, texts: list[str]) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"case {case}: {[text.strip() for text in texts]}: {error!r}") from error


def _decoded(line: Line) -> Operation:
    """A trace's reader ignores fields that it does not know, so a misspelt expectation would check nothing."""
    operation = decode_operation(line)
    _require_known({name: value for name, value in line.items() if name != "op"}, operation)
    return operation


def _require_known(given: object, decoded: object) -> None:
    if isinstance(given, dict) and attrs.has(type(decoded)):
        for name, value in given.items():
            if not hasattr(decoded, name):
                raise ValueError(f"no field is called {name}")
            _require_known(value, getattr(decoded, name))
    elif isinstance(given, list) and isinstance(decoded, tuple) and given and isinstance(given[0], dict):
        for one, other in zip(given, decoded, strict=True):
            _require_known(one, other)
