"""What the worker can tell about the code under test: its files, its literals, and which of its branches have run.

A module is the user's if it lies outside the standard library, the installed packages and trajspec, or if it belongs to
a package that the adapter names. Importing slime loads many such modules that its manager never uses. So the *code
under test* is those of the user's modules in which a function ran between the questions `watch` and `literals`.
"""

import sys
import sysconfig
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, TypeVar

from trajspec_conformance.trace import Line

if TYPE_CHECKING:
    from trajspec_conformance.wire.branches import Branches

Result = TypeVar("Result")

QUESTIONS = ("measure", "watch", "literals", "branches", "never_ran")
OUR_PACKAGES = ("trajspec", "trajspec_conformance")


class Inspector:
    def __init__(self, packages: Collection[str]) -> None:
        self._packages = set(packages) - sys.stdlib_module_names
        self._is_watching = False
        self._ran: set[str] = set()
        self._is_to_measure = False
        self._branches: Branches | None = None

    def answer(self, question: str) -> Line:
        self._is_watching = question == "watch"
        self._is_to_measure |= question == "measure"
        if question == "literals":
            return self._literals()
        if question == "branches" and self._branches:
            return {"reached": self._branches.reached()}
        if question == "never_ran" and self._branches:
            with suppress(RecursionError):
                return {"never_ran": list(self._branches.never_ran(self._users_modules()))}
        return {}

    def observe(self, call: Callable[[], Result]) -> Result:
        """Run some code of the implementation."""
        observed = partial(self._branches.measure, call) if self._branches else call
        if not self._is_watching:
            return observed()
        profiler = sys.getprofile()
        sys.setprofile(self._notice_call)
        try:
            return observed()
        finally:
            sys.setprofile(profiler)

    def use_idle_time(self) -> None:
        """Only a process of its own gets any. Elsewhere a debugger, or the user's own coverage, needs the tracer."""
        can_measure = threading.active_count() == 1  # The tracer would not reach a thread that has already started.
        if self._is_to_measure and can_measure and self._branches is None and (files := self._users_modules()):
            from trajspec_conformance.wire.branches import Branches

            self._branches = Branches(files)
        self._is_to_measure = False

    def _notice_call(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_name != "<module>":
            self._ran.add(frame.f_code.co_filename)

    def _literals(self) -> Line:
        import ast

        from trajspec_conformance.wire.literals import keys_written_by, limits_of, literals_of

        modules = {
            file: module for file, module in sorted(self._users_modules().items()) if module.__file__ in self._ran
        }
        found: Line = {"literals": [], "limits": [], "own_keys": []}
        for file, module in modules.items():
            with suppress(RecursionError):  # Generated code can be too deep to read.
                tree = ast.parse(Path(file).read_bytes())
                found["literals"] += literals_of(tree, vars(module))
                found["limits"] += limits_of(tree, vars(module))
                found["own_keys"] += keys_written_by(tree)
        return found | {"files": list(modules), "imported": list(self._users_modules())}

    def _users_modules(self) -> dict[str, ModuleType]:
        """By the real path of each."""
        libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
        found = {}
        for name, module in list(sys.modules.items()):
            package, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.endswith(".py") and package not in (*OUR_PACKAGES, "__main__"):
                is_library = file.startswith(libraries) or {"site-packages", "dist-packages"} & {*Path(file).parts}
                if (package in self._packages or not is_library) and Path(file).is_file():
                    found[str(Path(file).resolve())] = module
        return found
