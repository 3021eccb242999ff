"""agentcore-rl-toolkit's manager: an edited copy of slime's that never merges or realigns."""

from importlib import import_module

from trajspec_conformance.adapters.packages import require
from trajspec_conformance.adapters.slime_family import SlimeLikeAdapter
from trajspec_conformance.adapters.source import require_from_source, source_given
from trajspec_conformance.wire.capabilities import EVERYTHING, Capabilities


def load() -> SlimeLikeAdapter:
    version = "" if source_given() else require("agentcore-rl-toolkit", "0.2.0")
    gateway = import_module("agentcore_rl_toolkit.rollout_gateway")
    require_from_source(gateway)
    capabilities = Capabilities(
        name="agentcore",
        version=version,
        supports=EVERYTHING - {"threshold", "index", "group_index", "prompt", "label"},
        fixed_threshold=0,
        known_deviations={"cut-leaves-empty-sample"},
    )
    return SlimeLikeAdapter(
        capabilities=capabilities,
        manager_type=gateway.TrajectoryManager,
        turn_type=gateway.TurnRecord,
        # Its own default for `index` is 0 where the trace's is null.
        base_sample_type=lambda **base: gateway.BaseTrace(**{"index": None} | base),
        renamed={"tokens": "token_ids", "rollout_log_probs": "logprobs"},
    )
