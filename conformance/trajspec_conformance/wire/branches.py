"""Which branches of the code under test have run."""

import ast
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from coverage import Coverage

from trajspec_conformance.trace import Line

Result = TypeVar("Result")


class Branches:
    """The files have been imported, so only what is inside a function counts."""

    def __init__(self, files: Collection[str]) -> None:
        self._coverage = Coverage(data_file=None, branch=True, config_file=False, include=list(files))
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "already-imported"])
        self._coverage.set_option("report:exclude_lines", [])
        self._coverage.start()
        self._tracer = sys.gettrace()
        sys.settrace(None)

    def measure(self, call: Callable[[], Result]) -> Result:
        """The tracer is on for this call alone, since it would slow the rest of the worker down as well."""
        sys.settrace(self._tracer)
        try:
            return call()
        finally:
            sys.settrace(None)

    def reached(self) -> int:
        data = self._coverage.get_data()
        return sum(len(data.arcs(file) or ()) for file in data.measured_files())

    def never_ran(self, files: Collection[str]) -> Iterator[Line]:
        """The first line of each block that never ran, and each condition that only ever went one way."""
        for file in sorted(self._coverage.get_data().measured_files().intersection(files)):
            _, _, _, missing, _ = self._coverage.analysis2(file)
            exits = self._coverage.branch_stats(file)
            one_way = {line for line, (possible, taken) in exits.items() if 0 < taken < possible}
            source = Path(file).read_bytes()
            texts = [text.decode(errors="replace") for text in source.splitlines()]
            for body in _function_bodies(ast.parse(source).body):
                for line in _gaps(body, set(missing), one_way):
                    yield {"file": file, "line": line, "text": texts[line - 1].strip()}


def _function_bodies(block: Sequence[ast.stmt]) -> Iterator[Sequence[ast.stmt]]:
    for statement in block:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield statement.body
        else:
            yield from (body for inner in _blocks(statement) for body in _function_bodies(inner))


def _gaps(block: Sequence[ast.stmt], missing: set[int], one_way: set[int]) -> Iterator[int]:
    for position, statement in enumerate(block):
        if statement.lineno in missing:
            yield statement.lineno
            return
        inside = [line for inner in _blocks(statement) for line in _gaps(inner, missing, one_way)]
        shown_otherwise = inside or any(later.lineno in missing for later in block[position + 1 : position + 2])
        yield from [statement.lineno] if statement.lineno in one_way and not shown_otherwise else inside


def _blocks(statement: ast.stmt) -> Iterator[Sequence[ast.stmt]]:
    yield from (getattr(statement, name, ()) for name in ("body", "orelse", "finalbody"))
    yield from (clause.body for name in ("handlers", "cases") for clause in getattr(statement, name, ()))
