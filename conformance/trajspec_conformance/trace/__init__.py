"""The trace format: golden case, counterexample, recording and wire protocol in one.

An operation is typed from the moment that it is read or generated. It is a plain `Line` only in a file, on the wire
and at an adapter.
"""

from typing import Any

VERSIONS = (1, 2)
"""Version 2 only adds to version 1, so one reader takes both."""
PROTOCOL_VERSION = 1
"""What version 2 of the format adds is sent only to a program that declares it, so the protocol is as it was."""
DEFAULT_RECURSION_LIMIT = 1000
MAX_RECURSION_LIMIT = 100_000
MAX_NESTING = 100
"""Levels of one message, or of any other free-form value. Comparing or hashing one recurses on them."""

Line = dict[str, Any]
"""An operation or an answer as JSON. Fields that were left out stay left out."""
