"""The sample of a run, the flags of its path, and the cut."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from attrs import evolve, field, frozen

from trajspec.frozen import Json, JsonObject, freeze_object
from trajspec.inputs import ExportRequest, TurnRecord
from trajspec.paths import Path, Run, live
from trajspec.tokens import Tokens

Item = TypeVar("Item")


@frozen(kw_only=True)
class Sample:
    """One training row. The mask, the logprobs and each channel cover its last `response_length` tokens."""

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
    channels: JsonObject = field(factory=JsonObject, converter=freeze_object)


def flags(path: Path) -> dict[str, bool]:
    return {
        "truncated": path.turns[-1].record.finish_reason == "length",
        "use_tool": any(turn.reply and turn.reply.get("tool_calls") for turn in path.turns),
        "ill_formed": any(turn.record.ill_formed for turn in path.turns),
    }


def sample_of(run: Run, path_flags: dict[str, bool], request: ExportRequest) -> Sample:
    """It trains the outputs of the run's live turns."""
    start, tokens = len(run.turns[0].record.prompt_ids), run.turns[-1].record.tokens
    records, region = [turn.record for turn in live(run)], range(start, len(tokens))
    names = dict.fromkeys(name for record in records for name in record.channels or ())
    base = request.base_sample
    return Sample(
        index=base.index,
        group_index=base.group_index,
        rollout_id=base.index if base.rollout_id is None else base.rollout_id,
        prompt=base.prompt,
        label=base.label,
        tokens=tokens,
        response_length=len(region),
        loss_mask=mask_over(region, records),
        rollout_log_probs=logprobs_over(region, records),
        reward=request.reward,
        status="completed",
        metadata=JsonObject({**(request.extra_metadata or {}), **path_flags}),
        channels={name: channel_over(region, records, name) for name in names},
    )


def mask_over(region: range, turns: Sequence[TurnRecord]) -> tuple[int, ...]:
    return _laid_out(region, turns, lambda turn: turn.mask, elsewhere=0)


def logprobs_over(region: range, turns: Sequence[TurnRecord]) -> tuple[float, ...]:
    return _laid_out(region, turns, lambda turn: _where_trained(turn, turn.output_log_probs, 0.0), elsewhere=0.0)


def channel_over(region: range, turns: Sequence[TurnRecord], name: str) -> tuple[Json, ...]:
    return _laid_out(region, turns, lambda turn: _where_trained(turn, turn.channel(name), None), elsewhere=None)


def _laid_out(
    region: range, turns: Sequence[TurnRecord], values_of: Callable[[TurnRecord], Sequence[Item]], elsewhere: Item
) -> tuple[Item, ...]:
    """An item for each position of the region. A turn's values begin where its output does."""
    items = [elsewhere] * len(region)
    for turn in turns:
        offset, values = len(turn.prompt_ids) - region.start, values_of(turn)
        items[offset : offset + len(values)] = values
    del items[len(region) :]
    return tuple(items)


def _where_trained(turn: TurnRecord, values: Sequence[Item], elsewhere: Item) -> Sequence[Item]:
    if not turn.output_mask:
        return values
    return [value if meant else elsewhere for value, meant in zip(values, turn.output_mask, strict=False)]


def cut(sample: Sample, cap: int) -> Sample:
    """The first `cap` tokens; 0 means all."""
    if not 0 < cap < len(sample.tokens):
        return sample
    start = len(sample.tokens) - sample.response_length
    kept = max(cap - start, 0)
    return evolve(
        sample,
        tokens=sample.tokens[:cap],
        response_length=kept,
        loss_mask=sample.loss_mask[:kept],
        rollout_log_probs=sample.rollout_log_probs[:kept],
        channels={name: cast("tuple[Json, ...]", values)[:kept] for name, values in sample.channels.items()},
    )


def trains(sample: Sample) -> bool:
    return 1 in sample.loss_mask
