"""Every transition says why: exactly the rules that it applied, and what became of each token."""

import pytest
from attrs import astuple, evolve

import trajspec
from tests.reference.builders import CLEAN, COMPACTED, DRIFTED, FIRST, RETRY, REWRITTEN, SID, after, call, export
from trajspec import BaseSample, Fate, Generation, Manager, Merge, Node, Rule, Session
from trajspec.paths import live, owns, paths, runs

EVERY_TURN = "intake.reply-becomes-leaf intake.turn-index"
MOUNTS = f"{EVERY_TURN} match.rest-is-mounted"
DESCENDS = f"{MOUNTS} match.equal-descends"
BRANCHES = f"{DESCENDS} match.different-branches"
FOREIGN = f"{BRANCHES} match.foreign-reply-routes"
MERGES = f"{BRANCHES} rewrite.short-merges rewrite.merge-is-noted"
RETRIES = f"{EVERY_TURN} match.equal-descends match.retry-branches"
NULL_REPLY = call("u:hi", None, [1, 2], [10])
SILENT = call("u:hi", "a:ok", [1, 2], [])
OTHER_BRANCH = call("u:hi a:ok u:else", "a:fine", [1, 2, 10, 11, 4], [30])
DRIFTED_LATER = call("u:hi a:ok u:more a:done u:on", "a:end", [1, 2, 10, 11, 3, 22], [30])

# Name: threshold, the calls, and the rules that the last one applies.
TURNS = {
    "empty history": (3, [call("", "a:ok", [1], [2])], "intake.empty-history-ignored"),
    "first": (3, [FIRST], MOUNTS),
    "default threshold, unread": (None, [FIRST], MOUNTS),
    "with metadata": (3, [evolve(FIRST, metadata={"k": 1})], f"{MOUNTS} intake.node-metadata"),
    "rewrite at the default": (None, [FIRST, REWRITTEN], f"{MERGES} threshold.default"),
    "long rewrite at the default": (
        None,
        [call("u:hi", "a:ok", [1], [5] * 1024), REWRITTEN],
        f"{FOREIGN} rewrite.long-forks threshold.default",
    ),
    "first with a foreign reply": (3, [CLEAN], f"{MOUNTS} match.foreign-reply-routes"),
    "continuation": (3, [FIRST, CLEAN], DESCENDS),
    "continuation with nothing new": (
        3,
        [FIRST, call("u:hi a:ok", "a:and", [1], [2])],
        f"{EVERY_TURN} match.equal-descends",
    ),
    "other opening": (3, [FIRST, call("u:yo", "a:ok", [1], [2])], f"{MOUNTS} match.different-branches"),
    "user message beside a reply": (3, [FIRST, call("u:hi u:more", "a:ok", [1], [2])], BRANCHES),
    "retry": (3, [FIRST, RETRY], RETRIES),
    "retry of a null reply": (3, [NULL_REPLY, RETRY], RETRIES),
    "equal siblings": (3, [FIRST, FIRST, CLEAN], f"{DESCENDS} match.first-sibling-wins"),
    "below equal siblings": (3, [FIRST, FIRST, CLEAN, CLEAN], f"{RETRIES} match.first-sibling-wins"),
    "short rewrite": (3, [FIRST, REWRITTEN], MERGES),
    "rewritten null reply": (3, [NULL_REPLY, REWRITTEN], f"{MERGES} match.null-reply-matches-nothing"),
    "rewritten empty message": (3, [evolve(FIRST, response_message={}), REWRITTEN], MERGES),
    "long rewrite": (2, [FIRST, REWRITTEN], f"{FOREIGN} rewrite.long-forks"),
    "rewrite at zero": (0, [FIRST, REWRITTEN], f"{FOREIGN} rewrite.off-at-zero"),
    "rewrite below zero": (-1, [FIRST, REWRITTEN], f"{FOREIGN} rewrite.off-at-zero threshold.negative-is-zero"),
    "foreign reply at zero": (0, [CLEAN], f"{MOUNTS} match.foreign-reply-routes"),
    "ambiguous rewrite": (3, [FIRST, RETRY, REWRITTEN], f"{FOREIGN} rewrite.ambiguous-forks"),
    "ambiguous with a null reply": (
        3,
        [FIRST, NULL_REPLY, REWRITTEN],
        f"{FOREIGN} rewrite.ambiguous-forks match.null-reply-matches-nothing",
    ),
    "rewrite of a continued reply": (3, [FIRST, CLEAN, REWRITTEN], f"{FOREIGN} rewrite.continued-forks"),
    "rewrite of a foreign reply": (3, [CLEAN, REWRITTEN], f"{FOREIGN} rewrite.continued-forks"),
}

