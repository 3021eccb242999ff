"""Plain text that is safe to show, whatever users or their programs put in it."""

import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot drive a terminal or break an XML file."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def paragraph(lines: Iterable[str], indent: str = "") -> str:
    """A line break inside one of the lines is marked, so that no name or message can pass for a line of ours."""
    return "\n".join(indent + printable(line).replace("\n", f"\n{indent}  | ") for line in lines)
