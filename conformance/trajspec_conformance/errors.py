"""The one error that ends a command with status 2, and how any other is put into words."""

import traceback
from pathlib import Path


class CannotJudge(Exception):
    """No verdict is possible: bad usage, unreadable input, or an adapter that will not load."""


def require_share(max_loss: float | None) -> None:
    if max_loss is not None and not 0 <= max_loss <= 1:
        raise CannotJudge(f"--max-loss {max_loss:g}: expected a share from 0 to 1, such as 0.05")


def describe(error: BaseException) -> str:
    """The type, the message and the place of an exception."""
    *_, (frame, number) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__}: {str(error)[:500]} ({Path(frame.f_code.co_filename).name}:{number})"
