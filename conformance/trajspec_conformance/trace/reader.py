"""From the lines of a file to operations. Whatever is wrong in one is said with its place."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from trajspec import BaseSample
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import MAX_NESTING
from trajspec_conformance.trace.decoding import Malformed, decode_operation
from trajspec_conformance.trace.expansion import WHEN_SPELLED_OUT, Expansion
from trajspec_conformance.trace.json_text import parse
from trajspec_conformance.trace.lines import Warn, lines_of
from trajspec_conformance.trace.operations import GetTrajectory, Operation, Unrecorded
from trajspec_conformance.trace.resolving import Resolver

Value = TypeVar("Value")

Numbered = tuple[int, Operation]


def read_trace(path: Path, warn: Warn) -> Iterator[Numbered]:
    """Each whole operation with its line number. A torn end goes to `warn`, and so does what a recorder left out."""
    expansion, resolver = Expansion(WHEN_SPELLED_OUT), Resolver()
    for number, _, operation in read_lines(path, warn, read_operation):
        if isinstance(operation, Unrecorded):
            session = "" if operation.sid is None else f"session {operation.sid!r}: "
            warn(f"{path}:{number}: {session}{operation.in_words}")
            if operation.sid is None:
                continue
            operation = GetTrajectory(manager=operation.manager, sid=operation.sid, base_sample=BaseSample())
        try:
            expansion.count(operation)
            yield number, resolver.whole(operation)
        except Malformed as error:
            raise refusal(path, number, error) from None


def read_operation(text: bytes) -> Operation:
    return decode_operation(parse(text))


def read_lines(path: Path, warn: Warn, read: Callable[[bytes], Value]) -> Iterator[tuple[int, bytes, Value]]:
    lines = lines_of(path, warn)
    for number, text in lines:
        try:
            value = read(text)
        except (Malformed, RecursionError) as error:
            raise refusal(path, number, error, text) from None
        except ValueError as error:
            following = next(lines, (0, b""))[1]
            if following or not _is_torn(text):
                raise refusal(path, number, error, text + following[:200]) from None
            warn(f"{path}:{number}: the last line is torn, and was left out")
        else:
            yield number, text, value


def refusal(path: Path, number: int, error: Exception, text: bytes = b"") -> CannotJudge:
    """`text` is the file from that line on."""
    if re.match(rb'\s*(\[\s*[{\n]|\{\s*\n\s*")', text):
        problem = "this is pretty-printed JSON, or an array; a trace has one object a line, as `jq -c` writes"
    elif isinstance(error, RecursionError):
        problem = f"the line is nested more than {MAX_NESTING} levels deep"
    elif isinstance(error, Malformed):
        problem = str(error)
    else:
        place = f"{error.msg} at column {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        problem = f"not JSON in UTF-8, one object a line: {place}"
    return CannotJudge(f"{path}:{number}: {problem}")


def _is_torn(text: bytes) -> bool:
    """Whether it is the beginning of a JSON object. A crash can leave zeros in place of the rest."""
    written = text.rstrip(b"\0\r\n").decode(errors="ignore").lstrip()
    try:
        json.loads(written)
    except json.JSONDecodeError as error:
        in_last_word = error.msg != "Extra data" and re.fullmatch(r"[\w.+\-\\]{0,12}", written[error.pos :])
        return written[:1] in "{" and bool(in_last_word or error.msg.startswith("Unterminated string"))
    except (ValueError, RecursionError):
        pass
    return False