CONSUMES = "export.consumes-session"
SAMPLES = f"{CONSUMES} export.layout"
SEVERAL = f"{SAMPLES} export.depth-first-order"

# Name: threshold, the calls, the cap, and the rules that the export applies.
EXPORTS = {
    "unknown session": (3, [], 0, "export.unknown-session-empty"),
    "one turn": (3, [FIRST], 0, SAMPLES),
    "default threshold, unread": (None, [FIRST, CLEAN], 0, f"{SAMPLES} drift.clean-extends"),
    "default threshold": (None, [FIRST, DRIFTED], 0, f"{SAMPLES} drift.short-reply-realigns threshold.default"),
    "zero threshold": (0, [FIRST, DRIFTED], 0, f"{SEVERAL} drift.long-reply-forks"),
    "negative threshold": (-1, [FIRST, DRIFTED], 0, f"{SEVERAL} drift.long-reply-forks threshold.negative-is-zero"),
    "499 messages deep": (3, [call("u:hi " * 498, "a:ok", [1], [2])], 0, SAMPLES),
    "500 messages deep": (3, [call("u:hi " * 499, "a:ok", [1], [2])], 0, f"{SAMPLES} export.any-depth"),
    "deep, then shallow": (3, [call("u:hi " * 499, "a:ok", [1], [2]), RETRY], 0, f"{SEVERAL} export.any-depth"),
    "501 messages deep": (3, [call("u:hi " * 500, "a:ok", [1], [2])], 0, f"{SAMPLES} export.any-depth"),
    "run of shared turns": (
        3,
        [FIRST, CLEAN, COMPACTED],
        0,
        f"{SEVERAL} drift.clean-extends drift.early-forks export.shared-turn-once export.untrained-run-omitted",
    ),
    "no output": (3, [SILENT], 1, f"{CONSUMES} export.untrained-run-omitted"),
    "clean": (3, [FIRST, CLEAN], 0, f"{SAMPLES} drift.clean-extends"),
    "realign": (2, [FIRST, DRIFTED], 0, f"{SAMPLES} drift.short-reply-realigns"),
    "long reply": (1, [FIRST, DRIFTED], 0, f"{SEVERAL} drift.long-reply-forks"),
    "early drift": (3, [FIRST, COMPACTED], 0, f"{SEVERAL} drift.early-forks"),
    "shared turn": (3, [FIRST, CLEAN, OTHER_BRANCH], 0, f"{SEVERAL} drift.clean-extends export.shared-turn-once"),
    "cap at the length": (3, [FIRST], 4, SAMPLES),
    "cap above the length": (3, [FIRST], 5, SAMPLES),
    "cap in the output": (3, [FIRST], 3, f"{SAMPLES} cut.truncates"),
    "cap in the prompt": (3, [FIRST], 1, f"{CONSUMES} cut.truncates cut.emptied-sample-omitted"),
    "cap in one of two": (3, [FIRST, RETRY], 3, f"{SEVERAL} cut.truncates"),
}

