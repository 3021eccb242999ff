"""From the name on a command line to an adapter."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from inspect import Parameter, isclass, signature
from pathlib import Path
from typing import Any, cast

from trajspec_conformance.adapters.function import FunctionAdapter, asked_for
from trajspec_conformance.adapters.source import import_from, require_from_source
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.manager.protocol import Adapter
from trajspec_conformance.wire.capabilities import Capabilities

BUILT_IN = {
    "reference": "trajspec_conformance.adapters.reference:ReferenceAdapter",
    "slime": "trajspec_conformance.adapters.slime:load",
    "agentcore": "trajspec_conformance.adapters.agentcore:load",
    "slime-openai": "trajspec_conformance.adapters.gateways:slime_openai",
    "slime-anthropic": "trajspec_conformance.adapters.gateways:slime_anthropic",
    "agentcore-openai": "trajspec_conformance.adapters.gateways:agentcore_openai",
    "agentcore-anthropic": "trajspec_conformance.adapters.gateways:agentcore_anthropic",
    "agentlightning": "trajspec_conformance.adapters.frameworks.agentlightning:load",
    "areal": "trajspec_conformance.adapters.frameworks.areal:load",
    "miles": "trajspec_conformance.adapters.frameworks.miles:load",
    "nemo-gym": "trajspec_conformance.adapters.frameworks.nemo_gym:load",
    "openenv": "trajspec_conformance.adapters.frameworks.openenv:load",
    "openpipe-art": "trajspec_conformance.adapters.frameworks.openpipe_art:load",
    "rllm": "trajspec_conformance.adapters.frameworks.rllm:load",
    "skyrl": "trajspec_conformance.adapters.frameworks.skyrl:load",
    "tinker-cookbook": "trajspec_conformance.adapters.frameworks.tinker_cookbook:load",
    "trl": "trajspec_conformance.adapters.frameworks.trl:load",
    "verifiers": "trajspec_conformance.adapters.frameworks.verifiers:load",
    "verl": "trajspec_conformance.adapters.frameworks.verl:load",
}


def load_adapter(name: str, source: Path | None = None, module: str | None = None) -> Adapter:
    """`name` is built in, or is `module:attribute`: an adapter, a factory of one, or a function from calls to rows."""
    module_name, _, attribute = BUILT_IN.get(name, name).partition(":")
    if not attribute:
        raise CannotJudge(f"{name!r} is neither module:attribute nor one of: {', '.join(BUILT_IN)}")
    if module and not (name in BUILT_IN and name.startswith("slime")):
        raise CannotJudge("--module names a fork of slime, and goes with slime's adapters only")
    import_from(source)
    if name not in BUILT_IN:
        sys.path.append(str(Path.cwd()))
    found = getattr(imported := import_module(module_name), attribute)
    top_level = module_name.partition(".")[0]
    if source and any((source / one).is_file() for one in (f"{top_level}.py", f"{top_level}/__init__.py")):
        require_from_source(imported)  # This process may have imported another copy before.
    if _is_not_yet_an_adapter(found):
        found = found(module) if module else _adapter_from(found, name)
    if not isinstance(getattr(found, "capabilities", None), Capabilities):
        raise CannotJudge(f"{name} is not an adapter: it has no `capabilities` of type Capabilities")
    return cast("Adapter", found)


def _is_not_yet_an_adapter(found: object) -> bool:
    return isclass(found) or (callable(found) and not hasattr(found, "capabilities"))


def _adapter_from(function: Callable[..., Any], name: str) -> object:
    """What can be called without arguments is a factory. What needs one is a function from calls to rows."""
    is_adapter_class = any(hasattr(function, method) for method in ("new_manager", "serve"))
    if _accepts(function, 0):
        try:
            made = function()
        except Exception as error:
            if is_adapter_class or not _only_wanted_the_calls(function, error):
                raise
        else:
            return FunctionAdapter(made, name=name) if _is_not_yet_an_adapter(made) and not isclass(made) else made
    if is_adapter_class or not _accepts(function, 1, asked_for(function)):
        raise CannotJudge(f"{name} needs arguments. A factory of an adapter gets none, and a to_rows gets the calls")
    return FunctionAdapter(function, name=name)


def _only_wanted_the_calls(function: Callable[..., Any], without_arguments: Exception) -> bool:
    """A decorator's `*args` can hide that a function needs the calls. A broken factory fails alike with them."""
    if all(parameter.kind is not Parameter.VAR_POSITIONAL for parameter in signature(function).parameters.values()):
        return False
    try:
        function([])
    except Exception as with_calls:
        return repr(with_calls) != repr(without_arguments)
    return True


def _accepts(function: Callable[..., Any], count: int, keywords: Iterable[str] = ()) -> bool:
    """Whether it can be called with so many arguments, and those keywords."""
    try:
        signature(function).bind(*[None] * count, **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True
