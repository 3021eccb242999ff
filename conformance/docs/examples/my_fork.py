"""A made-up fork of agentcore's manager that divides the reward among a session's samples."""

from agentcore_rl_toolkit.rollout_gateway import BaseTrace, TrajectoryManager, TurnRecord

from trajspec_conformance import EVERYTHING, Capabilities, SlimeLikeAdapter


class DividingManager(TrajectoryManager):
    def get_trajectory(self, sid, **request):
        samples = super().get_trajectory(sid, **request)
        for sample in samples:
            sample.reward /= len(samples)
        return samples


adapter = SlimeLikeAdapter(
    capabilities=Capabilities(
        name="my-fork",
        supports=EVERYTHING - {"threshold", "index", "group_index", "prompt", "label"},
        fixed_threshold=0,
        known_deviations={"cut-leaves-empty-sample"},
    ),
    manager_type=DividingManager,
    turn_type=TurnRecord,
    base_sample_type=lambda index=None, **base: BaseTrace(index=index, **base),
    renamed={"tokens": "token_ids", "rollout_log_probs": "logprobs"},
)
