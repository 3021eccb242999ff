"""Empty modules for heavy packages that an implementation imports but does not use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn

from trajspec_conformance.errors import CannotJudge


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> type:
        """A class that serves in an annotation, and refuses to be called."""
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*_: object, **__: object) -> NoReturn:
            raise CannotJudge(f"the implementation calls {self.__name__}.{name}; install {self.__name__.split('.')[0]}")

        return type(name, (), {"__new__": refuse})


class _LastResort:
    """Last on `sys.meta_path`, so it is asked only for what is not installed."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self.packages = packages
        self.notes: list[str] = []

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if name in self.packages:
            self.notes.append(f"{name} is not installed; an empty module stood in for it")
        elif not isinstance(sys.modules.get(package), _StandIn):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


@contextmanager
def standing_in(*packages: str) -> Iterator[list[str]]:
    """Yields the notes that say which packages were stood in for. The stand-ins are gone afterwards."""
    finder = _LastResort(packages)
    sys.meta_path.append(finder)
    try:
        yield finder.notes
    finally:
        sys.meta_path.remove(finder)
        for name in [name for name, module in sys.modules.items() if type(module) is _StandIn]:
            del sys.modules[name]
