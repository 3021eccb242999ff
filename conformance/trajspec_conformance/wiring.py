"""From what a user names to an implementation and its suite. The command and pytest both come through here."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, field, frozen

from trajspec_conformance.check.against import judged_by_comparison, look_at_earlier_version
from trajspec_conformance.check.suite import Subject, Suite
from trajspec_conformance.earlier_version import folder_of, require_own_code
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.wire.capabilities import DEFAULT_TIME_LIMIT, Layer, Level
from trajspec_conformance.wire.compared import Compared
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
    options: Mapping[str, object] = field(factory=dict)  # For the implementation's constructor.
    without: Sequence[str] = ()
    against: str | None = None  # A folder or a git revision.
    tokenizer: str | None = None  # For a gateway's round trip.
    folder: Path = field(factory=Path.cwd)  # The one that it runs in.

    def start(self) -> Implementation:
        current = self._program()
        try:
            return self.beside_earlier_version(current)
        except BaseException:
            current.close()
            raise

    def beside_earlier_version(self, current: Implementation) -> Implementation:
        if self.against is None:
            return current
        root = (self.folder / (self.source or "")).resolve()
        folder = folder_of(self.against, root, self.folder)
        if self.command is not None and not any((folder / word).is_file() for word in self.words if word[:1] != "/"):
            raise CannotJudge(f"--against {self.against}: the command names no file there by a relative path")
        earlier = evolve(self, source=folder) if self.command is None else evolve(self, folder=folder)
        with earlier._program() as program:
            both = Compared(current, program, self.against)
            source = look_at_earlier_version(subject_of(current.capabilities.layer), both)
        if self.name is not None or source.imported:
            require_own_code(self.against, source, root, folder)
        return both

    def _program(self) -> Program:
        usual = self.time_limit or DEFAULT_TIME_LIMIT
        if self.name is not None and self.command is None:
            arguments = {"name": self.name, "source": self.source and str(self.source), "module": self.module}
            settings = dumps(
                arguments | {"options": self.options, "without": self.without, "tokenizer": self.tokenizer}
            )
            # -P: a file in the current folder must not shadow a module that the worker needs.
            worker = [sys.executable, "-P", "-m", "trajspec_conformance.worker", settings]
            return Program(worker, self.time_limit, max(usual, LEAST_LOADING_SECONDS), folder=self.folder)
        if (
            self.name is not None
            or self.command is None
            or self.source
            or self.module
            or self.options
            or self.tokenizer
        ):
            raise CannotJudge(
                "name an implementation or give --command; --source, --module, --option and --tokenizer go with a name"
            )
        return Program(self.words, self.time_limit, 3 * usual, folder=self.folder, without=self.without)

    @property
    def words(self) -> list[str]:
        """Of its command."""
        try:
            program, *arguments = shlex.split(self.command or "")
        except ValueError:
            raise CannotJudge(f"--command {self.command!r} is empty or has an open quote") from None
        return [program, *arguments]

    def replay_options(self, layer: Layer, level: Level) -> list[str]:
        """Those that name it to `trajspec replay`, which would hold a gateway to the rules with no `expect` at all."""
        options = [
            ("--impl", self.name),
            ("--command", self.command),
            ("--source", self.source),
            ("--module", self.module),
            ("--against", self.against),
            ("--tokenizer", self.tokenizer),
            ("--level", level if (layer, level) == ("gateway", "laws") else None),
            ("--time-limit", self.time_limit),
            *(("--option", f"{name}={dumps(value)}") for name, value in self.options.items()),
            *(("--without", name) for name in self.without),
        ]
        return [word for option, value in options if value for word in (option, str(value))]


def subject_of(layer: Layer, implementation: Implementation | None = None) -> Subject:
    if layer == "gateway":
        from trajspec_conformance.lifecycle.suite import SUBJECT
    else:
        from trajspec_conformance.manager.suite import SUBJECT
    return judged_by_comparison(SUBJECT, implementation) if isinstance(implementation, Compared) else SUBJECT


def suite_for(implementation: Implementation, level: Level | None = None, corpus: Sequence[Path] = ()) -> Suite:
    """Without a level, at the one that it declares."""
    if level not in (None, "laws", "exact"):
        raise CannotJudge(f"level {level!r}: expected 'laws' or 'exact'")
    declared = implementation.capabilities
    return subject_of(declared.layer, implementation).suite(implementation, level or declared.level, corpus)
