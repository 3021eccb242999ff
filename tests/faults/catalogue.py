"""Deliberately wrong implementations, each with the rule that has to be blamed. All are made up."""

import json
from array import array
from unicodedata import normalize

from attrs import evolve

import trajspec
from tests.faults.wrappers import Variant, around, calls, deciding, exports, messages, samples, sessions
from trajspec import Drift, Rule, classify
from trajspec.matching import descend
from trajspec.paths import Path
from trajspec.rewrite import merge_rewrite
from trajspec.samples import flags, sample_of
from trajspec_conformance.manager.deviations import with_emptied_samples
from trajspec_conformance.trace.encoding import to_plain


def drift(decide):
    """`decide(earlier, later, threshold, right)` gives the drift."""

    def wrong(earlier, later, threshold):
        right, rule = classify(earlier, later, threshold)
        return decide(earlier, later, threshold, right), rule

    return deciding("trajspec.paths.classify", wrong)


def gate(length):
    def decide(earlier, later, threshold, right):
        if right is Drift.CLEAN or not earlier.prompt_ids.is_prefix_of(later.prompt_ids):
            return right
        return Drift.REALIGN if length(earlier, later) < threshold else Drift.FORK

    return drift(decide)


def blind_to(ignored):
    """Compares prompts everywhere but at the positions that `ignored(position, length)` picks."""

    def decide(earlier, later, threshold, right):
        pairs = enumerate(zip(earlier.tokens, later.prompt_ids, strict=False))
        differences = [at for at, (one, other) in pairs if one != other] if right is not Drift.CLEAN else []
        return Drift.CLEAN if differences and all(ignored(at, len(earlier.tokens)) for at in differences) else right

    return drift(decide)


def merge(change):
    return deciding("trajspec.intake.merge_rewrite", change)


def seeing_children(pick):
    """The merge looks at only some replies of the mount point."""

    def change(session, mount, threshold):
        parent = session.nodes[mount.position]
        nodes = list(session.nodes)
        nodes[mount.position] = evolve(
            parent, children=pick([at for at in parent.children if nodes[at].role == "assistant"])
        )
        merged, mount_after = merge_rewrite(evolve(session, nodes=tuple(nodes)), mount, threshold)
        nodes = list(merged.nodes)
        nodes[mount.position] = parent
        return evolve(merged, nodes=tuple(nodes)), mount_after

    return merge(change)


def _last_sibling_wins(session, history):
    mirrored = tuple(evolve(node, children=node.children[::-1]) for node in session.nodes)
    return descend(evolve(session, nodes=mirrored), history)


def _flags_of_the_run(run, _, request):
    down_to_its_end = run.path.turns[: run.path.turns.index(run.turns[-1]) + 1]
    return sample_of(run, flags(Path(down_to_its_end, frozenset())), request)


def content(blur):
    return messages(lambda one: one | {"content": blur(one["content"])} if type(one.get("content")) is str else one)


def default_threshold(value):
    def wrap(manager):
        if manager.state.fork_threshold_tokens is None:
            manager.state = trajspec.Manager(value)

    return wrap


def keeps_session(method):
    def wrap(manager):
        def call(original, sid, **arguments):
            before, answer = manager.state, original(sid, **arguments)
            manager.state = before
            return answer

        around(method, call)(manager)

    return wrap


def _trains_shared_turns_again(rows, _):
    """Each later sample copies the mask of the first wherever they have the same tokens."""
    for row in rows[1:]:
        first = rows[0]
        shared = next(
            (at for at, pair in enumerate(zip(first["tokens"], row["tokens"], strict=False)) if len({*pair}) > 1), 0
        )
        start = len(row["tokens"]) - row["response_length"]
        if start == len(first["tokens"]) - first["response_length"] and shared > start:
            for name in ("loss_mask", "rollout_log_probs"):
                row[name] = [*first[name][: shared - start], *row[name][shared - start :]]
    return rows


def sharing(name):
    def share(rows, _):
        lists = {}
        return [
            row | {name: lists.setdefault(repr(row[name]), row[name] if name == "metadata" else list(row[name]))}
            for row in rows
        ]

    return exports(share)


def _appends_reply_to_history(original, sid, **call):
    original(sid, **call)
    call["prompt_messages"].append(call["response_message"])


