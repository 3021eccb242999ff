"""The files that --json, --junit and --html name. Whoever reads one must never get the verdict of an earlier run."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.render.files import writing
from trajspec_conformance.trace.folders import TRACE_NAME, identity

OPTIONS = ("--json", "--junit", "--html")
_HOW_OUR_REPORTS_BEGIN = (
    rb'\s*\{\s*"ok":\s*\w+,\s*("implementation":\s*\{\s*"name"|"max_loss")',
    rb'<testsuites><testsuite [^>]*name="trajspec\.',
    rb"<!doctype html>.*<title>trajspec audit",
)
_OPEN_STREAM = re.compile(r"/dev/(std\w+|fd/)|/proc/")
"""Such a path may lead to a file that the shell is appending to."""


def discard_earlier_reports(arguments: Sequence[str]) -> None:
    """It reads the raw arguments, since a run can end on one that does not parse. No other kind of file is touched."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    named = (Path(value) for option, value in pairwise(words) if option in OPTIONS and "--help" not in words)
    for path in named:
        with suppress(OSError):  # If it cannot be removed, it cannot be written either, and that is reported.
            if _holds_a_report(path):
                os.truncate(path, 0)
                if not path.is_symlink():
                    path.unlink()


def require_writable(*paths: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Before the run, which may be long. It changes no file."""
    taken = {identity(path): "one of the inputs" for path in inputs}
    for path in filter(None, paths):
        with writing(path):
            if path.exists() and not (path.is_file() or path.is_dir()):
                continue  # A device or a pipe. To open a pipe and close it again would end its reader.
            if path.is_file() and TRACE_NAME.fullmatch(path.name):
                raise CannotJudge(f"{path}: the report would overwrite a trace")
            if holder := taken.get(same := identity(path)):
                raise CannotJudge(f"{path}: the report would overwrite {holder}")
            taken[same], existed = "another report of this run", path.exists()
            path.open("a").close()
            if not existed:
                path.resolve().unlink()


def _holds_a_report(path: Path) -> bool:
    if not path.is_file() or _OPEN_STREAM.match(os.path.normpath(path)):
        return False
    with path.open("rb") as file:
        beginning = file.read(1024)
    return any(re.match(pattern, beginning, re.DOTALL) for pattern in _HOW_OUR_REPORTS_BEGIN)
