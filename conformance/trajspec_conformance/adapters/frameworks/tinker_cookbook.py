# mypy: disable-error-code="import-not-found"
"""The Tinker cookbook's `trajectory_to_data`, which merges the calls of one linear episode by their tokens."""

from itertools import compress
from typing import Any

from trajspec_conformance.adapters.function import FunctionAdapter, PlainCall
from trajspec_conformance.adapters.packages import require


def load() -> FunctionAdapter:
    version = require("tinker-cookbook", "0.8.1")
    from tinker import ModelInput
    from tinker_cookbook.completers import TokensWithLogprobs
    from tinker_cookbook.rl.data_processing import trajectory_to_data
    from tinker_cookbook.rl.types import Trajectory, Transition

    def to_rows(calls: list[PlainCall], reward: float) -> list[dict[str, Any]]:
        transitions = [
            Transition(
                ob=ModelInput.from_ints(call["prompt_ids"]),
                ac=TokensWithLogprobs(call["output_ids"], call["output_log_probs"]),
                reward=0.0,
                episode_done=call is calls[-1],
            )
            for call in calls
        ]
        # A datum carries an advantage, which is the reward where the group's mean is 0.
        data = trajectory_to_data(Trajectory(transitions, final_ob=ModelInput.empty()), traj_advantage=float(reward))
        return [_unshift(datum) for datum in data]

    return FunctionAdapter(to_rows, name="tinker-cookbook", version=version, supports={"odd_messages"})


def _unshift(datum: Any) -> dict[str, Any]:
    """A datum's input lacks the last token; its targets, mask and logprobs lack the first."""
    inputs, targets = datum.model_input.to_ints(), datum.loss_fn_inputs["target_tokens"].tolist()
    if inputs[1:] != targets[:-1]:
        raise ValueError("the datum's targets are not its input shifted by one")
    mask = datum.loss_fn_inputs["mask"].tolist()
    advantages = sorted(set(compress(datum.loss_fn_inputs["advantages"].tolist(), mask)))
    return {
        "tokens": inputs[:1] + targets,
        "loss_mask": mask,
        "rollout_log_probs": datum.loss_fn_inputs["logprobs"].tolist(),
        "reward": advantages[0] if len(advantages) == 1 else advantages,
    }