def _writes_flags_into_argument(rows, request):
    for row in rows if request.get("extra_metadata") else ():
        request["extra_metadata"].update(row["metadata"])
    return rows


def _updates_the_export_before(manager):
    earlier = []

    def edit(rows, request):
        for row in earlier:
            row["reward"] = request.get("reward", 0.0)
        earlier[:] = rows
        return rows

    exports(edit)(manager)


def _remembers_extra_metadata(manager):
    seen = {}

    def edit(row, request):
        seen.update(request.get("extra_metadata") or {})
        return {"metadata": seen | row["metadata"]}

    samples(edit)(manager)


def _latest_threshold_for_all():
    live = []

    def wrap(manager):
        live[:] = [*live[-4:], manager]
        for other in live:
            other.state = evolve(other.state, fork_threshold_tokens=manager.state.fork_threshold_tokens)

    return wrap


def evicts_beyond(most):
    def wrap(manager):
        def record(original, sid, **call):
            original(sid, **call)
            if len(manager.state.sessions) > most:
                manager.drop_session(next(iter(manager.state.sessions)))

        around("record_turn", record)(manager)

    return wrap


def stops_after(most):
    def wrap(manager):
        around("record_turn", lambda record, sid, **call: manager.turn_count(sid) < most and record(sid, **call))(
            manager
        )

    return wrap


def keeps_empty_samples(edit=lambda row: row):
    def wrap(manager):
        def export(original, sid, **request):
            before, _ = manager.state, original(sid, **request)
            typed = trajspec.ExportRequest(**request | {"base_sample": trajspec.BaseSample(**request["base_sample"])})
            emptied = with_emptied_samples(trajspec.get_trajectory(before, sid, typed), typed.max_sample_tokens)
            return [edit(to_plain(sample)) for sample in emptied]

        around("get_trajectory", export)(manager)

    return wrap


def overflows_from(depth):
    def wrap(manager):
        def export(original, sid, **request):
            if len(manager.tree(sid)) > depth:
                raise RecursionError("maximum recursion depth exceeded")
            return original(sid, **request)

        around("get_trajectory", export)(manager)

    return wrap


def requesting(edit):
    return around("get_trajectory", lambda original, sid, **request: original(sid, **edit(request)))


def nodes(edit):
    return around("tree", lambda original, sid: [node | edit(node) for node in original(sid)])


def flag(name, value):
    return samples(lambda row, request: {"metadata": row["metadata"] | {name: value(row, request)}})


def logprobs(edit):
    return samples(lambda row, _: {"rollout_log_probs": [*map(edit, row["rollout_log_probs"], row["loss_mask"])]})


def fault(rule, *wrappers, **capabilities):
    return rule, Variant(*wrappers, **capabilities)


DIVIDES_REWARD = exports(lambda rows, _: [row | {"reward": row["reward"] / len(rows)} for row in rows])
EXCUSED = {"known_deviations": {"cut-leaves-empty-sample", "deep-session-overflows-stack"}}

