"""THUDM/slime and its forks, from a checkout."""

from importlib import import_module
from importlib.util import find_spec

from trajspec_conformance.adapters.slime_family import SlimeLikeAdapter
from trajspec_conformance.adapters.source import require_from_source
from trajspec_conformance.adapters.stand_ins import standing_in
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.arguments import OUTPUT_MASK_NAMES
from trajspec_conformance.wire.capabilities import EVERYTHING, Capabilities

UNUSED_IMPORTS = ("torch", "httpx")
"""slime imports these on the way to its `Sample` class. The manager uses neither."""


def load(module: str = "slime") -> SlimeLikeAdapter:
    """`module` is the package, or the manager's own module if that has moved too."""
    package, dotted, _ = module.partition(".")
    if find_spec(package) is None:
        raise CannotJudge(f"no package named {package} was found; pass --source with the root of a checkout")
    with standing_in(*UNUSED_IMPORTS) as notes:
        trajectory = import_module(module if dotted else f"{package}.agent.trajectory")
        sample_type = getattr(trajectory, "Sample", None) or import_module(f"{package}.utils.types").Sample
    require_from_source(trajectory)
    deviations = {"cut-leaves-empty-sample", "deep-session-overflows-stack"}
    masks = [name for name in OUTPUT_MASK_NAMES if name in getattr(trajectory.TurnRecord, "__dataclass_fields__", ())]
    supports = EVERYTHING | {"output_mask"} if masks else EVERYTHING
    return SlimeLikeAdapter(
        renamed={"output_mask": masks[0]} if masks else {},
        capabilities=Capabilities(name=package, supports=supports, known_deviations=deviations, notes=tuple(notes)),
        manager_type=trajectory.TrajectoryManager,
        turn_type=trajectory.TurnRecord,
        base_sample_type=sample_type,
    )
