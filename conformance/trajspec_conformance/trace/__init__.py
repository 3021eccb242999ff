"""The trace format: golden case, counterexample, recording and wire protocol in one."""

from typing import Any

VERSION = 1

Line = dict[str, Any]
"""An operation or an answer as plain JSON. Fields that were left out stay left out."""
