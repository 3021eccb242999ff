"""The laws about what an export's samples are credited with: their reward, their group and their rollout."""

from collections.abc import Collection, Sequence
from math import fsum, inf, isclose
from typing import Protocol, TypeGuard

from msgspec import UNSET

from trajspec import BaseSample
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.live_sessions import SessionKey
from trajspec_conformance.trace.plain import brief

REWARDED, ATTRIBUTED = CREDIT_LAWS = ("rewarded", "attributed")
LAW_OF = {"reward": REWARDED, "group_index": ATTRIBUTED, "rollout_id": ATTRIBUTED}
LARGEST_REWARD = 1e300
"""Below this, a sum of rewards cannot overflow."""
TOLERANCE = 1e-6
"""Relative. A reward may have been kept as float32."""
MOST_LOST_TO_ROUNDING = 1e-3
"""Of the session's reward. Or large shares that cancel could hide all of it in their rounding."""


class Request(Protocol):
    """An export, or a gateway's finish."""

    @property
    def key(self) -> SessionKey: ...

    @property
    def base_sample(self) -> BaseSample: ...

    @property
    def reward(self) -> float: ...

    @property
    def spelled_out(self) -> frozenset[str]: ...


def judge_credit(request: Request, rows: Sequence[Row], fields: Collection[str]) -> tuple[list[Finding], list[str]]:
    """The findings, and the laws that could be judged. Every sample is held to each of the `fields`."""

    def given(name: str) -> list[object]:
        return [getattr(row, name) for row in rows] if name in fields else []

    rewards, groups, rollouts = given("reward"), given("group_index"), given("rollout_id")
    reward, base = stated_reward(request), request.base_sample
    faults = {
        REWARDED: _reward_fault(reward, rewards) if rows else None,
        ATTRIBUTED: _first_stray("group_index", groups, base.group_index) or _rollout_fault(base, rollouts),
    }
    has_ids = (base.group_index is not None and groups) or ((base.rollout_id is not None or rollouts[1:]) and rollouts)
    judged = {REWARDED: rewards and reward is not None, ATTRIBUTED: has_ids}
    findings = [Finding(law, "law", fault) for law, fault in faults.items() if fault]
    return findings, [law for law in CREDIT_LAWS if judged[law] or faults[law]]


def stated_reward(request: Request) -> float | None:
    """A caller that passes none may set the rewards afterwards."""
    return request.reward if request.reward or "reward" in request.spelled_out else None


def is_finite(value: object) -> TypeGuard[float]:
    return isinstance(value, (int, float)) and abs(value) < LARGEST_REWARD


def _reward_fault(reward: float | None, rewards: Sequence[object]) -> str | None:
    for number, value in enumerate(rewards):
        if not is_finite(value) and (reward is not None or isinstance(value, (int, float))):
            return f"sample {number} has {_shown('reward', value)}, and needs a finite number"
    if reward is not None and not is_finite(reward):
        return "the session's reward is not a finite number"
    numbers = [value for value in rewards if is_finite(value)]
    if reward is None or not numbers or any(isclose(value, reward, rel_tol=TOLERANCE) for value in numbers):
        return None
    rounding = min(TOLERANCE * fsum(map(abs, numbers)), MOST_LOST_TO_ROUNDING * abs(reward) or inf)
    if abs(fsum(numbers) - reward) <= rounding:
        return None
    if numbers[1:]:
        return f"the rewards are {brief(numbers)}; none is the session's, {reward}, nor do they sum to it"
    return f"the sample's reward is {numbers[0]}, and the session's is {reward}"


def _rollout_fault(base: BaseSample, rollouts: Sequence[object]) -> str | None:
    if base.rollout_id is None and base.index is not None and rollouts[1:] and rollouts[0] in (None, UNSET):
        return f"sample 0 has no rollout_id, so nothing ties the {len(rollouts)} samples to one rollout"
    return _first_stray("rollout_id", rollouts, base.rollout_id)


def _first_stray(name: str, values: Sequence[object], of_base: object) -> str | None:
    for number, value in enumerate(values):
        holder, wanted = ("sample 0", values[0]) if of_base is None else ("the base sample", of_base)
        if value != wanted:
            return f"sample {number} has {_shown(name, value)}, and {holder} has {_shown(name, wanted)}"
    return None


def _shown(name: str, value: object) -> str:
    return f"no {name}" if value is UNSET else f"the {name} {brief(value)}"
