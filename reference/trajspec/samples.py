"""The sample of a run, the flags of its path, and the cut."""

from attrs import evolve, frozen

from trajspec.frozen import Json, JsonObject
from trajspec.inputs import ExportRequest
from trajspec.paths import Path, Run, live
from trajspec.tokens import Tokens


@frozen(kw_only=True)
class Sample:
    """One training row. The mask and the logprobs cover its last `response_length` tokens."""

    index: int | str | None
    group_index: int | str | None
    rollout_id: int | str | None
    prompt: Json
    label: Json
    tokens: Tokens
    response_length: int
    loss_mask: tuple[int, ...]
    rollout_log_probs: tuple[float, ...]
    reward: float
    status: str
    metadata: JsonObject


def flags(path: Path) -> dict[str, bool]:
    return {
        "truncated": path.turns[-1].record.finish_reason == "length",
        "use_tool": any(turn.reply and turn.reply.get("tool_calls") for turn in path.turns),
        "ill_formed": any(turn.record.ill_formed for turn in path.turns),
    }


def sample_of(run: Run, path_flags: dict[str, bool], request: ExportRequest) -> Sample:
    """It trains the outputs of the run's live turns."""
    start, tokens = len(run.turns[0].record.prompt_ids), run.turns[-1].record.tokens
    length = len(tokens) - start
    mask, logprobs = [0] * length, [0.0] * length
    for turn in live(run):
        offset, count = len(turn.record.prompt_ids) - start, len(turn.record.output_ids)
        mask[offset : offset + count] = [1] * count
        logprobs[offset : offset + count] = turn.record.output_log_probs or [0.0] * count
    base = request.base_sample
    return Sample(
        index=base.index,
        group_index=base.group_index,
        rollout_id=base.index if base.rollout_id is None else base.rollout_id,
        prompt=base.prompt,
        label=base.label,
        tokens=tokens,
        response_length=length,
        loss_mask=tuple(mask),
        rollout_log_probs=tuple(logprobs),
        reward=request.reward,
        status="completed",
        metadata=JsonObject({**(request.extra_metadata or {}), **path_flags}),
    )


def cut(sample: Sample, cap: int) -> Sample:
    """The first `cap` tokens; 0 means all."""
    if not 0 < cap < len(sample.tokens):
        return sample
    start = len(sample.tokens) - sample.response_length
    kept = max(cap - start, 0)
    mask, logprobs = sample.loss_mask[:kept], sample.rollout_log_probs[:kept]
    return evolve(sample, tokens=sample.tokens[:cap], response_length=kept, loss_mask=mask, rollout_log_probs=logprobs)


def trains(sample: Sample) -> bool:
    return 1 in sample.loss_mask
