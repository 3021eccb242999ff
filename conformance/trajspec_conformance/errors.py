"""The one error that ends a command with status 2."""


class CannotJudge(Exception):
    """No verdict is possible: bad usage, unreadable input, or an adapter that will not load."""
