"""From the name on a command line to an adapter."""

import sys
from importlib import import_module
from inspect import isclass, signature
from pathlib import Path
from typing import cast

from trajspec_conformance.adapters.function import FunctionAdapter
from trajspec_conformance.adapters.protocol import Adapter, Capabilities
from trajspec_conformance.adapters.source import import_from
from trajspec_conformance.errors import CannotJudge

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
    "nemo-gym": "trajspec_conformance.adapters.frameworks.nemo_gym:load",
    "openenv": "trajspec_conformance.adapters.frameworks.openenv:load",
    "openpipe-art": "trajspec_conformance.adapters.frameworks.openpipe_art:load",
    "skyrl": "trajspec_conformance.adapters.frameworks.skyrl:load",
    "tinker-cookbook": "trajspec_conformance.adapters.frameworks.tinker_cookbook:load",
    "trl": "trajspec_conformance.adapters.frameworks.trl:load",
    "verifiers": "trajspec_conformance.adapters.frameworks.verifiers:load",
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
    found = getattr(import_module(module_name), attribute)
    if isclass(found) or (callable(found) and not hasattr(found, "capabilities")):
        if any(parameter.default is parameter.empty for parameter in signature(found).parameters.values()):
            return FunctionAdapter(found, name=name)
        found = found(module) if module else found()
    if not isinstance(getattr(found, "capabilities", None), Capabilities):
        raise CannotJudge(f"{name} is not an adapter: it has no `capabilities` of type Capabilities")
    return cast("Adapter", found)