WITH_TOOL_CALL = evolve(FIRST, response_message={"role": "assistant", "tool_calls": [{}]})
# Name: the first of two sibling turns, the arguments of the export, and the rules that then decide a field.
FIELDS = {
    "logprobs": (call("u:hi", "a:ok", [1], [2, 3], output_log_probs=[0.0, -1.0]), {}, "export.logprobs"),
    "reward": (FIRST, {"reward": -1.0}, "export.whole-reward"),
    "positive reward": (FIRST, {"reward": 0.5}, "export.whole-reward"),
    "label": (FIRST, {"base_sample": BaseSample(label="x")}, "export.inherited-fields"),
    "index": (FIRST, {"base_sample": BaseSample(index=0)}, "export.inherited-fields export.rollout-id"),
    "rollout id": (FIRST, {"base_sample": BaseSample(rollout_id=0)}, "export.rollout-id"),
    "metadata": (FIRST, {"extra_metadata": {"k": 1}}, "export.extra-metadata"),
    "abort": (call("u:hi", "a:ok", [1], [2], finish_reason="abort"), {}, "export.status-completed"),
    "tool_calls": (call("u:hi", "a:ok", [1], [2], finish_reason="tool_calls"), {}, "export.status-completed"),
    "length": (call("u:hi", "a:ok", [1], [2], finish_reason="length"), {}, "export.status-completed flag.truncated"),
    "tool call": (WITH_TOOL_CALL, {}, "flag.use-tool"),
    "ill-formed": (call("u:hi", "a:ok", [1], [2], ill_formed=True), {}, "flag.ill-formed"),
}


@pytest.mark.parametrize(("first", "request_", "rules"), FIELDS.values(), ids=FIELDS)
def test_the_rule_of_a_field_counts_only_where_it_decides(first, request_, rules):
    assert export(after(first, RETRY), **request_).rules == {*SEVERAL.split(), *rules.split()}


@pytest.mark.parametrize(("threshold", "calls", "rules"), TURNS.values(), ids=TURNS)
def test_the_rules_of_a_turn(threshold, calls, rules):
    assert trajspec.record_turn(after(*calls[:-1], threshold=threshold), SID, calls[-1]).rules == {*rules.split()}


@pytest.mark.parametrize(("threshold", "calls", "cap", "rules"), EXPORTS.values(), ids=EXPORTS)
def test_the_rules_of_an_export(threshold, calls, cap, rules):
    assert export(after(*calls, threshold=threshold), cap).rules == {*rules.split()}


def test_the_rule_of_a_drop():
    dropped = trajspec.drop_session(after(FIRST, threshold=3), SID)
    assert (dropped.manager, dropped.rules) == (Manager(3), {"session.drop"})


def test_these_tables_name_every_rule_that_a_transition_can_report():
    named = {rule for *_, rules in (*TURNS.values(), *EXPORTS.values(), *FIELDS.values()) for rule in rules.split()}
    assert set(Rule) - named == {"session.drop", "session.status", "intake.logprob-count-rejected"}


@pytest.mark.parametrize(("given", "used"), [(None, 1024), (-5, 0), (0, 0), (1, 1)])
def test_the_threshold_in_use(given, used):
    assert trajspec.threshold(Manager(given)) == used


@pytest.mark.parametrize(
    ("calls", "cap", "fates"),
    [
        ([FIRST, CLEAN], 0, [Fate(1, 2, trained=2), Fate(2, 2, trained=2)]),
        ([FIRST, CLEAN], 99, [Fate(1, 2, trained=2), Fate(2, 2, trained=2)]),
        ([FIRST, CLEAN], 6, [Fate(1, 2, trained=2), Fate(2, 2, trained=1, cut=1)]),
        ([FIRST, CLEAN], 1, [Fate(1, 2, cut=2), Fate(2, 2, cut=2)]),
        ([FIRST, DRIFTED], 1, [Fate(1, 2, realign=2, caused_by=2), Fate(2, 1, cut=1)]),
        ([FIRST, REWRITTEN], 1, [Fate(1, 2, rewrite=2, caused_by=2), Fate(2, 1, cut=1)]),
        ([FIRST, CLEAN, DRIFTED_LATER], 0, [Fate(1, 2, 2), Fate(2, 2, realign=2, caused_by=3), Fate(3, 1, 1)]),
        # The first path through a shared turn decides its fate.
        ([FIRST, DRIFTED, CLEAN], 0, [Fate(1, 2, realign=2, caused_by=2), Fate(2, 1, 1), Fate(3, 2, 2)]),
        ([FIRST, CLEAN, DRIFTED], 0, [Fate(1, 2, 2), Fate(2, 2, 2), Fate(3, 1, 1)]),
        # In the order of the turns, not of the walk.
        ([FIRST, RETRY, CLEAN], 0, [Fate(1, 2, 2), Fate(2, 1, 1), Fate(3, 2, 2)]),
    ],
)
def test_the_fate_of_each_turn(calls, cap, fates):
    assert export(after(*calls), cap).fates == tuple(fates)