FAULTS = {
    "default_threshold_is_1000": fault(Rule.THRESHOLD_DEFAULT, default_threshold(1000)),
    "default_threshold_is_1025": fault(Rule.THRESHOLD_DEFAULT, default_threshold(1025)),
    "drop_keeps_turns": fault(Rule.SESSION_DROP, keeps_session("drop_session")),
    "export_keeps_turns": fault(Rule.EXPORT_CONSUMES, keeps_session("get_trajectory")),
    "accepts_any_logprob_count": fault(
        Rule.INTAKE_LOGPROB_COUNT,
        calls(
            lambda call: (
                len(call["turn"].get("output_log_probs", ())) == len(call["turn"]["output_ids"])
                or call["turn"].pop("output_log_probs", 0)
            )
        ),
    ),
    "records_empty_history": fault(
        Rule.INTAKE_EMPTY_HISTORY, calls(lambda call: call["prompt_messages"] or call["prompt_messages"].append({}))
    ),
    "counts_turns_from_zero": fault(
        Rule.INTAKE_TURN_INDEX,
        nodes(lambda node: {"turn_index": node["turn_index"] and node["turn_index"] - 1}),
        tree=True,
    ),
    "forgets_turn_metadata": fault(Rule.INTAKE_METADATA, calls(lambda call: call.pop("metadata", None)), tree=True),
    "merges_without_a_note": fault(
        Rule.REWRITE_NOTE,
        nodes(
            lambda node: {
                "metadata": {key: value for key, value in node["metadata"].items() if key != "merged_rewrite"}
            }
        ),
        tree=True,
    ),
    "strips_content": fault(Rule.MATCH_DIFFERENT, content(str.strip)),
    "normalises_unicode": fault(Rule.MATCH_DIFFERENT, content(lambda text: normalize("NFC", text))),
    "compares_start_of_content": fault(Rule.MATCH_DIFFERENT, content(lambda text: text[:65_536])),
    "drops_null_fields": fault(
        Rule.MATCH_DIFFERENT, messages(lambda one: {key: value for key, value in one.items() if value is not None})
    ),
    "replaces_lone_surrogates": fault(
        Rule.MATCH_DIFFERENT, content(lambda text: text.encode(errors="replace").decode())
    ),
    "ignores_reasoning": fault(
        Rule.MATCH_DIFFERENT, messages(lambda one: {key: one[key] for key in one if key != "reasoning_content"})
    ),
    "minds_key_order": fault(Rule.MATCH_EQUAL, messages(lambda one: one | {"key": json.dumps(one)})),
    "minds_number_spelling": fault(
        Rule.MATCH_EQUAL, messages(lambda one: one | {"key": json.dumps(one, sort_keys=True)})
    ),
    "last_sibling_wins": fault(Rule.MATCH_FIRST_SIBLING, deciding("trajspec.intake.descend", _last_sibling_wins)),
    "never_merges": fault(Rule.REWRITE_SHORT, merge(lambda session, mount, _: (session, mount))),
    "merges_at_the_threshold": fault(
        Rule.REWRITE_LONG, merge(lambda session, mount, limit: merge_rewrite(session, mount, limit and limit + 1))
    ),
    "merges_the_latest_of_several": fault(Rule.REWRITE_AMBIGUOUS, seeing_children(lambda children: children[-1:])),
    "realigns_at_the_threshold": fault(Rule.DRIFT_LONG_REPLY, gate(lambda _, later: len(later.output_ids) - 1)),
    "never_realigns": fault(Rule.DRIFT_REALIGN, gate(lambda *_: 10**9)),
    "keeps_drifted_reply_trained": fault(
        Rule.DRIFT_REALIGN, drift(lambda *turns: Drift.CLEAN if turns[-1] is Drift.REALIGN else turns[-1])
    ),
    # It breaks both rules of drift. Its shortest witness has that position in a prompt.
    # It breaks each rule of drift. In its shortest session that token is the first output.
    "skips_a_token_between_blocks": fault(Rule.DRIFT_REALIGN, blind_to(lambda at, _: at == 4096)),
    "compares_only_the_tail": fault(Rule.DRIFT_EARLY, blind_to(lambda at, length: at < length - 65_536)),
    "trains_shared_turns_again": fault(Rule.EXPORT_SHARED, exports(_trains_shared_turns_again)),
    "reverses_samples": fault(Rule.EXPORT_ORDER, exports(lambda rows, _: rows[::-1])),
    "divides_reward": fault(Rule.EXPORT_REWARD, DIVIDES_REWARD),
    "clips_reward": fault(Rule.EXPORT_REWARD, samples(lambda row, _: {"reward": max(min(row["reward"], 100), -100)})),
    "default_reward_is_one": fault(Rule.EXPORT_REWARD, requesting(lambda request: {"reward": 1.0} | request)),
    "zero_rollout_id_falls_back": fault(
        Rule.EXPORT_ROLLOUT_ID, samples(lambda row, _: {"rollout_id": row["rollout_id"] or row["index"]})
    ),
    "loses_label": fault(Rule.EXPORT_INHERITED, samples(lambda *_: {"label": None})),
    "truncated_status": fault(
        Rule.EXPORT_STATUS, samples(lambda row, _: {"status": "truncated"} if row["metadata"]["truncated"] else {})
    ),
    "rounds_logprobs": fault(Rule.EXPORT_LOGPROBS, logprobs(lambda value, _: round(value, 9))),
    "zeroes_nan_logprobs": fault(Rule.EXPORT_LOGPROBS, logprobs(lambda value, _: value if value == value else 0.0)),
    "pads_logprobs_with_minus_one": fault(Rule.EXPORT_LOGPROBS, logprobs(lambda value, mask: value if mask else -1.0)),
    "sixteen_bit_tokens": fault(
        Rule.EXPORT_LAYOUT, samples(lambda row, _: {"tokens": [token % 2**16 for token in row["tokens"]]})
    ),
    "float_tokens": fault(
        Rule.EXPORT_LAYOUT, samples(lambda row, _: {"tokens": [*map(int, array("f", row["tokens"]))]})
    ),
    "callers_flags_win": fault(
        Rule.FLAG_TRUNCATED,
        flag("truncated", lambda row, request: (row["metadata"] | (request.get("extra_metadata") or {}))["truncated"]),
    ),
    "cut_sets_truncated": fault(
        Rule.FLAG_TRUNCATED,
        flag(
            "truncated",
            lambda row, request: row["metadata"]["truncated"] or len(row["tokens"]) == request.get("max_sample_tokens"),
        ),
    ),
    "abort_counts_as_truncated": fault(
        Rule.FLAG_TRUNCATED,
        calls(lambda call: call["turn"]["finish_reason"] == "abort" and call["turn"].update(finish_reason="length")),
    ),
    "flags_of_the_run": fault(Rule.FLAG_TRUNCATED, deciding("trajspec.export.sample_of", _flags_of_the_run)),
    "ignores_ill_formed": fault(Rule.FLAG_ILL_FORMED, calls(lambda call: call["turn"].pop("ill_formed", None))),
    "remembers_extra_metadata": fault(Rule.EXPORT_METADATA, _remembers_extra_metadata),
    "ignores_cap": fault(Rule.CUT_TRUNCATES, requesting(lambda request: request | {"max_sample_tokens": 0})),
    "empty_sample_unexcused": fault("cut-leaves-empty-sample", keeps_empty_samples()),
    "empty_sample_hides_no_wrong_reward": fault(
        Rule.EXPORT_REWARD,
        keeps_empty_samples(lambda row: row if 1 in row["loss_mask"] else row | {"reward": 9}),
        **EXCUSED,
    ),
    "empty_sample_without_a_cut": fault(
        Rule.EXPORT_UNTRAINED,
        exports(lambda rows, _: rows + [row | {"loss_mask": [0] * len(row["loss_mask"])} for row in rows[1:2]]),
        **EXCUSED,
    ),
    "overflows_earlier_than_excused": fault(Rule.EXPORT_ANY_DEPTH, overflows_from(800), **EXCUSED),
    "shares_masks": fault("isolated", sharing("loss_mask")),
    "shares_metadata": fault("isolated", sharing("metadata")),
    "appends_reply_to_history": fault("isolated", around("record_turn", _appends_reply_to_history)),
    "writes_flags_into_argument": fault("isolated", exports(_writes_flags_into_argument)),
    "updates_the_export_before": fault("isolated", _updates_the_export_before),
    "folds_case_of_session_ids": fault("isolated", sessions(str.lower)),
    "shortens_session_ids": fault("isolated", sessions(lambda sid: sid[:256])),
    "latest_threshold_for_all": fault("isolated", _latest_threshold_for_all()),
    "evicts_old_sessions": fault("isolated", evicts_beyond(1024)),
    "stops_after_1024_turns": fault(Rule.SESSION_STATUS, stops_after(1024)),
    "exports_at_most_256_samples": fault(Rule.EXPORT_LAYOUT, exports(lambda rows, _: rows[:256])),
}

FOUND_LATE = {
    "rounds_logprobs",
    "sixteen_bit_tokens",
    "float_tokens",
    "folds_case_of_session_ids",
    "shortens_session_ids",
    "latest_threshold_for_all",
    "clips_reward",
    "normalises_unicode",
    "compares_start_of_content",
    "drops_null_fields",
    "replaces_lone_surrogates",
    "minds_number_spelling",
    "zeroes_nan_logprobs",
    "skips_a_token_between_blocks",
    "compares_only_the_tail",
    "overflows_earlier_than_excused",
    "evicts_old_sessions",
    "stops_after_1024_turns",
    "exports_at_most_256_samples",
}
"""Found late in a run. Only the slow tests have these."""


def __getattr__(name):
    """`trajspec check tests.faults.catalogue:divides_reward`"""
    if name not in FAULTS:
        raise AttributeError(name)
    return FAULTS[name][1]
