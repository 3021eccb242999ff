"""Which rules an export applied. This is worked out afterwards, and no sample depends on it.

A rule counts only where it decided something: where the export would have been different, had the rule's input been
left at its default. So a flag counts where it is set, and the reward where it is not 0.
"""

from collections.abc import Sequence

from trajspec.drift import Link
from trajspec.inputs import BaseSample, ExportRequest
from trajspec.paths import Run
from trajspec.rules import Rule, applied
from trajspec.samples import Sample
from trajspec.state import ROOT, Manager, Session, depth_first, threshold_rules

DEEP = 500
"""Messages. From this depth on, an implementation that recurses is at risk."""


def rules_of_export(
    manager: Manager,
    session: Session,
    request: ExportRequest,
    runs: Sequence[Run],
    links: Sequence[Link],
    uncut: Sequence[Sample],
    samples: Sequence[Sample],
) -> frozenset[Rule]:
    of_drift = frozenset(link.rule for link in links)
    of_session = {
        Rule.EXPORT_CONSUMES: bool(runs),
        Rule.EXPORT_UNKNOWN: not runs,
        Rule.EXPORT_ANY_DEPTH: _depth(session) >= DEEP,
        Rule.EXPORT_ORDER: len(samples) > 1,
        Rule.EXPORT_SHARED: any(run.path.on_earlier_paths for run in runs),
        Rule.EXPORT_UNTRAINED: len(uncut) < len(runs),
        Rule.CUT_TRUNCATES: any(0 < request.max_sample_tokens < len(sample.tokens) for sample in uncut),
        Rule.CUT_EMPTY: len(samples) < len(uncut),
    }
    of_samples = _rules_of_samples(request, runs, samples) if samples else frozenset()
    return applied(of_session) | of_drift | threshold_rules(manager, of_drift) | of_samples


def _rules_of_samples(request: ExportRequest, runs: Sequence[Run], samples: Sequence[Sample]) -> frozenset[Rule]:
    base = request.base_sample
    return applied(
        {
            Rule.EXPORT_LAYOUT: True,
            Rule.EXPORT_LOGPROBS: any(any(sample.rollout_log_probs) for sample in samples),
            Rule.EXPORT_REWARD: request.reward != 0,
            Rule.EXPORT_INHERITED: base != BaseSample(rollout_id=base.rollout_id),
            Rule.EXPORT_ROLLOUT_ID: (base.rollout_id, base.index) != (None, None),
            Rule.EXPORT_STATUS: any(turn.record.finish_reason != "stop" for run in runs for turn in run.turns),
            Rule.EXPORT_METADATA: bool(request.extra_metadata),
            Rule.FLAG_TRUNCATED: any(sample.metadata["truncated"] for sample in samples),
            Rule.FLAG_USE_TOOL: any(sample.metadata["use_tool"] for sample in samples),
            Rule.FLAG_ILL_FORMED: any(sample.metadata["ill_formed"] for sample in samples),
        }
    )


def _depth(session: Session) -> int:
    depths = {ROOT: 0}
    for parent, position in depth_first(session):
        depths[position] = depths[parent] + 1
    return max(depths.values())