def test_a_fate_counts_nothing_unless_told():
    assert astuple(Fate(1, 0)) == (1, 0, 0, 0, 0, 0, None, 0)


def test_each_pair_of_turns_is_linked_once():
    links = export(after(FIRST, CLEAN, DRIFTED, COMPACTED, CLEAN, threshold=2)).links
    assert [astuple(link) for link in links] == [
        (1, 2, "clean", "drift.clean-extends"),
        (1, 3, "realign", "drift.short-reply-realigns"),
        (1, 4, "fork", "drift.early-forks"),
        (1, 5, "clean", "drift.clean-extends"),
    ]
    assert trajspec.classify(FIRST.turn, DRIFTED.turn, 1) == ("fork", "drift.long-reply-forks")


def test_a_pair_that_two_paths_share_is_linked_once():
    links = export(after(FIRST, CLEAN, DRIFTED_LATER, DRIFTED_LATER)).links
    assert [(link.earlier, link.later) for link in links] == [(1, 2), (2, 3), (2, 4)]


def test_drafts_are_the_samples_before_the_cut():
    manager = after(FIRST, CLEAN, OTHER_BRANCH, SILENT)
    drafts = export(manager, cap=3).drafts
    assert [draft.turns for draft in drafts] == [(1, 2), (3,)]
    assert tuple(draft.sample for draft in drafts) == export(manager).samples


@pytest.mark.parametrize(("cap", "length", "mask"), [(1, 0, ()), (2, 0, ()), (3, 1, (1,))])
def test_a_cut_leaves_a_response_as_long_as_its_mask(cap, length, mask):
    sample = trajspec.cut(export(after(FIRST, CLEAN)).samples[0], cap)
    assert (list(sample.tokens), sample.response_length) == ([1, 2, 10][:cap], length)
    assert (sample.loss_mask, sample.rollout_log_probs) == (mask, (0.0,) * len(mask))


def test_a_merge_keeps_what_it_replaced():
    second = call("u:hi a:OK u:more a:DONE", "a:bye", [1], [30])
    manager = after(FIRST, REWRITTEN, second)
    assert [fate.rewrite for fate in export(manager).fates] == [2, 1, 0]
    assert manager.sessions[SID].merges == (
        Merge(Generation(1, FIRST.turn), FIRST.response_message, REWRITTEN.prompt_messages[1], by_turn=2),
        Merge(Generation(2, REWRITTEN.turn), REWRITTEN.response_message, second.prompt_messages[3], by_turn=3),
    )


def test_a_session_starts_as_a_bare_root():
    assert Session() == Session((Node(None, None, None, trajspec.JsonObject(), ()),), 0, ())


def test_paths_owners_runs_and_live_turns_are_those_of_the_example_in_chapter_6():
    history = "u:hi a:ok u:more a:done u:on"
    third = call(history, "a:c", [1, 2, 10, 11, 3, 99], [30])
    fourth = call(f"{history} a:c u:on", "a:d", [9], [40])
    first, second = paths(after(FIRST, CLEAN, third, fourth, OTHER_BRANCH).sessions[SID], 1024)

    def indexes(turns):
        return [turn.index for turn in turns]

    assert [indexes(path.turns) for path in (first, second)] == [[1, 2, 3, 4], [1, 5]]
    assert [owns(path, path.turns[0]) for path in (first, second)] == [True, False]
    assert [(indexes(run.turns), indexes(live(run))) for path in (first, second) for run in runs(path)] == [
        ([1, 2, 3], [1, 3]),
        ([4], [4]),
        ([1, 5], [5]),
    ]
