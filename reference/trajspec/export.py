"""Export: lay each run out as a sample, cut it, leave out what trains nothing, and account for every token."""

from collections.abc import Iterator

from attrs import evolve, frozen

from trajspec.drift import Link
from trajspec.frozen import Json, JsonObject
from trajspec.inputs import ExportRequest
from trajspec.rules import Rule, applied
from trajspec.runs import Run, runs_of
from trajspec.state import Manager, Session, drop_session, session_of, threshold
from trajspec.tokens import Tokens

SAMPLE_RULES = frozenset(
    {Rule.EXPORT_LAYOUT, Rule.EXPORT_LOGPROBS, Rule.EXPORT_REWARD, Rule.EXPORT_STATUS, Rule.EXPORT_METADATA}
    | {Rule.EXPORT_INHERITED, Rule.EXPORT_ROLLOUT_ID, Rule.FLAG_TRUNCATED, Rule.FLAG_USE_TOOL, Rule.FLAG_ILL_FORMED}
)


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


@frozen
class Fate:
    """What became of one turn's output: `sampled` is the sum of the four counts after it."""

    turn_index: int
    sampled: int
    trained: int = 0
    rewrite: int = 0
    realign: int = 0
    cut: int = 0
    caused_by: int | None = None  # The later turn that rewrote or realigned it.


@frozen
class Draft:
    """A sample before the cut, and the indexes of the turns that no earlier sample could train."""

    turns: tuple[int, ...]
    sample: Sample


@frozen
class Export:
    manager: Manager
    samples: tuple[Sample, ...]
    drafts: tuple[Draft, ...]
    fates: tuple[Fate, ...]
    links: tuple[Link, ...]
    rules: frozenset[Rule]


def get_trajectory(manager: Manager, sid: str, request: ExportRequest) -> Export:
    session, cap = session_of(manager, sid), request.max_sample_tokens
    limit, threshold_rules = threshold(manager)
    runs = tuple(runs_of(session, limit))
    laid_out = (Draft(tuple(visit.turn_index for visit in run.visits), _lay_out(run, request)) for run in runs)
    drafts = tuple(draft for draft in laid_out if trains(draft.sample))
    samples = tuple(filter(trains, (cut(draft.sample, cap) for draft in drafts)))

    fates = tuple(sorted(_fates(session, runs, cap), key=lambda fate: fate.turn_index))
    links = tuple(visit.link for run in runs for visit in run.visits if visit.link)
    conditions = {
        Rule.EXPORT_CONSUMES: bool(runs),
        Rule.EXPORT_UNKNOWN: not runs,
        Rule.EXPORT_ANY_DEPTH: bool(runs),
        Rule.EXPORT_ORDER: len(samples) > 1,
        Rule.EXPORT_SHARED: len({link.earlier for link in links}) < len(links),
        Rule.EXPORT_UNTRAINED: len(drafts) < len(runs),
        Rule.CUT_TRUNCATES: any(0 < cap < len(draft.sample.tokens) for draft in drafts),
        Rule.CUT_EMPTY: len(samples) < len(drafts),
        **dict.fromkeys(SAMPLE_RULES, bool(samples)),
    }
    rules = applied(conditions) | threshold_rules | {link.rule for link in links}
    return Export(drop_session(manager, sid).manager, samples, drafts, fates, links, rules)


def trains(sample: Sample) -> bool:
    return 1 in sample.loss_mask


def cut(sample: Sample, cap: int) -> Sample:
    """The first `cap` tokens; 0 means all. A cut inside the prompt leaves a negative `response_length`."""
    if not 0 < cap < len(sample.tokens):
        return sample
    length = sample.response_length - (len(sample.tokens) - cap)
    kept = max(length, 0)
    mask, logprobs = sample.loss_mask[:kept], sample.rollout_log_probs[:kept]
    tokens = sample.tokens[:cap]
    return evolve(sample, tokens=tokens, response_length=length, loss_mask=mask, rollout_log_probs=logprobs)


def _lay_out(run: Run, request: ExportRequest) -> Sample:
    last, base = run.visits[-1], request.base_sample
    tokens = last.turn.tokens
    length = len(tokens) - last.response_start
    mask, logprobs = [0] * length, [0.0] * length
    for visit, realigned_by in run.outputs():
        if realigned_by is None:
            offset, count = len(visit.turn.prompt_ids) - last.response_start, len(visit.turn.output_ids)
            mask[offset : offset + count] = [1] * count
            logprobs[offset : offset + count] = visit.turn.output_log_probs or [0.0] * count
    flags = {
        "truncated": run.leaf.turn.finish_reason == "length",
        "use_tool": run.leaf.use_tool,
        "ill_formed": run.leaf.ill_formed,
    }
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
        metadata=JsonObject({**(request.extra_metadata or {}), **flags}),
    )


def _fates(session: Session, runs: tuple[Run, ...], cap: int) -> Iterator[Fate]:
    for merge in session.merges:
        sampled = len(merge.generation.turn.output_ids)
        yield Fate(merge.generation.turn_index, sampled, rewrite=sampled, caused_by=merge.by_turn)
    for run in runs:
        for visit, realigned_by in run.outputs():
            sampled = len(visit.turn.output_ids)
            if realigned_by is None:
                trained = min(sampled, max(cap - len(visit.turn.prompt_ids), 0)) if cap else sampled
                yield Fate(visit.turn_index, sampled, trained=trained, cut=sampled - trained)
            else:
                yield Fate(visit.turn_index, sampled, realign=sampled, caused_by=realigned_by)
