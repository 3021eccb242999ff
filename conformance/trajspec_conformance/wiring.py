"""From what a user names to an implementation and its suite. The command and pytest both come through here."""

import shlex
import sys
from pathlib import Path

from attrs import frozen

from trajspec_conformance.check.suite import Subject, Suite
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.wire.capabilities import DEFAULT_TIME_LIMIT, Layer, Level
from trajspec_conformance.wire.implementation import Implementation
from trajspec_conformance.wire.program import Program

LEAST_LOADING_SECONDS = 120
"""For a Python adapter, which may import a whole framework."""


@frozen
class Target:
    """A Python adapter by name, or the command of a program."""

    name: str | None = None
    command: str | None = None
    source: Path | None = None
    module: str | None = None
    time_limit: float | None = None

    def start(self) -> Program:
        usual = self.time_limit or DEFAULT_TIME_LIMIT
        if self.name is not None and self.command is None:
            # -P: a file in the current folder must not shadow a module that the worker needs.
            worker = [sys.executable, "-P", "-m", "trajspec_conformance.worker"]
            arguments = [self.name, str(self.source or ""), self.module or ""]
            return Program([*worker, *arguments], self.time_limit, max(usual, LEAST_LOADING_SECONDS))
        if self.name is not None or self.command is None or self.source or self.module:
            raise CannotJudge("name an implementation or give --command; --source and --module go with a name")
        try:
            program, *arguments = shlex.split(self.command)
        except ValueError:
            raise CannotJudge(f"--command {self.command!r} is empty or has an open quote") from None
        return Program([program, *arguments], self.time_limit, 3 * usual)

    @property
    def replay_options(self) -> list[str]:
        """Those that name it to `trajspec replay`."""
        options = {
            "--impl": self.name,
            "--command": self.command,
            "--source": self.source,
            "--module": self.module,
            "--time-limit": self.time_limit,
        }
        return [word for option, value in options.items() if value for word in (option, str(value))]


def subject_of(layer: Layer) -> Subject:
    if layer == "gateway":
        from trajspec_conformance.lifecycle.suite import SUBJECT
    else:
        from trajspec_conformance.manager.suite import SUBJECT
    return SUBJECT


def suite_for(implementation: Implementation, level: Level | None = None) -> Suite:
    """Without a level, at the one that it declares."""
    if level not in (None, "laws", "exact"):
        raise CannotJudge(f"level {level!r}: expected 'laws' or 'exact'")
    declared = implementation.capabilities
    return subject_of(declared.layer).suite(implementation, level or declared.level)
