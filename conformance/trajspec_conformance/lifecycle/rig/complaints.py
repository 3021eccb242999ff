"""What went wrong inside a gateway, where its client sees no more than status 500."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from trajspec_conformance.errors import CannotJudge, describe


class Complaints(logging.Handler):
    """The exceptions that its server logs, and the requests that the router refuses."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._first: str | None = None
        self._missing_module: str | None = None

    def add(self, complaint: str) -> None:
        self._first = self._first or re.sub(r"(?<=127\.0\.0\.1:)\d+", "PORT", complaint)[:300]

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            self.add(describe(error))
            self._missing_module = error.name if isinstance(error, ModuleNotFoundError) else self._missing_module

    def take(self) -> str | None:
        if self._missing_module:
            raise CannotJudge(f"the gateway needs {self._missing_module}, which is not installed")
        first, self._first = self._first, None
        return first

    @contextmanager
    def listening(self) -> Iterator[None]:
        logging.root.addHandler(self)
        try:
            yield
        finally:
            logging.root.removeHandler(self)
