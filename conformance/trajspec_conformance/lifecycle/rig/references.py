"""Where the loaded modules hold on to some functions, so that those can be replaced for a while."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

Place = tuple[object, str, object, object]
"""An object, the name of an attribute, what that really is, and what it is replaced by."""
Replacements = Mapping[int, object]
"""By the `id` of what they replace."""


def places_of(replacements: Replacements, home: object) -> Iterator[Place]:
    """Globals, class attributes, default arguments and closures. `home` is the module that the functions are from."""
    for module in list(sys.modules.values()):
        names = dict(getattr(module, "__dict__", {}))
        if any(value is home or id(value) in replacements for value in names.values()):
            yield from _in_namespace(module, names, names.get("__name__"), replacements)


def _in_namespace(
    holder: object, names: Mapping[str, Any], module: object, replacements: Replacements
) -> Iterator[Place]:
    for name, value in names.items():
        function = value.__func__ if type(value) in (staticmethod, classmethod) else value
        if id(function) in replacements:
            yield holder, name, value, replacements[id(function)]
        elif type(function) is FunctionType:
            yield from _in_function(function, replacements)
        elif issubclass(type(value), type) and value.__module__ == module and not isinstance(holder, type):
            yield from _in_namespace(value, dict(vars(value)), module, replacements)


def _in_function(function: FunctionType, replacements: Replacements) -> Iterator[Place]:
    def replaced(value: object) -> object:
        return replacements.get(id(value), value)

    defaults, named = function.__defaults__ or (), function.__kwdefaults__ or {}
    if any(id(one) in replacements for one in defaults):
        yield function, "__defaults__", defaults, tuple(map(replaced, defaults))
    if any(id(one) in replacements for one in named.values()):
        yield function, "__kwdefaults__", named, {name: replaced(one) for name, one in named.items()}
    for cell in function.__closure__ or ():  # A dataclass keeps its default factories there.
        with suppress(ValueError):  # The cell is empty.
            if id(cell.cell_contents) in replacements:
                yield cell, "cell_contents", cell.cell_contents, replaced(cell.cell_contents)
